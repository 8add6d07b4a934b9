/* The log of changes to a file's bytes and size that are not yet synced. power_loss.h decides what
 * becomes of them. */
#pragma once

#include "engine/models/disk/disk.h"
#include "engine/models/disk/journal.h"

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
    bool allocates; /* it grows the file or fills a hole */
    struct stamp stamp;
    uint64_t due; /* unless 0, the journal is not committed to this order without it */
    uint64_t offset, size, size_before;
    /* What it overwrote. A power loss replaces that by the whole sectors that it left behind. */
    char *bytes;
    size_t byte_count;
    struct content cut;
};

void writes_put(struct inode *inode, uint64_t offset, const void *bytes, size_t size);
void writes_resize(struct inode *inode, uint64_t size);
void writes_describe_resize(const struct write *write, struct text *out);

void writes_sync(struct inode *inode);
/* For O_SYNC, which covers the last write's own sectors and the file's size, and no other bytes. */
void writes_sync_last(struct inode *inode);
void writes_sync_all(struct disk *disk);
/* `error` is a negative errno. */
void writes_fail_sync(struct inode *inode, long error);
/* Makes the file durable as it stands. */
void writes_forget(struct inode *inode);
