/* Advisory locks. A node is one process, so fcntl's classic locks never conflict with each other.
 * Those of flock and F_OFD_SETLK belong to an open file, and do. */
#pragma once

#include "engine/models/disk/file.h"

#include <fcntl.h>

struct file_lock {
    const struct file *owner; /* NULL for the process */
    bool is_whole_file;       /* flock's, which are apart from fcntl's */
    short type;
    uint64_t start, end;
    bt_task *taker; /* which is taken to be the one to release it; NULL if that is not known */
};

/* These answer as the kernel does, and may block. */
long locks_flock(struct file *file, int operation);
long locks_fcntl(struct file *file, int command, struct flock *request);
void locks_release(struct inode *inode, const struct file *owner);
