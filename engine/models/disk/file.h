/* An open file, and the descriptors that share it. A function that returns a long answers as the
 * kernel does, with a negative errno for a failure. */
#pragma once

#include "engine/models/disk/disk.h"

#include <sys/uio.h>

/* In place of an offset: the file's own position, which the call moves. */
#define FILE_HERE INT64_C(-1)

struct file {
    struct inode *inode;
    int flags;
    unsigned holds;
    uint64_t position;
    /* How many failed write-backs of its inode, and of its disk, are no news to it. */
    uint64_t inode_errors_known, disk_errors_known;
    ARRAY(struct dir_entry *) listing; /* of a directory, since it was last at its start */
};

struct descriptor {
    struct file *file;
    bool closes_on_exec;
};

/* It is closed when its last hold goes, and has none yet. */
struct file *file_new(struct inode *inode, int flags);
void file_release(struct file *file);
/* The number must be free on the file's node. */
void file_attach(struct file *file, unsigned number, bool closes_on_exec);
void file_detach(struct disk *disk, unsigned number);
void file_close_all(struct disk *disk);
bool file_is_readable(const struct file *file);
bool file_is_writable(const struct file *file);

long file_read(struct file *file, const struct iovec *pieces, int count, int64_t offset);
long file_write(struct file *file, const struct iovec *pieces, int count, int64_t offset);
long file_seek(struct file *file, int64_t offset, int origin);
long file_sync(struct file *file, const char *call);
/* As syncfs, or given NULL as sync. */
long file_sync_disk(struct file *file);
long file_allocate(struct file *file, int mode, int64_t offset, int64_t size);
/* As getdents64. */
long file_list(struct file *file, char *buffer, size_t size);
/* Leaves disk_finish to the caller. */
long file_truncate(struct inode *inode, int64_t size);
