/* libc's functions on files, each with a point before it for a task that is not preempted. Such a
 * task has none in the system call itself, which may come from the middle of stdio. */
#include "engine/guest/interpose.h"
#include "engine/protocol/gate.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <unistd.h>

/* Each expects a parameter named `descriptor` or `path`. */
#define ON_DESCRIPTOR(type, name, parameters, ...)                                                 \
    INTERPOSER type name parameters                                                                \
    {                                                                                              \
        gate_file_call(SITE_OF_CALLER, descriptor, NULL);                                          \
        return REAL(name)(__VA_ARGS__);                                                            \
    }

#define ON_PATH(name, parameters, ...)                                                             \
    INTERPOSER int name parameters                                                                 \
    {                                                                                              \
        gate_file_call(SITE_OF_CALLER, -1, path);                                                  \
        return REAL(name)(__VA_ARGS__);                                                            \
    }

/* On this processor an argument that was not given can be read, and passed on unused. */
#define VARIADIC(name, parameters, last, number, text, ...)                                        \
    INTERPOSER int name parameters                                                                 \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, last);                                                                      \
        const long extra = va_arg(rest, long);                                                     \
        va_end(rest);                                                                              \
        gate_file_call(SITE_OF_CALLER, number, text);                                              \
        return REAL(name)(__VA_ARGS__, last, extra);                                               \
    }

/* Those that libc also has with "64" after their names. */
#define WITH_OFFSETS(wide)                                                                         \
    VARIADIC(open##wide, (const char *path, int flags, ...), flags, -1, path, path)                \
    VARIADIC(openat##wide, (int directory, const char *path, int flags, ...), flags, -1, path,     \
             directory, path)                                                                      \
    VARIADIC(fcntl##wide, (int descriptor, int command, ...), command, descriptor, NULL,           \
             descriptor)                                                                           \
    ON_PATH(creat##wide, (const char *path, mode_t mode), path, mode)                              \
    ON_PATH(stat##wide, (const char *restrict path, struct stat##wide *restrict status), path,     \
            status)                                                                                \
    ON_PATH(lstat##wide, (const char *restrict path, struct stat##wide *restrict status), path,    \
            status)                                                                                \
    ON_PATH(truncate##wide, (const char *path, off_t size), path, size)                            \
    ON_DESCRIPTOR(int, fstat##wide, (int descriptor, struct stat##wide *status), descriptor,       \
                  status)                                                                          \
    ON_DESCRIPTOR(ssize_t, pread##wide, (int descriptor, void *bytes, size_t size, off_t offset),  \
                  descriptor, bytes, size, offset)                                                 \
    ON_DESCRIPTOR(ssize_t, pwrite##wide,                                                           \
                  (int descriptor, const void *bytes, size_t size, off_t offset), descriptor,      \
                  bytes, size, offset)                                                             \
    ON_DESCRIPTOR(ssize_t, preadv##wide,                                                           \
                  (int descriptor, const struct iovec *pieces, int count, off_t offset),           \
                  descriptor, pieces, count, offset)                                               \
    ON_DESCRIPTOR(ssize_t, pwritev##wide,                                                          \
                  (int descriptor, const struct iovec *pieces, int count, off_t offset),           \
                  descriptor, pieces, count, offset)                                               \
    ON_DESCRIPTOR(off_t, lseek##wide, (int descriptor, off_t offset, int origin), descriptor,      \
                  offset, origin)                                                                  \
    ON_DESCRIPTOR(int, ftruncate##wide, (int descriptor, off_t size), descriptor, size)

WITH_OFFSETS()
WITH_OFFSETS(64)

ON_DESCRIPTOR(ssize_t, read, (int descriptor, void *bytes, size_t size), descriptor, bytes, size)
ON_DESCRIPTOR(ssize_t, write, (int descriptor, const void *bytes, size_t size), descriptor, bytes,
              size)
ON_DESCRIPTOR(ssize_t, readv, (int descriptor, const struct iovec *pieces, int count), descriptor,
              pieces, count)
ON_DESCRIPTOR(ssize_t, writev, (int descriptor, const struct iovec *pieces, int count), descriptor,
              pieces, count)
ON_DESCRIPTOR(int, close, (int descriptor), descriptor)
ON_DESCRIPTOR(int, fsync, (int descriptor), descriptor)
ON_DESCRIPTOR(int, fdatasync, (int descriptor), descriptor)
ON_DESCRIPTOR(int, flock, (int descriptor, int operation), descriptor, operation)
ON_PATH(access, (const char *path, int wanted), path, wanted)
ON_PATH(mkdir, (const char *path, mode_t mode), path, mode)
ON_PATH(rmdir, (const char *path), path)
ON_PATH(unlink, (const char *path), path)
ON_PATH(unlinkat, (int directory, const char *path, int flags), directory, path, flags)
ON_PATH(link, (const char *path, const char *other), path, other)
ON_PATH(rename, (const char *path, const char *other), path, other)
ON_PATH(renameat, (int directory, const char *path, int other_directory, const char *other),
        directory, path, other_directory, other)
