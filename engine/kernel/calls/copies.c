/* The system calls that move bytes from one descriptor to another, and other forms of read and
 * write. Each is made of reads and writes, so the disk's faults strike it as they do those. */
#include "engine/base/memory.h"
#include "engine/core/node.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/file.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 << 10
};

/* One side of a copy. Its file is looked up at each step, since it may be closed during a wait. */
struct side {
    long descriptor;
    int64_t *offset; /* in the guest's memory; NULL for the file's own position */
};

static mode_t type_of(struct open_file *file)
{
    struct stat status;
    open_file_describe(file, &status);
    return status.st_mode & S_IFMT;
}

static struct side need_side(long descriptor, long offset, bool is_written)
{
    const struct open_file *file = descriptors_need(descriptor);
    const struct side side = {descriptor, USER_OUT_OR_NULL(int64_t, offset)};
    if (!(is_written ? open_file_is_writable(file) : open_file_is_readable(file))) {
        call_fail(-EBADF);
    }
    if (side.offset != NULL && !file->ops->is_seekable) {
        call_fail(-ESPIPE);
    }
    if ((side.offset != NULL && *side.offset < 0) ||
        (is_written ? file->ops->write : file->ops->read) == NULL) {
        call_fail(-EINVAL);
    }
    return side;
}

/* The call holds the file from here on, in place of any other, since this may block. */
static long move(struct side side, bool writes, char *bytes, size_t size)
{
    call_release(call_current());
    struct open_file *file = descriptors_need(side.descriptor);
    long (*const act)(struct open_file *, struct transfer *) =
        writes ? file->ops->write : file->ops->read;
    const struct iovec piece = {bytes, size};
    struct transfer transfer = {&piece, size,
                                .offset = side.offset == NULL ? FILE_HERE : *side.offset};
    const long result = act == NULL ? -EINVAL : act(file, &transfer);
    if (result > 0 && side.offset != NULL) {
        *USER_OUT(int64_t, (long)side.offset) += result;
    }
    return result;
}

static void take_back(struct side source, long size)
{
    const struct open_file *open = descriptors_find(source.descriptor);
    struct file *file = open == NULL ? NULL : disk_file_of(open);
    if (source.offset != NULL) {
        *USER_OUT(int64_t, (long)source.offset) -= size;
    } else if (file != NULL) {
        file_seek(file, -size, SEEK_CUR);
    }
}

/* A pipe is waited for only until it has some room, and then takes what fits. */
static long write_to_pipe(struct side target, char *bytes, size_t size, bool may_wait)
{
    call_release(call_current());
    struct open_file *pipe = descriptors_need(target.descriptor);
    long result = 0;
    while (result == 0 && (open_file_poll(pipe) & (POLLOUT | POLLERR)) == 0) {
        result = may_wait ? open_file_await(pipe, POLLOUT, BT_FOREVER) : -EAGAIN;
    }
    const int flags = pipe->flags;
    const struct iovec piece = {bytes, size};
    pipe->flags |= O_NONBLOCK;
    result = result < 0
                 ? result
                 : pipe->ops->write(pipe, &(struct transfer){&piece, size, .offset = FILE_HERE});
    pipe->flags = flags;
    return result;
}

/* The source must be seekable, so that what the target does not take can be put back. */
static long copy(struct side source, struct side target, size_t size, bool may_wait)
{
    struct open_file *file = descriptors_find(target.descriptor);
    const bool is_to_pipe = type_of(file) == S_IFIFO && !device_is(file);
    /* Linux stops here too, and /dev/zero never ends. */
    size = MIN(size, (size_t)INT_MAX - PAGE_BYTES + 1);
    char *bytes = memory_resize(NULL, 0, CHUNK_BYTES);
    size_t done = 0;
    long result = 0;
    for (bool goes_on = size > 0; goes_on; goes_on = goes_on && done < size) {
        const long got = move(source, false, bytes, MIN(size - done, CHUNK_BYTES));
        result = got <= 0     ? got
                 : is_to_pipe ? write_to_pipe(target, bytes, (size_t)got, may_wait && done == 0)
                              : move(target, true, bytes, (size_t)got);
        if (got > 0 && result < got) {
            take_back(source, got - MAX(result, 0));
        }
        done += (size_t)MAX(result, 0);
        goes_on = result == CHUNK_BYTES;
    }
    memory_resize(bytes, CHUNK_BYTES, 0);
    /* The disk has shown its own side, which may be only half of the story. */
    call_current()->is_hushed = false;
    if (done > 0) {
        thread_note_progress();
    }
    return done > 0 ? (long)done : result;
}

static bool is_appended_to(struct side target)
{
    return (descriptors_find(target.descriptor)->flags & O_APPEND) != 0;
}

static bool is_rewindable(struct side source)
{
    struct open_file *file = descriptors_find(source.descriptor);
    return file->ops->is_seekable && type_of(file) != S_IFDIR;
}

SYSCALL(sendfile, "ff-l", CALL_ON_DESCRIPTOR)
{
    const struct side source = need_side(arguments[1], arguments[2], false);
    const struct side target = need_side(arguments[0], 0, true);
    return arguments[3] < 0 || !is_rewindable(source) || is_appended_to(target)
               ? -EINVAL
               : copy(source, target, (size_t)arguments[3], true);
}

static uint64_t position_of(struct side side)
{
    return side.offset != NULL ? (uint64_t)*side.offset
                               : disk_file_of(descriptors_find(side.descriptor))->position;
}

static const struct inode *need_regular_file(long descriptor)
{
    const struct file *file = disk_file_of(descriptors_need(descriptor));
    if (file == NULL || !S_ISREG(file->inode->mode)) {
        call_fail(file != NULL && S_ISDIR(file->inode->mode) ? -EISDIR : -EINVAL);
    }
    return file->inode;
}

SYSCALL(copy_file_range, "f-f-l", CALL_ON_DESCRIPTOR)
{
    const struct inode *from = need_regular_file(arguments[0]);
    const struct inode *to = need_regular_file(arguments[2]);
    const struct side source = need_side(arguments[0], arguments[1], false);
    const struct side target = need_side(arguments[2], arguments[3], true);
    if (is_appended_to(target) || from->made_path != NULL || to->made_path != NULL) {
        return is_appended_to(target) ? -EBADF : -EXDEV;
    }
    const uint64_t start = position_of(source);
    const uint64_t size =
        MIN((uint64_t)arguments[4], from->content.size - MIN(start, from->content.size));
    const bool overlaps =
        from == to && start < position_of(target) + size && position_of(target) < start + size;
    return (unsigned)arguments[5] != 0 || overlaps ? -EINVAL : copy(source, target, size, true);
}

/* What has left a pipe cannot be put back, so a short write is followed by another. */
static long drain_pipe(struct side source, struct side target, size_t size, bool may_wait)
{
    if (size > 0 && !may_wait && open_file_poll(descriptors_find(source.descriptor)) == 0) {
        return -EAGAIN;
    }
    char *bytes = memory_resize(NULL, 0, CHUNK_BYTES);
    long result = move(source, false, bytes, MIN(size, CHUNK_BYTES));
    for (long done = 0; done < result;) {
        const long written = move(target, true, bytes + done, (size_t)(result - done));
        result = written < 0 ? written : result;
        done += written;
        thread_note_progress();
    }
    memory_resize(bytes, CHUNK_BYTES, 0);
    return result;
}

/* Between a pipe and a file. For any other pair it gives EINVAL, as Linux does for the many that it
 * cannot splice, and programs then read and write. */
SYSCALL(splice, "f-f-l", CALL_POINT)
{
    const struct side source = need_side(arguments[0], arguments[1], false);
    const struct side target = need_side(arguments[2], arguments[3], true);
    struct open_file *from = descriptors_find(source.descriptor);
    struct open_file *to = descriptors_find(target.descriptor);
    const bool may_wait = (arguments[5] & SPLICE_F_NONBLOCK) == 0;
    if (arguments[4] < 0 || is_appended_to(target)) {
        return -EINVAL;
    }
    return type_of(to) == S_IFIFO && is_rewindable(source)
               ? copy(source, target, (size_t)arguments[4], may_wait)
           : type_of(from) == S_IFIFO && to->ops->is_seekable
               ? drain_pipe(source, target, (size_t)arguments[4], may_wait)
               : -EINVAL;
}

SYSCALL(vmsplice, "f", CALL_ON_DESCRIPTOR)
{
    struct open_file *pipe = descriptors_need(arguments[0]);
    const bool writes = open_file_is_writable(pipe);
    if (type_of(pipe) != S_IFIFO) {
        return -EBADF;
    }
    if ((arguments[3] & SPLICE_F_NONBLOCK) != 0 && open_file_poll(pipe) == 0) {
        return -EAGAIN;
    }
    return call_as(writes ? SYS_writev : SYS_readv, arguments);
}

/* An offset of -1 stands for the file's own position. */
static long transfer_with_flags(const long *arguments, long here, long at_offset)
{
    struct open_file *file = descriptors_need(arguments[0]);
    const int flags = (int)arguments[5];
    if ((flags & ~(RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_APPEND)) != 0) {
        return -EOPNOTSUPP;
    }
    const long number = arguments[3] == -1 ? here : at_offset;
    if (disk_file_of(file) == NULL) {
        return call_as(number, arguments);
    }
    /* A call on the disk does not wait, so nobody else sees these flags. It must not leave early
     * either, so its memory is checked first. */
    if ((unsigned long)arguments[2] <= IOV_MAX) {
        user_transfer(user_readable(arguments[1], (size_t)arguments[2] * sizeof(struct iovec)),
                      arguments[2], here == SYS_readv);
    }
    const int before = file->flags;
    file->flags |= ((flags & (RWF_DSYNC | RWF_SYNC)) != 0 ? O_DSYNC : 0) |
                   ((flags & RWF_APPEND) != 0 ? O_APPEND : 0);
    const long result = call_as(number, arguments);
    file->flags = before;
    return result;
}

SYSCALL_GIVES(preadv2, "f--l-x", CALL_ON_DESCRIPTOR,
              transfer_with_flags(arguments, SYS_readv, SYS_preadv));
SYSCALL_GIVES(pwritev2, "f--l-x", CALL_ON_DESCRIPTOR,
              transfer_with_flags(arguments, SYS_writev, SYS_pwritev));
