/* Advisory locks. fcntl's classic ones belong to a process. Those of flock and F_OFD_SETLK belong
 * to an open file. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/models/disk/file.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct file;
struct flock;
struct inode;

struct file_lock {
    const void *owner;
    pid_t process;      /* the id of the owner, or -1 if that is an open file */
    bool is_whole_file; /* flock's, which are apart from fcntl's */
    short type;
    uint64_t start, end;
    bt_task *taker; /* which is taken to be the one to release it; NULL if that is not known */
};

/* These answer as the kernel does, and may block. */
long locks_flock(struct file *file, int operation);
long locks_fcntl(struct file *file, int command, struct flock *request, const void *process,
                 pid_t id);

void locks_release(struct inode *inode, const void *owner);
