/* The system calls that act on an open file. */
#include "engine/kernel/descriptors.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/locks.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <sys/mman.h>

/* Declares `file`, the first argument's, or returns what a device would. */
#define NEED_FILE(device_result)                                                                   \
    struct file *file = descriptors_file(arguments[0]);                                            \
    if (file == NULL) {                                                                            \
        return descriptors_if_device(arguments[0], device_result);                                 \
    }

enum transfer {
    READS = 0,
    WRITES = 1,
    IN_PIECES = 2,
    AT_OFFSET = 4,
};

static long transfer(const long *arguments, unsigned form)
{
    const struct iovec whole = {(void *)arguments[1], (size_t)arguments[2]};
    const bool is_in_pieces = (form & IN_PIECES) != 0;
    if ((form & AT_OFFSET) != 0 && arguments[3] < 0) {
        return -EINVAL;
    }
    return descriptors_transfer(
        arguments[0], (form & WRITES) != 0, is_in_pieces ? whole.iov_base : &whole,
        is_in_pieces ? (int)arguments[2] : 1, (form & AT_OFFSET) != 0 ? arguments[3] : FILE_HERE);
}

#define TRANSFER(name, form)                                                                       \
    long name(const long *arguments)                                                               \
    {                                                                                              \
        return transfer(arguments, form);                                                          \
    }

TRANSFER(files_read, READS)
TRANSFER(files_readv, READS | IN_PIECES)
TRANSFER(files_pread, READS | AT_OFFSET)
TRANSFER(files_preadv, READS | IN_PIECES | AT_OFFSET)
TRANSFER(files_write, WRITES)
TRANSFER(files_writev, WRITES | IN_PIECES)
TRANSFER(files_pwrite, WRITES | AT_OFFSET)
TRANSFER(files_pwritev, WRITES | IN_PIECES | AT_OFFSET)

long files_lseek(const long *arguments)
{
    NEED_FILE(0)
    return file_seek(file, arguments[1], (int)arguments[2]);
}

long files_ioctl(const long *arguments)
{
    NEED_FILE(-ENOTTY)
    return -ENOTTY;
}

long files_fsync(const long *arguments)
{
    NEED_FILE(-EINVAL)
    return file_sync(file, "fsync");
}

long files_fdatasync(const long *arguments)
{
    NEED_FILE(-EINVAL)
    return file_sync(file, "fdatasync");
}

long files_sync(const long *arguments)
{
    (void)arguments;
    return file_sync_disk(NULL);
}

long files_syncfs(const long *arguments)
{
    NEED_FILE(0)
    return file_sync_disk(file);
}

/* sync_file_range is among these, since it flushes neither a file's size nor the drive's cache. */
long files_advise(const long *arguments)
{
    NEED_FILE(0)
    return 0;
}

long files_ftruncate(const long *arguments)
{
    NEED_FILE(-EINVAL)
    const long result = file_is_writable(file) ? file_truncate(file->inode, arguments[1]) : -EINVAL;
    return disk_finish(result, "truncate %s to %ld", inode_label(file->inode), arguments[1]);
}

long files_fallocate(const long *arguments)
{
    NEED_FILE(-ENODEV)
    return file_allocate(file, (int)arguments[1], arguments[2], arguments[3]);
}

long files_flock(const long *arguments)
{
    NEED_FILE(0)
    return locks_flock(file, (int)arguments[1]);
}

long files_getdents(const long *arguments)
{
    NEED_FILE(-ENOTDIR)
    return file_list(file, (char *)arguments[1], (unsigned)arguments[2]);
}

/* A private mapping need not show later writes, so a copy will do. */
long files_mmap(const long *arguments)
{
    const long size = arguments[1];
    const long flags = arguments[3];
    const long offset = arguments[5];
    if ((flags & MAP_ANONYMOUS) != 0) {
        return mappings_mmap(arguments);
    }
    struct file *file = descriptors_file(arguments[4]);
    if (file == NULL && descriptors_if_device(arguments[4], 0) < 0) {
        return -EBADF;
    }
    /* Only the loader asks for MAP_DENYWRITE, and its refusal speaks of dlopen. */
    if (file == NULL || (flags & (MAP_TYPE | MAP_DENYWRITE)) != MAP_PRIVATE) {
        syscall_refuse_with("only MAP_PRIVATE can map a simulated file, so use that, or pread and "
                            "pwrite");
    }
    if (S_ISDIR(file->inode->mode) || !file_is_readable(file)) {
        return S_ISDIR(file->inode->mode) ? -ENODEV : -EACCES;
    }
    const long start =
        offset < 0 || offset % PAGE_BYTES != 0
            ? -EINVAL
            : mappings_mmap((const long[]){arguments[0], size, PROT_READ | PROT_WRITE,
                                           flags | MAP_ANONYMOUS, -1, 0});
    if (start < 0) {
        return start;
    }
    const struct iovec pages = {(void *)start, round_up((size_t)size, PAGE_BYTES)};
    const long result = file_read(file, &pages, 1, offset);
    if (result < 0) {
        mappings_munmap((const long[]){start, size, 0, 0, 0, 0});
        return result;
    }
    mappings_mprotect((const long[]){start, size, arguments[2], 0, 0, 0});
    return start;
}
