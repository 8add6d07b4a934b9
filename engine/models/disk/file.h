/* An open file of the disk. A function that returns a long answers as the
 * kernel does, with a negative errno for a failure. */
#pragma once

#include "engine/base/array.h"
#include "engine/models/disk/disk.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* In place of an offset: the file's own position, which the call moves. */
#define FILE_HERE INT64_C(-1)

struct file {
    struct inode *inode;
    int flags;

    uint64_t position;
    /* How many failed write-backs of its inode, and of its disk, are no news to it. */
    uint64_t inode_errors_known, disk_errors_known;
    ARRAY(struct dir_entry *) listing; /* of a directory, since it was last at its start */
};

struct file *file_new(struct inode *inode, int flags);
void file_close(struct file *file);
bool file_is_readable(const struct file *file);
bool file_is_writable(const struct file *file);

/* `size` is that of all the pieces. */
long file_read(struct file *file, const struct iovec *pieces, size_t size, int64_t offset);
long file_write(struct file *file, const struct iovec *pieces, size_t size, int64_t offset);
long file_seek(struct file *file, int64_t offset, int origin);
long file_sync(struct file *file, const char *call);
/* As msync, which covers what mappings have stored in that range, and no more of it. */
long file_sync_mapped(struct inode *inode, uint64_t start, uint64_t end);
/* As syncfs, or given NULL as sync. */
long file_sync_disk(struct file *file);
long file_allocate(struct file *file, int mode, int64_t offset, int64_t size);
/* As getdents64. */
long file_list(struct file *file, char *buffer, size_t size);
/* Leaves disk_finish to the caller. */
long file_truncate(struct inode *inode, int64_t size);
