/* Changes to a file's bytes and size, and what becomes of those that are not synced. Each has a
 * fate of its own, so a later one may survive an earlier. */
#pragma once

#include "engine/disk/disk.h"

enum write_state {
    WRITE_PENDING,
    WRITE_STRANDED, /* by a failed sync: no later one will save it */
    WRITE_SYNCED,   /* logged only because an earlier one is still at risk */
};

struct write {
    struct name *name;
    const char *label;
    bt_site site;
    enum write_state state;
    bool is_resize; /* to `offset` */
    uint64_t offset, size, size_before;
    /* What it overwrote, until a power loss takes the write back and keeps its own bytes here. */
    char *bytes;
    size_t byte_count;
    struct content cut;
};

void writes_put(struct inode *inode, uint64_t offset, const void *bytes, size_t size);
void writes_resize(struct inode *inode, uint64_t size);

void writes_sync(struct inode *inode);
/* For O_SYNC, which says nothing of earlier writes. */
void writes_sync_last(struct inode *inode);
void writes_sync_all(struct disk *disk);
void writes_fail_sync(struct inode *inode);
/* Makes the file durable as it stands. */
void writes_forget(struct inode *inode);
void writes_lose_power(struct disk *disk);
