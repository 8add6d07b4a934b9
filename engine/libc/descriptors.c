#include "engine/libc/descriptors.h"

#include "engine/base/array.h"
#include "engine/core/run.h"
#include "engine/libc/answers.h"
#include "engine/libc/calls.h"
#include "engine/libc/entropy.h"
#include "engine/libc/identity.h"
#include "engine/libc/output.h"
#include "engine/sandbox/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    /* Lower numbers are left to the real descriptors that bt_allow opens. */
    FIRST_SIMULATED = 512,
    MEMORY_DEVICES = 1, /* the kernel's major number for them */
};

enum content {
    CONTENT_NONE,
    CONTENT_ZEROES,
    CONTENT_ENTROPY
};

/* The first three are the standard descriptors. */
static const struct device {
    const char *path;
    enum content content;
    unsigned minor;
} devices[] = {
    {"/dev/stdin", CONTENT_NONE, 3},      {"/dev/stdout", CONTENT_NONE, 3},
    {"/dev/stderr", CONTENT_NONE, 3},     {"/dev/null", CONTENT_NONE, 3},
    {"/dev/zero", CONTENT_ZEROES, 5},     {"/dev/random", CONTENT_ENTROPY, 8},
    {"/dev/urandom", CONTENT_ENTROPY, 9},
};

/* A place in `devices`, from 1; 0 if it is not open. */
static unsigned char opened[IDENTITY_DESCRIPTORS_MAX] = {1, 2, 3};
static LASTING int first_passing;
static LASTING char folder[PATH_MAX];
static LASTING mode_t creation_mask;

static bool is_real(int descriptor)
{
    return system_call(SYS_fcntl, descriptor, F_GETFD, 0, 0, 0, 0) >= 0;
}

void descriptors_start(void)
{
    system_call(SYS_getcwd, (long)folder, sizeof folder, 0, 0, 0, 0);
    creation_mask = umask(0);
    umask(creation_mask);
    first_passing = FIRST_SIMULATED;
    while (first_passing > 0 && !is_real(first_passing - 1)) {
        first_passing--;
    }
    for (int gap = 0; gap < first_passing; gap++) {
        if (!is_real(gap)) {
            dup2(first_passing - 1, gap);
        }
    }
}

void descriptors_reset_real(void)
{
    system_call(SYS_close_range, first_passing, UINT32_MAX, 0, 0, 0, 0);
    system_call(SYS_chdir, (long)folder, 0, 0, 0, 0, 0);
    umask(creation_mask);
}

/* NULL if the descriptor is not open. */
static const struct device *device_of(long argument)
{
    const unsigned descriptor = (unsigned)argument;
    if (descriptor < ARRAY_LENGTH(opened) && opened[descriptor] != 0) {
        return &devices[opened[descriptor] - 1];
    }
    if (descriptor > STDERR_FILENO && is_real((int)descriptor)) {
        calls_refuse_with("that descriptor is a real one, so wrap the statement in bt_allow");
    }
    return NULL;
}

static const struct device *device_at(long path)
{
    for (size_t at = 0; at < ARRAY_LENGTH(devices); at++) {
        if (strcmp(devices[at].path, (const char *)path) == 0) {
            return &devices[at];
        }
    }
    calls_refuse();
}

static long open_device(const struct device *device)
{
    for (long at = FIRST_SIMULATED; at < IDENTITY_DESCRIPTORS_MAX; at++) {
        if (opened[at] == 0 && run.phase != PHASE_ASIDE) {
            opened[at] = (unsigned char)(device - devices + 1);
            return at;
        }
    }
    return -EMFILE;
}

long descriptors_open(const long *arguments)
{
    return open_device(device_at(arguments[0]));
}

long descriptors_openat(const long *arguments)
{
    return descriptors_open(arguments + 1);
}

long descriptors_access(const long *arguments)
{
    device_at(arguments[0]);
    return 0;
}

long descriptors_faccessat(const long *arguments)
{
    return descriptors_access(arguments + 1);
}

long descriptors_close(const long *arguments)
{
    if (device_of(arguments[0]) == NULL) {
        return -EBADF;
    }
    opened[(unsigned)arguments[0]] = 0;
    return 0;
}

long descriptors_dup(const long *arguments)
{
    const struct device *device = device_of(arguments[0]);
    return device == NULL ? -EBADF : open_device(device);
}

long descriptors_dup_onto(const long *arguments)
{
    const struct device *device = device_of(arguments[0]);
    const unsigned target = (unsigned)arguments[1];
    if (device == NULL || target >= ARRAY_LENGTH(opened) || run.phase == PHASE_ASIDE) {
        return -EBADF;
    }
    opened[target] = opened[(unsigned)arguments[0]];
    return target;
}

long descriptors_read(const long *arguments)
{
    const struct device *device = device_of(arguments[0]);
    if (device == NULL || device->content == CONTENT_NONE) {
        return device == NULL ? -EBADF : 0;
    }
    if (device->content == CONTENT_ENTROPY) {
        entropy_fill((void *)arguments[1], (size_t)arguments[2]);
    } else {
        memset((void *)arguments[1], 0, (size_t)arguments[2]);
    }
    return arguments[2];
}

long descriptors_write(const long *arguments)
{
    const struct device *device = device_of(arguments[0]);
    if (device == NULL) {
        return -EBADF;
    }
    if (device == &devices[STDOUT_FILENO] || device == &devices[STDERR_FILENO]) {
        output_write((int)(device - devices), (const char *)arguments[1], (size_t)arguments[2]);
    }
    return arguments[2];
}

static long transfer_pieces(answer *transfer, const long *arguments)
{
    const struct iovec *pieces = (const struct iovec *)arguments[1];
    long total = 0;
    for (int at = 0; at < (int)arguments[2]; at++) {
        const long size = transfer(
            (const long[]){arguments[0], (long)pieces[at].iov_base, (long)pieces[at].iov_len});
        if (size < 0) {
            return size;
        }
        total += size;
    }
    return total;
}

long descriptors_readv(const long *arguments)
{
    return transfer_pieces(descriptors_read, arguments);
}

long descriptors_writev(const long *arguments)
{
    return transfer_pieces(descriptors_write, arguments);
}

static long describe(const struct device *device, long status)
{
    if (device == NULL) {
        return -EBADF;
    }
    *(struct stat *)status = (struct stat){.st_ino = (ino_t)(device - devices + 1),
                                           .st_mode = S_IFCHR | DEFFILEMODE,
                                           .st_nlink = 1,
                                           .st_rdev = makedev(MEMORY_DEVICES, device->minor),
                                           .st_blksize = PAGE_BYTES};
    return 0;
}

long descriptors_fstat(const long *arguments)
{
    return describe(device_of(arguments[0]), arguments[1]);
}

long descriptors_fstatat(const long *arguments)
{
    const bool has_path = arguments[1] != 0 && *(const char *)arguments[1] != '\0';
    return describe(has_path ? device_at(arguments[1]) : device_of(arguments[0]), arguments[2]);
}

static long if_open(long descriptor, long result)
{
    return device_of(descriptor) == NULL ? -EBADF : result;
}

long descriptors_fcntl(const long *arguments)
{
    const int command = (int)arguments[1];
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) {
        return descriptors_dup(arguments);
    }
    if (command != F_GETFD && command != F_SETFD && command != F_GETFL && command != F_SETFL) {
        calls_refuse();
    }
    return if_open(arguments[0], command == F_GETFL ? O_RDWR : 0);
}

long descriptors_ioctl(const long *arguments)
{
    return if_open(arguments[0], -ENOTTY);
}

long descriptors_lseek(const long *arguments)
{
    return if_open(arguments[0], 0);
}

long descriptors_sync(const long *arguments)
{
    return if_open(arguments[0], -EINVAL);
}

STAND_IN ssize_t read(int descriptor, void *bytes, size_t size)
{
    return CALL(SYS_read, descriptor, (long)bytes, (long)size);
}

STAND_IN ssize_t write(int descriptor, const void *bytes, size_t size)
{
    return CALL(SYS_write, descriptor, (long)bytes, (long)size);
}
