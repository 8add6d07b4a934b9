#include "engine/models/disk/links.h"

#include "engine/core/trace_emit.h"
#include "engine/models/disk/disk_fault.h"

/* One change builds on an earlier one if
 *   - they share a name or a file, or
 *   - it moves, replaces or removes a directory, or
 *   - it goes from one directory to another, and the earlier one made or moved a directory.
 * Without these a power loss could drop a file that was safe under its old name, or tie the tree
 * in a loop. Marks on the names and files find all such pairs in one pass. */
static uint64_t mark;

static bool is_of_directory(const struct link_change *change)
{
    return S_ISDIR(change->subject->mode);
}

static bool builds_on_all(const struct link_change *change)
{
    return change->from != NULL && is_of_directory(change);
}

static bool builds_on_directories(const struct link_change *change)
{
    return change->from != NULL && change->to != NULL &&
           change->from->directory != change->to->directory;
}

static bool shares_a_mark(const struct link_change *change)
{
    return change->subject->mark == mark || (change->from != NULL && change->from->mark == mark) ||
           (change->to != NULL && change->to->mark == mark) ||
           (change->replaced != NULL && change->replaced->mark == mark);
}

static void leave_marks(struct link_change *change)
{
    change->is_marked = true;
    change->subject->mark = mark;
    if (change->from != NULL) {
        change->from->mark = mark;
    }
    if (change->to != NULL) {
        change->to->mark = mark;
    }
    if (change->replaced != NULL) {
        change->replaced->mark = mark;
    }
}

static void set_and_touch(struct dir_entry *entry, struct inode *inode)
{
    if (entry != NULL) {
        entry_set(entry, inode);
        inode_touch(entry->directory);
    }
}

static void release(const struct link_change *change)
{
    inode_release(change->subject);
    inode_release(change->replaced);
}

long links_change(struct link_change change)
{
    struct disk *disk = change.subject->disk;
    change.from_label = change.from == NULL ? NULL : entry_label(change.from);
    change.to_label = change.to == NULL ? NULL : entry_label(change.to);
    const char *label = change.to == NULL ? change.from_label : change.to_label;
    const long error = disk_fault_error(disk_fault_decide(
        change.call, label,
        DISK_FAULT_FATAL | DISK_FAULT_IO | (change.to == NULL ? 0 : DISK_FAULT_FULL)));
    if (error < 0) {
        return error;
    }
    change.replaced = change.to == NULL ? NULL : change.to->inode;
    inode_hold(change.subject);
    inode_hold(change.replaced);
    set_and_touch(change.from, NULL);
    set_and_touch(change.to, change.subject);
    change.subject->changed = disk_time(disk);
    if (disk->node == node_of_test) {
        release(&change);
    } else {
        change.name = disk_fault_loss_name(disk, label);
        change.site = disk_site();
        change.stamp = journal_stamp(change.subject, change.from == NULL);
        array_push(&disk->unsynced, change);
        if (change.replaced != NULL) {
            journal_note_replacement(change.subject);
        }
    }
    return 0;
}

static bool is_in(const struct dir_entry *entry, const struct inode *directory)
{
    return entry != NULL && entry->directory == directory;
}

static void forget_marked(struct disk *disk)
{
    size_t count = 0;
    ARRAY_EACH (change, &disk->unsynced) {
        if (change->is_marked) {
            release(change);
        } else {
            disk->unsynced.items[count++] = *change;
        }
    }
    disk->unsynced.count = count;
}

void links_sync(struct disk *disk, const struct inode *directory)
{
    bool needs_all = directory == NULL;
    bool needs_directories = false;
    mark++;
    for (size_t left = disk->unsynced.count; left > 0; left--) {
        struct link_change *change = &disk->unsynced.items[left - 1];
        if (needs_all || is_in(change->from, directory) || is_in(change->to, directory) ||
            shares_a_mark(change) || (needs_directories && is_of_directory(change))) {
            leave_marks(change);
            needs_all |= builds_on_all(change);
            needs_directories |= builds_on_directories(change);
        }
    }
    forget_marked(disk);
}

void links_sync_through(struct disk *disk, uint64_t order)
{
    ARRAY_EACH (change, &disk->unsynced) {
        change->is_marked = change->stamp.order <= order;
    }
    forget_marked(disk);
}

void links_describe(const struct link_change *change, struct text *out)
{
    text_format(out, "%s %s", change->call,
                change->from != NULL ? change->from_label : change->to_label);
    if (change->from != NULL && change->to != NULL) {
        text_format(out, " to %s", change->to_label);
    }
}

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    links_describe(point->context, operand);
    return option == 0 ? OPTION_KEEP : OPTION_UNDO;
}

static uint64_t sample(const struct point *point, uint64_t bits)
{
    const struct disk *disk = ((const struct link_change *)point->context)->subject->disk;
    return disk_fault_harms(disk, 0, disk->unsynced.count, bits);
}

static bool decide_to_undo(const struct link_change *change)
{
    return decide(&(struct point){.kind = DECISION_FAULT,
                                  .option_count = 2,
                                  .name = change->name,
                                  .site = change->site,
                                  .occurrence = ++change->name->decisions,
                                  .describe = describe,
                                  .sample = sample,
                                  .context = change}) == 1;
}

static void emit_forced_undoing(const struct link_change *change)
{
    struct text *text = scratch_text();
    links_describe(change, text);
    EMIT_NOTE("undo %s, which built on an undone change", text->bytes);
}

/* The others become durable. */
static void undo_marked(struct disk *disk)
{
    while (disk->unsynced.count > 0) {
        const struct link_change *change = &disk->unsynced.items[--disk->unsynced.count];
        if (change->is_marked) {
            set_and_touch(change->to, change->replaced);
            set_and_touch(change->from, change->subject);
        }
        release(change);
    }
}

void links_lose_power(struct disk *disk)
{
    bool lacks_any = false;
    bool lacks_directory = false;
    mark++;
    ARRAY_EACH (change, &disk->unsynced) {
        const bool is_forced = shares_a_mark(change) || (lacks_any && builds_on_all(change)) ||
                               (lacks_directory && builds_on_directories(change));
        if (is_forced && emit_is_on()) {
            emit_forced_undoing(change);
        }
        if (is_forced || decide_to_undo(change)) {
            leave_marks(change);
            lacks_any = true;
            lacks_directory |= is_of_directory(change);
        }
    }
    undo_marked(disk);
}

void links_undo_all(struct disk *disk)
{
    ARRAY_EACH (change, &disk->unsynced) {
        change->is_marked = true;
    }
    undo_marked(disk);
}
