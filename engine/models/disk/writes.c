#include "engine/models/disk/writes.h"

#include "engine/models/disk/disk_fault.h"
#include "engine/platform/arena.h"

#include <inttypes.h>
#include <sys/param.h>

/* NULL on the node that never crashes. */
static struct write *log_write(struct inode *inode, bool is_resize, uint64_t offset, uint64_t size)
{
    struct disk *disk = inode->disk;
    inode_touch(inode);
    inode->is_dirty = true;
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
                            : disk_fault_loss_name(disk, label);
    const bool allocates = !is_resize && !content_is_allocated(&inode->content, offset, size);
    const struct stamp stamp = journal_stamp(inode, is_resize || allocates);
    array_push(&inode->unsynced, (struct write){.name = name,
                                                .label = label,
                                                .site = disk_site(),
                                                .is_resize = is_resize,
                                                .allocates = allocates,
                                                .stamp = stamp,
                                                .offset = offset,
                                                .size = size,
                                                .size_before = inode->content.size});
    return &array_last(&inode->unsynced);
}

void writes_put(struct inode *inode, uint64_t offset, const void *bytes, size_t size)
{
    struct write *write = log_write(inode, false, offset, size);
    if (write != NULL && offset < write->size_before) {
        write->byte_count = MIN(size, write->size_before - offset);
        write->bytes = arena_allocate_raw(write->byte_count);
        content_read(&inode->content, offset, write->bytes, write->byte_count);
    }
    content_write(&inode->content, offset, bytes, size);
}

void writes_resize(struct inode *inode, uint64_t size)
{
    struct write *write = log_write(inode, true, size, 0);
    inode->needs.was_emptied |= size == 0;
    content_resize(&inode->content, size, write == NULL ? NULL : &write->cut);
}

void writes_describe_resize(const struct write *write, struct text *out)
{
    text_format(out, "truncate %s to %" PRIu64, write->label, write->offset);
}

void writes_forget(struct inode *inode)
{
    if (inode->unsynced.count > 0) {
        list_remove(&inode->disk->dirty, &inode->dirty_link);
    }
    ARRAY_EACH (write, &inode->unsynced) {
        if (write->bytes != NULL) {
            arena_release(write->bytes, write->byte_count);
        }
        content_free(&write->cut);
    }
    array_free(&inode->unsynced);
    inode->has_stranded_writes = inode->is_dirty = false;
}

static void settle_pending(struct inode *inode, enum write_state state)
{
    inode->is_dirty = false;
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
void writes_fail_sync(struct inode *inode, long error)
{
    if (inode->is_dirty) {
        inode->failed_syncs = (struct sync_errors){inode->failed_syncs.count + 1, error};
        inode->disk->failed_syncs =
            (struct sync_errors){inode->disk->failed_syncs.count + 1, error};
    }
    settle_pending(inode, WRITE_STRANDED);
    inode->has_stranded_writes = inode->unsynced.count > 0;
}
