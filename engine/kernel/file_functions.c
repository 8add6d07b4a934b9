#include "engine/kernel/file_functions.h"

#include "engine/core/task.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/syscall.h"
#include "engine/platform/gate.h"
#include "engine/platform/region.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

static bool has_company(void)
{
    if (!gate_is_closed() || run.phase != PHASE_TASK) {
        return false;
    }
    const bool has_disk = run.node->disk != NULL && run.node->disk->is_mounted;
    return run.node->resources.count > 1U + has_disk;
}

static void yield_at(bt_site site)
{
    const bt_site outer = run.site;
    run.site = site;
    task_yield(true);
    run.site = outer;
}

void file_functions_give_way(bt_site site, int descriptor)
{
    if (has_company() && descriptors_file(descriptor) != NULL) {
        yield_at(site);
    }
}

static void give_way_at_path(bt_site site, const char *path)
{
    if (has_company() && descriptors_device_at((long)path) == NULL) {
        yield_at(site);
    }
}

/* Each expects a parameter named `descriptor` or `path`. */
#define ON_DESCRIPTOR(type, name, parameters, number, ...)                                         \
    INTERPOSER type name parameters                                                                \
    {                                                                                              \
        file_functions_give_way(SITE_OF_CALLER, descriptor);                                       \
        return (type)CALL(number, __VA_ARGS__);                                                    \
    }
#define ON_PATH(name, parameters, number, ...)                                                     \
    INTERPOSER int name parameters                                                                 \
    {                                                                                              \
        give_way_at_path(SITE_OF_CALLER, path);                                                    \
        return (int)CALL(number, __VA_ARGS__);                                                     \
    }
#define OPEN(name, parameters, directory)                                                          \
    INTERPOSER int name parameters                                                                 \
    {                                                                                              \
        const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;          \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                                   \
        va_end(rest);                                                                              \
        give_way_at_path(SITE_OF_CALLER, path);                                                    \
        return (int)CALL(SYS_openat, directory, (long)path, flags, mode);                          \
    }
#define FCNTL(name)                                                                                \
    INTERPOSER int name(int descriptor, int command, ...)                                          \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, command);                                                                   \
        const long argument = va_arg(rest, long);                                                  \
        va_end(rest);                                                                              \
        file_functions_give_way(SITE_OF_CALLER, descriptor);                                       \
        return (int)CALL(SYS_fcntl, descriptor, command, argument);                                \
    }

/* Those that libc also has with "64" after their names. */
#define WITH_OFFSETS(wide)                                                                         \
    OPEN(open##wide, (const char *path, int flags, ...), AT_FDCWD)                                 \
    OPEN(openat##wide, (int directory, const char *path, int flags, ...), directory)               \
    FCNTL(fcntl##wide)                                                                             \
    ON_PATH(creat##wide, (const char *path, mode_t mode), SYS_openat, AT_FDCWD, (long)path,        \
            O_CREAT | O_WRONLY | O_TRUNC, mode)                                                    \
    ON_PATH(stat##wide, (const char *restrict path, struct stat##wide *restrict status),           \
            SYS_newfstatat, AT_FDCWD, (long)path, (long)status)                                    \
    ON_PATH(lstat##wide, (const char *restrict path, struct stat##wide *restrict status),          \
            SYS_newfstatat, AT_FDCWD, (long)path, (long)status, AT_SYMLINK_NOFOLLOW)               \
    ON_PATH(truncate##wide, (const char *path, off_t size), SYS_truncate, (long)path, size)        \
    ON_DESCRIPTOR(int, fstat##wide, (int descriptor, struct stat##wide *status), SYS_fstat,        \
                  descriptor, (long)status)                                                        \
    ON_DESCRIPTOR(ssize_t, pread##wide, (int descriptor, void *bytes, size_t size, off_t offset),  \
                  SYS_pread64, descriptor, (long)bytes, (long)size, offset)                        \
    ON_DESCRIPTOR(ssize_t, pwrite##wide,                                                           \
                  (int descriptor, const void *bytes, size_t size, off_t offset), SYS_pwrite64,    \
                  descriptor, (long)bytes, (long)size, offset)                                     \
    ON_DESCRIPTOR(ssize_t, preadv##wide,                                                           \
                  (int descriptor, const struct iovec *pieces, int count, off_t offset),           \
                  SYS_preadv, descriptor, (long)pieces, count, offset)                             \
    ON_DESCRIPTOR(ssize_t, pwritev##wide,                                                          \
                  (int descriptor, const struct iovec *pieces, int count, off_t offset),           \
                  SYS_pwritev, descriptor, (long)pieces, count, offset)                            \
    ON_DESCRIPTOR(off_t, lseek##wide, (int descriptor, off_t offset, int origin), SYS_lseek,       \
                  descriptor, offset, origin)                                                      \
    ON_DESCRIPTOR(int, ftruncate##wide, (int descriptor, off_t size), SYS_ftruncate, descriptor,   \
                  size)

WITH_OFFSETS()
WITH_OFFSETS(64)

ON_DESCRIPTOR(ssize_t, read, (int descriptor, void *bytes, size_t size), SYS_read, descriptor,
              (long)bytes, (long)size)
ON_DESCRIPTOR(ssize_t, write, (int descriptor, const void *bytes, size_t size), SYS_write,
              descriptor, (long)bytes, (long)size)
ON_DESCRIPTOR(ssize_t, readv, (int descriptor, const struct iovec *pieces, int count), SYS_readv,
              descriptor, (long)pieces, count)
ON_DESCRIPTOR(ssize_t, writev, (int descriptor, const struct iovec *pieces, int count), SYS_writev,
              descriptor, (long)pieces, count)
ON_DESCRIPTOR(int, close, (int descriptor), SYS_close, descriptor)
ON_DESCRIPTOR(int, fsync, (int descriptor), SYS_fsync, descriptor)
ON_DESCRIPTOR(int, fdatasync, (int descriptor), SYS_fdatasync, descriptor)
ON_DESCRIPTOR(int, flock, (int descriptor, int operation), SYS_flock, descriptor, operation)

ON_PATH(access, (const char *path, int wanted), SYS_faccessat, AT_FDCWD, (long)path, wanted)
ON_PATH(mkdir, (const char *path, mode_t mode), SYS_mkdirat, AT_FDCWD, (long)path, mode)
ON_PATH(rmdir, (const char *path), SYS_unlinkat, AT_FDCWD, (long)path, AT_REMOVEDIR)
ON_PATH(unlink, (const char *path), SYS_unlinkat, AT_FDCWD, (long)path)
ON_PATH(unlinkat, (int directory, const char *path, int flags), SYS_unlinkat, directory, (long)path,
        flags)
ON_PATH(link, (const char *path, const char *other), SYS_linkat, AT_FDCWD, (long)path, AT_FDCWD,
        (long)other)
ON_PATH(rename, (const char *path, const char *other), SYS_renameat2, AT_FDCWD, (long)path,
        AT_FDCWD, (long)other)
ON_PATH(renameat, (int directory, const char *path, int other_directory, const char *other),
        SYS_renameat2, directory, (long)path, other_directory, (long)other)
