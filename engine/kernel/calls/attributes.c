/* Other forms of the system calls that tell of a file or change its attributes. */
#include "engine/base/array.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/paths.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/disk.h"
#include "engine/platform/arena.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <time.h>
#include <utime.h>

static struct statx_timestamp timestamp_of(struct timespec time)
{
    return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (uint32_t)time.tv_nsec};
}

SYSCALL(statx, "", CALL_QUERY)
{
    enum {
        LOOKUP_FLAGS = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT
    };
    const int flags = (int)arguments[2];
    if ((flags & ~(LOOKUP_FLAGS | AT_STATX_SYNC_TYPE)) != 0 ||
        (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE || (int)arguments[3] < 0) {
        return -EINVAL;
    }
    struct statx *out = USER_OUT(struct statx, arguments[4]);
    const long result =
        CALL_AS(newfstatat, arguments[0], arguments[1], arguments[4], flags & LOOKUP_FLAGS);
    if (result < 0) {
        return result;
    }
    struct stat status;
    _Static_assert(sizeof status <= sizeof *out, "the one is put where the other is to go");
    memcpy(&status, out, sizeof status);
    *out = (struct statx){.stx_mask = STATX_BASIC_STATS,
                          .stx_blksize = (uint32_t)status.st_blksize,
                          .stx_nlink = (uint32_t)status.st_nlink,
                          .stx_uid = status.st_uid,
                          .stx_gid = status.st_gid,
                          .stx_mode = (uint16_t)status.st_mode,
                          .stx_ino = status.st_ino,
                          .stx_size = (uint64_t)status.st_size,
                          .stx_blocks = (uint64_t)status.st_blocks,
                          .stx_atime = timestamp_of(status.st_atim),
                          .stx_ctime = timestamp_of(status.st_ctim),
                          .stx_mtime = timestamp_of(status.st_mtim),
                          .stx_rdev_major = major(status.st_rdev),
                          .stx_rdev_minor = minor(status.st_rdev),
                          .stx_dev_major = major(status.st_dev),
                          .stx_dev_minor = minor(status.st_dev)};
    return 0;
}

/* Its records are as long as getdents64's, but have the type at their end. */
SYSCALL(getdents, "f", CALL_FILE)
{
    const size_t type_offset = offsetof(struct dirent64, d_type);
    const long size = CALL_AS(getdents64, arguments[0], arguments[1], arguments[2]);
    unsigned short length = 0;
    for (long at = 0; at < size; at += length) {
        char *record = (char *)arguments[1] + at;
        const char type = record[type_offset];
        memcpy(&length, record + offsetof(struct dirent64, d_reclen), sizeof length);
        memmove(record + type_offset, record + type_offset + 1, length - type_offset - 1);
        record[length - 1] = type;
    }
    return size;
}

/* Given NULL, both times become the present. */
static long set_times(long directory, long path, const struct timeval *times)
{
    if (times == NULL) {
        return CALL_AS(utimensat, directory, path);
    }
    struct timespec exact[2];
    for (size_t at = 0; at < ARRAY_LENGTH(exact); at++) {
        if (times[at].tv_usec < 0 || times[at].tv_usec >= BT_SECONDS(1) / BT_US(1)) {
            return -EINVAL;
        }
        exact[at] = (struct timespec){times[at].tv_sec, BT_US(times[at].tv_usec)};
    }
    /* A handler takes an object of the engine's for the guest's own memory. */
    void *copy = arena_copy(exact, sizeof exact);
    const long result = CALL_AS(utimensat, directory, path, (long)copy);
    arena_release(copy, sizeof exact);
    return result;
}

SYSCALL_GIVES(futimesat, "", CALL_PATH | CALL_QUIET,
              set_times(arguments[0], arguments[1],
                        arguments[2] == 0
                            ? NULL
                            : user_readable(arguments[2], 2 * sizeof(struct timeval))));
SYSCALL_AS(utimes, "", CALL_PATH | CALL_QUIET, sys_futimesat, AT_FDCWD,
           (long)USER_IN(char, arguments[0]), arguments[1]);

SYSCALL(utime, "", CALL_PATH | CALL_QUIET)
{
    const struct utimbuf *times = USER_IN_OR_NULL(struct utimbuf, arguments[1]);
    return set_times(
        AT_FDCWD, (long)USER_IN(char, arguments[0]),
        times == NULL ? NULL : (const struct timeval[]){{times->actime, 0}, {times->modtime, 0}});
}

/* The disk has no extended attributes, so once the file is found, the answer is always the same. */
static long answer_if_found(long path, long flags, long answer)
{
    struct inode *inode = NULL;
    const long result = paths_find(AT_FDCWD, path, flags, &inode);
    return result < 0 ? result : answer;
}

#define EXTENDED_ATTRIBUTES(name, answer)                                                          \
    SYSCALL_GIVES(name, "", CALL_PRIVATE, answer_if_found(arguments[0], 0, answer));               \
    SYSCALL_GIVES(l##name, "", CALL_PRIVATE,                                                       \
                  answer_if_found(arguments[0], AT_SYMLINK_NOFOLLOW, answer));                     \
    SYSCALL_GIVES(f##name, "f", CALL_PRIVATE, (descriptors_need(arguments[0]), answer))

EXTENDED_ATTRIBUTES(getxattr, -ENOTSUP);
EXTENDED_ATTRIBUTES(setxattr, -ENOTSUP);
EXTENDED_ATTRIBUTES(removexattr, -ENOTSUP);
EXTENDED_ATTRIBUTES(listxattr, 0);
