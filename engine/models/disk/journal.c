#include "engine/models/disk/journal.h"

#include "engine/core/trace_emit.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/disk_fault.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* Linux looks every 5 s for pages that have been dirty for 30 s, and commits every 5 s. The rest is
 * a margin for a busy disk. */
#define WRITE_BACK_AGE BT_SECONDS(60)

/* A change of name, or else a resizing. */
struct journal_record {
    uint64_t order;
    const struct link_change *change;
    const struct write *resize;
};
typedef ARRAY(struct journal_record) record_array;

struct question {
    const struct disk *disk;
    const struct journal_record *record;
    size_t record_count;
};

static bt_disk_kind kind_of_disks = BT_DISK_POSIX;
static bool is_kind_fixed;

void bt_disk_at(bt_site site, bt_disk_kind kind)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    if (kind != BT_DISK_POSIX && kind != BT_DISK_EXT4) {
        run_error("bt_disk takes BT_DISK_POSIX or BT_DISK_EXT4, not %d", (int)kind);
    }
    if (is_kind_fixed) {
        run_error("a node has already used its disk; call bt_disk before starting any");
    }
    kind_of_disks = kind;
}

void journal_start(struct disk *disk)
{
    if (disk->node != node_of_test) {
        disk->journal.is_on = kind_of_disks == BT_DISK_EXT4;
        is_kind_fixed = true;
    }
}

struct stamp journal_stamp(struct inode *inode, bool is_vital)
{
    const uint64_t order = ++inode->disk->journal.latest;
    inode->needs.of_fsync = order;
    if (is_vital) {
        inode->needs.of_fdatasync = order;
    }
    return (struct stamp){order, run.now};
}

static void commit(struct disk *disk, uint64_t order)
{
    if (disk->journal.is_on && order > disk->journal.committed) {
        disk->journal.committed = order;
        links_sync_through(disk, order);
    }
}

/* As ext4_fsync_journal has it, a file waits only for the transaction that last changed it, while a
 * directory forces a commit. */
void journal_sync(struct inode *inode, bool is_data_only)
{
    commit(inode->disk, !S_ISREG(inode->mode) ? inode->disk->journal.latest
                        : is_data_only        ? inode->needs.of_fdatasync
                                              : inode->needs.of_fsync);
}

void journal_sync_all(struct disk *disk)
{
    commit(disk, disk->journal.latest);
}

/* The mount option auto_da_alloc. It covers the bytes that have no blocks yet. */
static void write_before_commit(struct inode *inode, uint64_t order)
{
    uint64_t allocated = UINT64_MAX;
    ARRAY_EACH (write, &inode->unsynced) {
        allocated = MIN(allocated, write->size_before);
        if (write->due == 0 && !write->is_resize &&
            (write->allocates || write->offset + write->size > allocated)) {
            write->due = order;
        }
    }
}

void journal_note_replacement(struct inode *inode)
{
    if (inode->disk->journal.is_on) {
        write_before_commit(inode, inode->disk->journal.latest);
    }
}

void journal_note_close(struct inode *inode)
{
    if (inode->disk->journal.is_on && inode->needs.was_emptied) {
        inode->needs.was_emptied = false;
        write_before_commit(inode, inode->disk->journal.latest + 1);
    }
}

/* The files that have unsynced writes. Each gives NULL after the last. */
static struct inode *dirty_at(struct list_link *link)
{
    return link == NULL ? NULL : CONTAINER_OF(link, struct inode, dirty_link);
}

static struct inode *next_dirty(const struct inode *file)
{
    return dirty_at(file->dirty_link.next);
}

static bool is_written_back(struct stamp stamp)
{
    return run.now - stamp.time >= WRITE_BACK_AGE;
}

static void commit_the_old(struct disk *disk)
{
    uint64_t order = 0;
    ARRAY_EACH (change, &disk->unsynced) {
        order = is_written_back(change->stamp) ? change->stamp.order : order;
    }
    for (struct inode *file = dirty_at(disk->dirty.first); file != NULL; file = next_dirty(file)) {
        ARRAY_EACH (write, &file->unsynced) {
            order = is_written_back(write->stamp) ? MAX(order, write->stamp.order) : order;
        }
    }
    commit(disk, order);
}

static int compare_orders(const void *left, const void *right)
{
    const uint64_t first = ((const struct journal_record *)left)->order;
    const uint64_t second = ((const struct journal_record *)right)->order;
    return (first > second) - (first < second);
}

static record_array uncommitted_records(struct disk *disk)
{
    record_array records = {0};
    ARRAY_EACH (change, &disk->unsynced) {
        array_push(&records, (struct journal_record){change->stamp.order, .change = change});
    }
    for (struct inode *file = dirty_at(disk->dirty.first); file != NULL; file = next_dirty(file)) {
        ARRAY_EACH (write, &file->unsynced) {
            if (write->is_resize && write->stamp.order > disk->journal.committed) {
                array_push(&records, (struct journal_record){write->stamp.order, .resize = write});
            }
        }
    }
    if (records.count > 1) {
        qsort(records.items, records.count, sizeof *records.items, compare_orders);
    }
    return records;
}

static void describe_record(const struct journal_record *record, struct text *out)
{
    if (record->change != NULL) {
        links_describe(record->change, out);
    } else {
        writes_describe_resize(record->resize, out);
    }
}

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    describe_record(((const struct question *)point->context)->record, operand);
    return option == 0 ? OPTION_KEEP : OPTION_UNDO;
}

static uint64_t sample(const struct point *point, uint64_t bits)
{
    const struct question *question = point->context;
    return disk_fault_harms(question->disk, 0, question->record_count, bits);
}

static bool decide_to_undo(const struct question *question)
{
    const struct journal_record *record = question->record;
    struct name *name = record->change != NULL ? record->change->name : record->resize->name;
    return decide(&(struct point){.kind = DECISION_FAULT,
                                  .option_count = 2,
                                  .name = name,
                                  .site = record->change != NULL ? record->change->site
                                                                 : record->resize->site,
                                  .occurrence = ++name->decisions,
                                  .describe = describe,
                                  .sample = sample,
                                  .context = question}) == 1;
}

static void decide_end(struct disk *disk)
{
    struct journal *journal = &disk->journal;
    record_array records = uncommitted_records(disk);
    journal->first_undone = UINT64_MAX;
    ARRAY_EACH (record, &records) {
        if (journal->first_undone != UINT64_MAX) {
            if (emit_is_on()) {
                struct text *text = scratch_text();
                describe_record(record, text);
                EMIT_NOTE("undo %s, which came after an undone change", text->bytes);
            }
        } else if (decide_to_undo(&(struct question){disk, record, records.count})) {
            journal->first_undone = record->order;
        } else {
            journal->committed = record->order;
        }
    }
    array_free(&records);
}

static bool is_durable(const struct journal *journal, const struct write *write)
{
    if (write->is_resize) {
        return write->stamp.order <= journal->committed;
    }
    return write->state == WRITE_PENDING &&
           (is_written_back(write->stamp) || (write->due != 0 && write->due <= journal->committed));
}

void journal_lose_power(struct disk *disk)
{
    commit_the_old(disk);
    decide_end(disk);
    links_sync_through(disk, disk->journal.committed);
    links_undo_all(disk);
    for (struct inode *file = dirty_at(disk->dirty.first); file != NULL; file = next_dirty(file)) {
        ARRAY_EACH (write, &file->unsynced) {
            write->state = is_durable(&disk->journal, write) ? WRITE_SYNCED : write->state;
        }
    }
}
