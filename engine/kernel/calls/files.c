/* The system calls that act on a descriptor. */
#include "engine/base/array.h"
#include "engine/core/node.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/controls.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/file.h"
#include "engine/models/disk/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum transfer_form {
    READS = 0,
    WRITES = 1,
    IN_PIECES = 2,
    AT_OFFSET = 4
};

static long transfer(const long *arguments)
{
    const long form = arguments[4];
    const bool writes = (form & WRITES) != 0;
    if ((form & AT_OFFSET) != 0 && arguments[3] < 0) {
        return -EINVAL;
    }
    struct open_file *file = descriptors_need(arguments[0]);
    long (*const move)(struct open_file *, struct transfer *) =
        writes ? file->ops->write : file->ops->read;
    if ((form & AT_OFFSET) != 0 && !file->ops->is_seekable) {
        return -ESPIPE;
    }
    /* The disk tells the trace of its own refusals. */
    if (disk_file_of(file) == NULL &&
        !(writes ? open_file_is_writable(file) : open_file_is_readable(file))) {
        return -EBADF;
    }
    const bool is_in_pieces = (form & IN_PIECES) != 0;
    if (move == NULL || (is_in_pieces && (unsigned long)arguments[2] > IOV_MAX)) {
        return -EINVAL;
    }
    const struct iovec whole = {(void *)arguments[1], (size_t)arguments[2]};
    struct transfer transfer = user_transfer(
        is_in_pieces ? user_readable(arguments[1], (size_t)arguments[2] * sizeof whole) : &whole,
        is_in_pieces ? arguments[2] : 1, !writes);
    transfer.offset = (form & AT_OFFSET) != 0 ? arguments[3] : FILE_HERE;
    const long result = move(file, &transfer);
    if (result > 0 && !file->ops->is_hushed) {
        thread_note_progress();
    }
    return result;
}

#define TRANSFER(name, shown, form)                                                                \
    SYSCALL_AS(name, shown, CALL_FILE | CALL_OBSERVES, transfer, arguments[0], arguments[1],       \
               arguments[2], arguments[3], form)

TRANSFER(read, "frl", READS);
TRANSFER(readv, "f", READS | IN_PIECES);
TRANSFER(pread64, "frll", READS | AT_OFFSET);
TRANSFER(preadv, "f--l", READS | IN_PIECES | AT_OFFSET);
TRANSFER(write, "fbl", WRITES);
TRANSFER(writev, "f", WRITES | IN_PIECES);
TRANSFER(pwrite64, "fbll", WRITES | AT_OFFSET);
TRANSFER(pwritev, "f--l", WRITES | IN_PIECES | AT_OFFSET);

SYSCALL(close, "d", CALL_FILE)
{
    const struct open_file *file = descriptors_need(arguments[0]);
    const bool is_of_disk = disk_file_of(file) != NULL;
    const char *label = open_file_label(file);
    if (!file->ops->is_hushed && call_hush()) {
        EMIT_NOTE("close(%d <%s>)", (int)arguments[0], label);
    }
    descriptors_close((unsigned)arguments[0]);
    return is_of_disk ? disk_finish(0, "close %s", label) : 0;
}

SYSCALL(close_range, "ddx", CALL_PATH)
{
    if ((unsigned)arguments[0] > (unsigned)arguments[1] ||
        ((unsigned)arguments[2] & ~(CLOSE_RANGE_CLOEXEC | CLOSE_RANGE_UNSHARE)) != 0) {
        return -EINVAL;
    }
    number_array numbers = descriptors_list(process_current());
    ARRAY_EACH (number, &numbers) {
        if (*number < (unsigned)arguments[0] || *number > (unsigned)arguments[1]) {
            continue;
        }
        if ((arguments[2] & CLOSE_RANGE_CLOEXEC) != 0) {
            descriptors_entry(*number)->closes_on_exec = true;
        } else {
            descriptors_close(*number);
        }
    }
    array_free(&numbers);
    return 0;
}

static bool is_in_range(long number)
{
    return (unsigned)number < process_current()->limits[RLIMIT_NOFILE].rlim_cur;
}

static long duplicate(struct open_file *file, long least, bool closes_on_exec)
{
    if (!is_in_range(least)) {
        return -EINVAL;
    }
    descriptors_need_room(1);
    return descriptors_add(file, (unsigned)least, closes_on_exec);
}

SYSCALL(dup, "f", CALL_FILE)
{
    return duplicate(descriptors_need(arguments[0]), 0, false);
}

SYSCALL(dup3, "fd", CALL_FILE)
{
    if ((int)arguments[0] == (int)arguments[1] || ((int)arguments[2] & ~O_CLOEXEC) != 0) {
        return -EINVAL;
    }
    struct open_file *file = descriptors_need(arguments[0]);
    if (!is_in_range(arguments[1]) && descriptors_find(arguments[1]) == NULL) {
        return -EBADF;
    }
    descriptors_put(file, (unsigned)arguments[1], (arguments[2] & O_CLOEXEC) != 0);
    return (int)arguments[1];
}

SYSCALL(dup2, "fd", CALL_FILE)
{
    descriptors_need(arguments[0]);
    return (int)arguments[0] == (int)arguments[1]
               ? (int)arguments[1]
               : sys_dup3((const long[]){arguments[0], arguments[1], 0});
}

SYSCALL(fstat, "", CALL_QUERY)
{
    open_file_describe(descriptors_need(arguments[0]), USER_OUT(struct stat, arguments[1]));
    return 0;
}

static long control(struct open_file *file, unsigned request, long argument)
{
    return file->ops->control == NULL ? -ENOTTY : file->ops->control(file, request, argument);
}

static long lock_range(struct open_file *open, int command, long request)
{
    const struct process *process = process_current();
    struct file *file = disk_file_of(open);
    const bool only_asks = command == F_GETLK || command == F_OFD_GETLK;
    call_end_boot();
    return file == NULL ? -ENOLCK
                        : locks_fcntl(file, command,
                                      only_asks ? USER_OUT(struct flock, request)
                                                : (struct flock *)USER_IN(struct flock, request),
                                      process, process->id);
}

SYSCALL(fcntl, "fdd", CALL_FILE)
{
    enum {
        CHANGEABLE = O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME
    };
    struct open_file *file = descriptors_need(arguments[0]);
    const int command = (int)arguments[1];
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(file, arguments[2], command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return descriptors_entry(arguments[0])->closes_on_exec;
    case F_SETFD:
        descriptors_entry(arguments[0])->closes_on_exec = (arguments[2] & FD_CLOEXEC) != 0;
        return 0;
    case F_GETFL:
        return file->flags;
    case F_SETFL:
        file->flags = (file->flags & ~CHANGEABLE) | ((int)arguments[2] & CHANGEABLE);
        return 0;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return lock_range(file, command, arguments[2]);
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ: {
        const long result = control(file, (unsigned)command, arguments[2]);
        return result == -ENOTTY ? -EBADF : result;
    }
    default:
        return controls_answer(file, command, arguments[2]);
    }
}

SYSCALL(ioctl, "fx", CALL_QUERY)
{
    struct open_file *file = descriptors_need(arguments[0]);
    const unsigned request = (unsigned)arguments[1];
    if (request == FIOCLEX || request == FIONCLEX) {
        descriptors_entry(arguments[0])->closes_on_exec = request == FIOCLEX;
    } else if (request == FIONBIO) {
        file->flags =
            (file->flags & ~O_NONBLOCK) | (*USER_IN(int, arguments[2]) != 0 ? O_NONBLOCK : 0);
    } else {
        return control(file, request, arguments[2]);
    }
    return 0;
}

/* The disk's file of the first argument. Any other fails the call with this error. */
static struct file *need_disk_file(const long *arguments, long error)
{
    struct file *file = disk_file_of(descriptors_need(arguments[0]));
    if (file == NULL) {
        call_fail(error);
    }
    return file;
}

SYSCALL(lseek, "fld", CALL_FILE | CALL_OBSERVES)
{
    const bool is_seekable = descriptors_need(arguments[0])->ops->is_seekable;
    return file_seek(need_disk_file(arguments, is_seekable ? 0 : -ESPIPE), arguments[1],
                     (int)arguments[2]);
}

SYSCALL_GIVES(fsync, "f", CALL_FILE, file_sync(need_disk_file(arguments, -EINVAL), "fsync"));
SYSCALL_GIVES(fdatasync, "f", CALL_FILE,
              file_sync(need_disk_file(arguments, -EINVAL), "fdatasync"));
SYSCALL_GIVES(sync, "", CALL_PATH, file_sync_disk(NULL));
SYSCALL_GIVES(syncfs, "f", CALL_FILE, file_sync_disk(need_disk_file(arguments, 0)));
SYSCALL_GIVES(flock, "fd", CALL_ON_DESCRIPTOR,
              locks_flock(need_disk_file(arguments, 0), (int)arguments[1]));
SYSCALL_GIVES(fallocate, "f", CALL_FILE,
              file_allocate(need_disk_file(arguments, -ENODEV), (int)arguments[1], arguments[2],
                            arguments[3]));

static long advise(const long *arguments)
{
    return descriptors_need(arguments[0])->ops->is_seekable ? 0 : -ESPIPE;
}

SYSCALL_ROW(SYS_fadvise64, fadvise64, "f", CALL_PRIVATE, advise);
SYSCALL_ROW(SYS_readahead, readahead, "f", CALL_PRIVATE, advise);
/* It flushes neither a file's size nor the drive's cache. */
SYSCALL_ROW(SYS_sync_file_range, sync_file_range, "f", CALL_PRIVATE, advise);

SYSCALL(ftruncate, "fl", CALL_FILE)
{
    struct file *file = need_disk_file(arguments, -EINVAL);
    const long result = file_is_writable(file) ? file_truncate(file->inode, arguments[1]) : -EINVAL;
    return disk_finish(result, "truncate %s to %ld", inode_label(file->inode), arguments[1]);
}

SYSCALL(getdents64, "f", CALL_FILE)
{
    const size_t size = (unsigned)arguments[2];
    return file_list(need_disk_file(arguments, -ENOTDIR), user_writable(arguments[1], size), size);
}

SYSCALL(memfd_create, "sx", CALL_BOOTS)
{
    user_string(arguments[0], NAME_MAX, -EINVAL);
    descriptors_need_room(1);
    struct inode *inode = inode_new(disk_current(), S_IFREG | ACCESSPERMS);
    inode->is_memory = true;
    inode->seals = (arguments[1] & MFD_ALLOW_SEALING) != 0 ? 0 : F_SEAL_SEAL;
    return descriptors_add(disk_file_new(inode, O_RDWR), 0, (arguments[1] & MFD_CLOEXEC) != 0);
}
