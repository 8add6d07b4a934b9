/* A node's disk, as its program sees it while the power is on.
 *
 * Every call changes this one tree at once. What is not yet synced is also logged, with enough to
 * take it back: bytes in writes.h and names in links.h. A sync forgets part of a log, and a power
 * loss decides the fate of the rest. On ext4, journal.h narrows what that can be. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/fixture.h"
#include "engine/models/disk/journal.h"
#include "engine/models/disk/links.h"
#include "engine/models/disk/locks.h"
#include "engine/models/disk/writes.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Where a program that links libbacktick finds the folder that backtick was started in. */
#define DISK_HOME "/backtick"

/* A name in a directory. It lasts for the run, whether or not it names anything. */
struct dir_entry {
    struct inode *directory;
    struct inode *inode; /* NULL if there is no such file */
    uint64_t key;
    uint64_t mark; /* for links.c */
    const char *label;
    uint64_t label_age;
    char name[];
};

/* Failed write-backs, which each open file hears of once. */
struct sync_errors {
    uint64_t count;
    long latest; /* a negative errno */
};

struct inode {
    struct disk *disk;
    mode_t mode;
    uint64_t number; /* 0 until the program has asked */
    unsigned links, holds;
    bt_time accessed, modified, changed;
    struct dir_entry
        *known_as; /* a directory's place, or a file's latest name; NULL for the root */
    struct fixture *fixture;
    const char *made_path; /* set if the kernel makes it up afresh whenever it is looked for */
    dev_t device;          /* that it stands for */
    void *object;          /* the kernel's pipe, socket or open file that it leads to, or NULL */
    struct inode *target;  /* of a link in /proc, which leads there whatever its text says */
    bool is_memory;        /* memfd_create made it, so it takes seals */
    unsigned seals;
    struct image *window; /* see window.h */
    bool is_loaded, is_written, is_window_writable;
    struct content content;
    struct map entries;
    uint64_t mark; /* for links.c */
    ARRAY(struct write) unsynced;
    struct journal_needs needs;
    bool has_stranded_writes;
    bool is_dirty; /* a sync would have something to write back */
    struct sync_errors failed_syncs;
    struct list_link dirty_link;
    ARRAY(struct file_lock) locks;
    struct list lock_waiters;
};

struct disk {
    bt_node *node;
    struct node_resource resource;
    bool is_mounted;
    struct inode *root, *home;
    uint64_t inodes_numbered, directory_moves, power_losses;
    struct list dirty; /* the inodes that have unsynced writes */
    ARRAY(struct link_change) unsynced;
    struct journal journal;
    struct sync_errors failed_syncs; /* of any of its files */
    ARRAY(struct inode *) windows;   /* the inodes that have one */
    dev_t device;                    /* a new one at each boot */
};

/* Ends the run if the code that is running may not use files. */
void disk_check_phase(void);
/* The running node's, after that check. */
struct disk *disk_current(void);
/* The node's wall clock. */
bt_time disk_time(const struct disk *disk);
/* Where to say that the call being served was made. */
bt_site disk_site(void);
/* Ends every file call: emits it to the trace, and ends the node if disk_fault_decide said to. */
PRINTF_LIKE(2, 3) long disk_finish(long result, const char *format, ...);

struct inode *inode_new(struct disk *disk, mode_t mode);
struct inode *inode_of_fixture(struct disk *disk, struct fixture *fixture);
/* NULL if there is no such file. */
struct inode *inode_made_up(struct disk *disk, const char *path);

/* A file's bytes are freed once it has neither a link nor a hold. Both accept NULL. */
void inode_hold(struct inode *inode);
void inode_release(struct inode *inode);
/* Must come before any use of the content. Returns 0 or a negative errno. */
long inode_load(struct inode *inode);
void inode_touch(struct inode *inode);
uint64_t inode_number(struct inode *inode);
void inode_describe(struct inode *inode, struct stat *status);
/* `access` is made of R_OK, W_OK and X_OK. */
bool inode_permits(const struct inode *inode, int access);
struct inode *inode_parent(struct inode *directory);

/* Makes the entry if it is new. */
struct dir_entry *entry_get(struct inode *directory, const char *name);
void entry_set(struct dir_entry *entry, struct inode *inode);
/* Makes an entry for every fixture in the directory. */
void entry_get_all(struct inode *directory);

/* Paths for people, relative to the home where they can be. They last for the run. */
const char *entry_label(struct dir_entry *entry);
const char *inode_label(struct inode *inode);
