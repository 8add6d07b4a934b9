/* Changes to directories, and what becomes of those that are not synced.
 *
 * Each is kept or undone whole. They reach the disk in any order, except that one which builds on
 * another never arrives without it. */
#pragma once

#include "engine/models/disk/disk.h"
#include "engine/models/disk/journal.h"

struct link_change {
    const char *call;
    struct dir_entry *from, *to; /* a new name has no `from`, and a removal no `to` */
    struct inode *subject;
    /* Filled in by links_change. */
    struct inode *replaced;
    const char *from_label, *to_label;
    struct name *name;
    bt_site site;
    struct stamp stamp;
    bool is_marked;
};

/* Makes the change, unless a disk fault returns a negative errno. */
long links_change(struct link_change change);
/* NULL syncs every directory. */
void links_sync(struct disk *disk, const struct inode *directory);
void links_lose_power(struct disk *disk);

/* For journal.h, which keeps them in order. */
void links_sync_through(struct disk *disk, uint64_t order);
void links_undo_all(struct disk *disk);
void links_describe(const struct link_change *change, struct text *out);
