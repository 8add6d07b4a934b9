#include "engine/kernel/descriptors.h"

#include "engine/base/array.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/entropy.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/output.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/models/disk/locks.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    /* Lower numbers are left to the real descriptors that bt_allow opens. */
    FIRST_SIMULATED = 512,
    FIRST_OF_FILES = 640, /* so that the numbers which crashes use up leave room for devices */
    MEMORY_DEVICES = 1,   /* the kernel's major number for them */
};

enum supply {
    SUPPLY_NONE,
    SUPPLY_ZEROES,
    SUPPLY_ENTROPY
};

/* The first three are the standard descriptors. */
static const struct device {
    const char *path;
    enum supply supply;
    unsigned minor;
} devices[] = {
    {"/dev/stdin", SUPPLY_NONE, 3},      {"/dev/stdout", SUPPLY_NONE, 3},
    {"/dev/stderr", SUPPLY_NONE, 3},     {"/dev/null", SUPPLY_NONE, 3},
    {"/dev/zero", SUPPLY_ZEROES, 5},     {"/dev/random", SUPPLY_ENTROPY, 8},
    {"/dev/urandom", SUPPLY_ENTROPY, 9},
};

/* A place in `devices`, from 1; 0 if it is not open. A node's file of the same number hides it. */
static unsigned char opened[IDENTITY_DESCRIPTORS_MAX] = {1, 2, 3};
/* How many files have each number. Nodes share globals, where a number or a FILE may outlive a
 * crash. So a crash frees no number, and a stale one never reaches a file that was opened later. */
static struct map file_counts;
static PERSISTENT int first_passing;
static PERSISTENT mode_t creation_mask;

static bool is_real(int descriptor)
{
    return SYSTEM_CALL(SYS_fcntl, descriptor, F_GETFD) >= 0;
}

void descriptors_start(void)
{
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
    SYSTEM_CALL(SYS_close_range, first_passing, UINT32_MAX);
    SYSTEM_CALL(SYS_chdir, (long)fixture_real_folder());
    umask(creation_mask);
}

static struct descriptor *descriptor_of(long number)
{
    const struct disk *disk = run.node == NULL ? NULL : run.node->disk;
    /* A property runs on no node in particular, so its output is never redirected. */
    const bool is_standard = (unsigned)number <= STDERR_FILENO && run.phase < PHASE_ATOMIC;
    return disk == NULL || is_standard ? NULL
                                       : map_get(&disk->descriptors, (unsigned)number).pointer;
}

struct file *descriptors_file(long number)
{
    const struct descriptor *descriptor = descriptor_of(number);
    if (descriptor == NULL) {
        return NULL;
    }
    disk_check_phase();
    return descriptor->file;
}

static bool is_device(unsigned number)
{
    return number < ARRAY_LENGTH(opened) && opened[number] != 0;
}

static uint64_t count_files(unsigned number)
{
    return map_get(&file_counts, number).number;
}

bool descriptors_is_foreign(int number)
{
    return count_files((unsigned)number) > 0 && !is_device((unsigned)number) &&
           (run.phase < PHASE_ATOMIC || descriptor_of(number) == NULL);
}

/* For a number that is no file. NULL if it is not open. */
static const struct device *device_of(long argument)
{
    const unsigned number = (unsigned)argument;
    if (is_device(number)) {
        return &devices[opened[number] - 1];
    }
    if (count_files(number) > 0 && run.phase != PHASE_OBSERVER) {
        EMIT_NOTE("use descriptor %u, which is another node's or died in a crash: EBADF", number);
    } else if (number > STDERR_FILENO && is_real((int)number)) {
        syscall_refuse_with("that descriptor is a real one, so wrap the statement in bt_allow");
    }
    return NULL;
}

long descriptors_if_device(long number, long result)
{
    return device_of(number) == NULL ? -EBADF : result;
}

const struct device *descriptors_device_at(long path)
{
    const bool is_in_folder = path != 0 && strncmp((const char *)path, "/dev/", 5) == 0;
    for (size_t at = 0; is_in_folder && at < ARRAY_LENGTH(devices); at++) {
        if (strcmp(devices[at].path, (const char *)path) == 0) {
            return &devices[at];
        }
    }
    return NULL;
}

static unsigned free_number(unsigned least)
{
    unsigned number = MAX(least, FIRST_OF_FILES);
    while (is_device(number) || count_files(number) > 0) {
        number++;
    }
    return number;
}

long descriptors_add_device(const struct device *device)
{
    for (unsigned number = FIRST_SIMULATED; number < FIRST_OF_FILES; number++) {
        if (!is_device(number) && count_files(number) == 0 && run.phase != PHASE_OBSERVER) {
            opened[number] = (unsigned char)(device - devices + 1);
            return number;
        }
    }
    return -EMFILE;
}

long descriptors_check_room(const struct disk *disk)
{
    return disk->descriptors.count + STDERR_FILENO + 1 < IDENTITY_DESCRIPTORS_MAX ? 0 : -EMFILE;
}

static long attach(struct file *file, unsigned number, bool closes_on_exec)
{
    file_attach(file, number, closes_on_exec);
    map_put(&file_counts, number, MAP_NUMBER(count_files(number) + 1));
    return number;
}

long descriptors_add_file(struct file *file, bool closes_on_exec)
{
    return attach(file, free_number(0), closes_on_exec);
}

static void detach(unsigned number)
{
    file_detach(run.node->disk, number);
    if (count_files(number) == 1) {
        map_remove(&file_counts, number);
    } else {
        map_put(&file_counts, number, MAP_NUMBER(count_files(number) - 1));
    }
}

long descriptors_close(const long *arguments)
{
    const unsigned number = (unsigned)arguments[0];
    const struct file *file = descriptors_file(number);
    if (file != NULL) {
        const char *label = inode_label(file->inode);
        detach(number);
        return disk_finish(0, "close %s", label);
    }
    if (device_of(number) == NULL) {
        return -EBADF;
    }
    opened[number] = 0;
    return 0;
}

static long duplicate(long number, unsigned least, bool closes_on_exec)
{
    struct file *file = descriptors_file(number);
    if (file == NULL) {
        const struct device *device = device_of(number);
        return device == NULL ? -EBADF : descriptors_add_device(device);
    }
    const long room =
        least < IDENTITY_DESCRIPTORS_MAX ? descriptors_check_room(file->inode->disk) : -EINVAL;
    return room < 0 ? room : attach(file, free_number(least), closes_on_exec);
}

long descriptors_dup(const long *arguments)
{
    return duplicate(arguments[0], 0, false);
}

long descriptors_dup3(const long *arguments)
{
    struct file *file = descriptors_file(arguments[0]);
    const unsigned target = (unsigned)arguments[1];
    const bool replaces_file = descriptors_file(target) != NULL;
    const bool is_in_range = target < ARRAY_LENGTH(opened) || (file != NULL && replaces_file);
    if ((file == NULL && device_of(arguments[0]) == NULL) || !is_in_range ||
        run.phase == PHASE_OBSERVER) {
        return -EBADF;
    }
    if (target == (unsigned)arguments[0]) {
        return target;
    }
    if (replaces_file) {
        detach(target);
    }
    if (file != NULL) {
        return attach(file, target, (arguments[2] & O_CLOEXEC) != 0);
    }
    opened[target] = opened[(unsigned)arguments[0]];
    return target;
}

long descriptors_dup2(const long *arguments)
{
    return descriptors_dup3((const long[]){arguments[0], arguments[1], 0});
}

static void read_device(const struct device *device, const struct iovec *piece)
{
    if (device->supply == SUPPLY_ENTROPY) {
        entropy_fill(piece->iov_base, piece->iov_len);
    } else {
        memset(piece->iov_base, 0, piece->iov_len);
    }
}

long descriptors_transfer(long number, bool writes, const struct iovec *pieces, int count,
                          int64_t offset)
{
    struct file *file = descriptors_file(number);
    if (file != NULL) {
        return (writes ? file_write : file_read)(file, pieces, count, offset);
    }
    const struct device *device = device_of(number);
    if (device == NULL || (!writes && device->supply == SUPPLY_NONE)) {
        return device == NULL ? -EBADF : 0;
    }
    long total = 0;
    for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
        if (!writes) {
            read_device(device, piece);
        } else if (device == &devices[STDOUT_FILENO] || device == &devices[STDERR_FILENO]) {
            output_write((int)(device - devices), piece->iov_base, piece->iov_len);
        }
        total += (long)piece->iov_len;
    }
    return total;
}

long descriptors_describe_device(const struct device *device, struct stat *status)
{
    *status = (struct stat){.st_ino = (ino_t)(device - devices + 1),
                            .st_mode = S_IFCHR | DEFFILEMODE,
                            .st_nlink = 1,
                            .st_rdev = makedev(MEMORY_DEVICES, device->minor),
                            .st_blksize = PAGE_BYTES};
    return 0;
}

long descriptors_fstat(const long *arguments)
{
    const struct file *file = descriptors_file(arguments[0]);
    if (file != NULL) {
        inode_describe(file->inode, (struct stat *)arguments[1]);
        return 0;
    }
    const struct device *device = device_of(arguments[0]);
    return device == NULL ? -EBADF
                          : descriptors_describe_device(device, (struct stat *)arguments[1]);
}

static long control_flags(struct descriptor *descriptor, int command, int value)
{
    enum {
        CHANGEABLE = O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME
    };
    struct file *file = descriptor->file;
    if (command == F_SETFD) {
        descriptor->closes_on_exec = (value & FD_CLOEXEC) != 0;
    } else if (command == F_SETFL) {
        file->flags = (file->flags & ~CHANGEABLE) | (value & CHANGEABLE);
    }
    return command == F_GETFD ? descriptor->closes_on_exec : command == F_GETFL ? file->flags : 0;
}

long descriptors_fcntl(const long *arguments)
{
    struct file *file = descriptors_file(arguments[0]);
    const int command = (int)arguments[1];
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(arguments[0], (unsigned)arguments[2], command == F_DUPFD_CLOEXEC);
    case F_GETFD:
    case F_SETFD:
    case F_GETFL:
    case F_SETFL:
        return file == NULL
                   ? descriptors_if_device(arguments[0], command == F_GETFL ? O_RDWR : 0)
                   : control_flags(descriptor_of(arguments[0]), command, (int)arguments[2]);
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return file == NULL ? descriptors_if_device(arguments[0], -ENOLCK)
                            : locks_fcntl(file, command, (struct flock *)arguments[2]);
    default:
        syscall_refuse();
    }
}
