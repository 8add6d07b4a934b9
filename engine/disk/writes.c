#include "engine/disk/writes.h"

#include "engine/disk/mishap.h"
#include "engine/sandbox/arena.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    SECTOR_BYTES = 512
};

/* After these, a write has two options for each sector boundary within it: to keep what lies
 * before, and to keep what lies after. */
enum fate {
    FATE_KEPT,
    FATE_LOST,
    FATE_TORN
};

struct range {
    uint64_t start, end;
};

struct question {
    const struct inode *inode;
    const struct write *write;
    uint64_t at_risk;
};

/* NULL on the node that never crashes. */
static struct write *log_write(struct inode *inode, uint64_t offset, uint64_t size)
{
    struct disk *disk = inode->disk;
    inode_touch(inode);
    if (disk->node == node_of_test) {
        return NULL;
    }
    const char *label = inode_label(inode);
    const bool is_first = inode->unsynced.count == 0;
    if (is_first) {
        list_append(&disk->dirty, &inode->dirty_link);
    }
    struct name *name = !is_first && array_last(&inode->unsynced).label == label
                            ? array_last(&inode->unsynced).name
                            : mishap_loss_name(disk, label);
    array_push(&inode->unsynced, (struct write){.name = name,
                                                .label = label,
                                                .site = disk_site(),
                                                .offset = offset,
                                                .size = size,
                                                .size_before = inode->content.size});
    return &array_last(&inode->unsynced);
}

static void save_bytes(struct write *write, const struct content *content, size_t count)
{
    write->byte_count = count;
    write->bytes = count == 0 ? NULL : arena_allocate_raw(count);
    content_read(content, write->offset, write->bytes, count);
}

static void release_bytes(const struct write *write)
{
    if (write->bytes != NULL) {
        arena_release(write->bytes, write->byte_count);
    }
}

void writes_put(struct inode *inode, uint64_t offset, const void *bytes, size_t size)
{
    struct write *write = log_write(inode, offset, size);
    if (write != NULL && offset < write->size_before) {
        save_bytes(write, &inode->content, MIN(size, write->size_before - offset));
    }
    content_write(&inode->content, offset, bytes, size);
}

void writes_resize(struct inode *inode, uint64_t size)
{
    struct write *write = log_write(inode, size, 0);
    if (write != NULL) {
        write->is_resize = true;
    }
    content_resize(&inode->content, size, write == NULL ? NULL : &write->cut);
}

void writes_forget(struct inode *inode)
{
    if (inode->unsynced.count > 0) {
        list_remove(&inode->disk->dirty, &inode->dirty_link);
    }
    ARRAY_EACH (write, &inode->unsynced) {
        release_bytes(write);
        content_free(&write->cut);
    }
    array_free(&inode->unsynced);
    inode->has_stranded_writes = false;
}

static void settle_pending(struct inode *inode, enum write_state state)
{
    ARRAY_EACH (write, &inode->unsynced) {
        write->state = write->state == WRITE_PENDING ? state : write->state;
    }
}

void writes_sync(struct inode *inode)
{
    if (inode->has_stranded_writes) {
        settle_pending(inode, WRITE_SYNCED);
    } else {
        writes_forget(inode);
    }
}

void writes_sync_last(struct inode *inode)
{
    if (inode->unsynced.count > 1) {
        array_last(&inode->unsynced).state = WRITE_SYNCED;
    } else {
        writes_forget(inode);
    }
}

void writes_sync_all(struct disk *disk)
{
    for (struct list_link *link = disk->dirty.first, *next = NULL; link != NULL; link = next) {
        next = link->next;
        writes_sync(CONTAINER_OF(link, struct inode, dirty_link));
    }
}

/* Linux marks the pages clean after it has failed to write them, so they read back as if all were
 * well and the next fsync succeeds (Rebello and others, "Can Applications Recover from fsync
 * Failures?", 2020). */
void writes_fail_sync(struct inode *inode)
{
    settle_pending(inode, WRITE_STRANDED);
    inode->has_stranded_writes = inode->unsynced.count > 0;
}

static uint64_t count_boundaries(const struct write *write)
{
    const uint64_t last = write->offset + write->size - 1;
    return write->is_resize ? 0 : last / SECTOR_BYTES - write->offset / SECTOR_BYTES;
}

static struct range kept_range(const struct write *write, uint64_t option)
{
    const struct range whole = {write->offset, write->offset + write->size};
    if (option < FATE_TORN) {
        return option == FATE_KEPT ? whole : (struct range){whole.start, whole.start};
    }
    const uint64_t boundary =
        (whole.start / SECTOR_BYTES + 1 + (option - FATE_TORN) / 2) * SECTOR_BYTES;
    return option % 2 == 0 ? (struct range){whole.start, boundary}
                           : (struct range){boundary, whole.end};
}

static void describe_fate(const struct point *point, uint64_t option, struct text *out)
{
    const struct write *write = ((const struct question *)point->context)->write;
    if (write->is_resize) {
        text_format(out, "%s truncate %s to %" PRIu64, option == FATE_KEPT ? "keep" : "undo",
                    write->label, write->offset);
        return;
    }
    text_format(out, "%s write %s %" PRIu64 "..%" PRIu64,
                option == FATE_KEPT   ? "keep"
                : option == FATE_LOST ? "lose"
                                      : "tear",
                write->label, write->offset, write->offset + write->size);
    if (option >= FATE_TORN) {
        const struct range kept = kept_range(write, option);
        text_format(out, ", keeping %" PRIu64 "..%" PRIu64, kept.start, kept.end);
    }
}

static uint64_t sample_fate(const struct point *point, uint64_t bits)
{
    const struct question *question = point->context;
    const uint64_t more_bits = hash_mix(bits);
    if (!mishap_harms(question->inode->disk, question->write->name->key, question->at_risk, bits)) {
        return FATE_KEPT;
    }
    return point->option_count == FATE_TORN || more_bits % 3 != 0
               ? FATE_LOST
               : FATE_TORN + hash_below(more_bits, point->option_count - FATE_TORN);
}

static void describe_size(const struct point *point, uint64_t option, struct text *out)
{
    const struct question *question = point->context;
    const struct write *write = question->write;
    text_format(out, option == 0 ? "end %s at %" PRIu64 : "pad %s with zeroes to %" PRIu64,
                write->label,
                option == 0 ? question->inode->content.size : write->offset + write->size);
}

static uint64_t sample_size(const struct point *point, uint64_t bits)
{
    (void)point;
    return bits % 3 == 0;
}

static void take_back(struct content *content, struct write *write)
{
    if (write->is_resize) {
        content_undo_resize(content, &write->cut);
        return;
    }
    const struct write old = *write;
    save_bytes(write, content, write->size);
    content_write(content, old.offset, old.bytes, old.byte_count);
    content_resize(content, old.size_before, NULL);
    release_bytes(&old);
}

static void make_again(struct inode *inode, const struct write *write)
{
    const struct question question = {inode, write, inode->unsynced.count};
    struct point point = {.kind = DECISION_FAULT,
                          .option_count = FATE_TORN + 2 * count_boundaries(write),
                          .name = write->name,
                          .site = write->site,
                          .describe = describe_fate,
                          .sample = sample_fate,
                          .context = &question};
    uint64_t fate = FATE_KEPT;
    if (write->state != WRITE_SYNCED) {
        point.occurrence = ++write->name->decisions;
        fate = decide(&point);
    }
    if (write->is_resize) {
        content_resize(&inode->content, fate == FATE_KEPT ? write->offset : inode->content.size,
                       NULL);
        return;
    }
    const struct range kept = kept_range(write, fate);
    content_write(&inode->content, kept.start, write->bytes + (kept.start - write->offset),
                  kept.end - kept.start);
    /* A file's new size may reach the disk before the bytes that it covers. */
    if (inode->content.size < write->offset + write->size) {
        point.part = 1;
        point.option_count = 2;
        point.describe = describe_size;
        point.sample = sample_size;
        if (decide(&point) == 1) {
            content_resize(&inode->content, write->offset + write->size, NULL);
        }
    }
}

void writes_lose_power(struct disk *disk)
{
    while (disk->dirty.first != NULL) {
        struct inode *inode = CONTAINER_OF(disk->dirty.first, struct inode, dirty_link);
        for (size_t left = inode->unsynced.count; left > 0; left--) {
            take_back(&inode->content, &inode->unsynced.items[left - 1]);
        }
        ARRAY_EACH (write, &inode->unsynced) {
            make_again(inode, write);
        }
        writes_forget(inode);
    }
}
