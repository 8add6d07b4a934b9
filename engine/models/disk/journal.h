/* What ext4, with its default options, adds to the promises of POSIX.
 *
 * Changes of name and resizings reach the disk through one journal, so a power loss keeps them up
 * to some point and undoes the rest. They are logged in links.h and writes.h as on any disk; here
 * they only get their place in that order. A file's bytes go their own way, except that it grows
 * only once the new ones are written. */
#pragma once

#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stdint.h>

struct disk;
struct inode;

struct stamp {
    uint64_t order; /* among all of a disk's changes, from 1 */
    bt_time time;
};

struct journal {
    bool is_on;                 /* the disk is ext4 */
    uint64_t latest, committed; /* orders */
    uint64_t first_undone;      /* during a power loss; UINT64_MAX if nothing is */
};

/* The orders up to which syncing a file commits the journal. */
struct journal_needs {
    uint64_t of_fsync, of_fdatasync;
    bool was_emptied; /* and has not been closed since */
};

void journal_start(struct disk *disk);
/* For a change to the file. `is_vital` says that its bytes could not be read back without it. */
struct stamp journal_stamp(struct inode *inode, bool is_vital);

/* These four do nothing unless the journal is on. */
void journal_sync(struct inode *inode, bool is_data_only);
void journal_sync_all(struct disk *disk);
/* The file has just been renamed over another. */
void journal_note_replacement(struct inode *inode);
void journal_note_close(struct inode *inode);

/* In place of links_lose_power. Decides where the journal ends, and marks as synced every write
 * that this makes durable. */
void journal_lose_power(struct disk *disk);
