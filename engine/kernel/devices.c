#include "engine/kernel/devices.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/base/text.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/kernel/control_device.h"
#include "engine/kernel/entropy.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/output.h"
#include "engine/kernel/user.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"
#include "engine/protocol/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

struct device {
    struct open_file open;
    unsigned minor;
    int standard;    /* the descriptor that it began as, or -1 */
    size_t position; /* in the standard input */
};

/* The worker's own, read whole before the boot. */
static PERSISTENT struct text input;

static struct device *device_of(const struct open_file *file)
{
    return CONTAINER_OF(file, struct device, open);
}

static long read_device(struct open_file *file, struct transfer *transfer)
{
    struct device *device = device_of(file);
    if (device->standard == STDIN_FILENO && run.phase >= PHASE_ATOMIC &&
        device->position < input.size) {
        const size_t size = MIN(transfer->size, input.size - device->position);
        transfer_put(transfer, input.bytes + device->position, size);
        device->position += size;
        run.inputs++;
    }
    while (device->minor != DEVICE_NULL && transfer->done < transfer->size) {
        const struct iovec part = transfer_next(transfer, SIZE_MAX);
        if (device->minor == DEVICE_RANDOM || device->minor == DEVICE_URANDOM) {
            entropy_fill(part.iov_base, part.iov_len);
        } else {
            memset(part.iov_base, 0, part.iov_len);
        }
    }
    return (long)transfer->done;
}

static long write_device(struct open_file *file, struct transfer *transfer)
{
    const struct device *device = device_of(file);
    while (device->standard > STDIN_FILENO && transfer->done < transfer->size) {
        const struct iovec part = transfer_next(transfer, SIZE_MAX);
        output_write(device->standard, part.iov_base, part.iov_len);
    }
    return device->minor == DEVICE_FULL ? -ENOSPC : (long)transfer->size;
}

static void describe(struct open_file *file, struct stat *status)
{
    const struct device *device = device_of(file);
    /* Tools such as grep and tar take a short cut when they find that they write to /dev/null. */
    const bool is_like_pipe =
        device->standard > STDIN_FILENO || (device->standard == STDIN_FILENO && input.size > 0);
    status->st_mode = is_like_pipe ? S_IFIFO | S_IRUSR | S_IWUSR : S_IFCHR | DEFFILEMODE;
    status->st_rdev = is_like_pipe ? 0 : makedev(DEVICE_MAJOR, device->minor);
}

static void close_device(struct open_file *file)
{
    arena_release(file, sizeof(struct device));
}

#define DEVICE_OPS(where, seeks)                                                                   \
    {                                                                                              \
        .points = (where), .is_hushed = true, .is_seekable = (seeks), .read = read_device,         \
        .write = write_device, .describe = describe, .close = close_device                         \
    }

/* The order of a program's output is a result under exec. In a test, a printf must not change the
 * run. */
static const struct open_file_ops kinds[] = {DEVICE_OPS(POINTS_NEVER, true),
                                             DEVICE_OPS(POINTS_NEVER, false),
                                             DEVICE_OPS(POINTS_IN_THREADS, false)};

bool device_is(const struct open_file *file)
{
    return file->ops == &kinds[0] || file->ops == &kinds[1] || file->ops == &kinds[2];
}

bool device_is_zero(const struct open_file *file)
{
    return device_is(file) && device_of(file)->minor == DEVICE_ZERO;
}

struct open_file *device_open(dev_t number, int flags)
{
    static const char *const labels[] = {[DEVICE_NULL] = "/dev/null",
                                         [DEVICE_ZERO] = "/dev/zero",
                                         [DEVICE_FULL] = "/dev/full",
                                         [DEVICE_RANDOM] = "/dev/random",
                                         [DEVICE_URANDOM] = "/dev/urandom"};
    if (number == makedev(DEVICE_MAJOR, DEVICE_CONTROL)) {
        return control_device_open(flags);
    }
    if (major(number) != DEVICE_MAJOR || minor(number) >= ARRAY_LENGTH(labels) ||
        labels[minor(number)] == NULL) {
        return NULL;
    }
    const struct device model = {
        {kinds, labels[minor(number)], .flags = flags}, minor(number), .standard = -1};
    return arena_copy(&model, sizeof model);
}

static void read_input(void)
{
    char bytes[PAGE_BYTES * 4];
    for (long size; (size = SYSTEM_CALL(SYS_read, STDIN_FILENO, (long)bytes, sizeof bytes)) != 0;) {
        if (size < 0 || input.size > limits.of[LIMIT_HEAP_BYTES]) {
            system_die("cannot read the standard input: %s",
                       size < 0 ? strerrordesc_np((int)-size)
                                : "it is larger than --limit heap_bytes");
        }
        text_append_bytes(&input, bytes, (size_t)size);
    }
}

struct open_file *device_open_standard(int descriptor)
{
    static const char *const labels[] = {"stdin", "stdout", "stderr"};
    if (descriptor == STDIN_FILENO) {
        read_input();
    }
    const bool is_point = descriptor != STDIN_FILENO && (channel->is_exec != 0);
    const struct device model = {{&kinds[1 + is_point], labels[descriptor], .flags = O_RDWR},
                                 DEVICE_NULL,
                                 .standard = descriptor};
    return arena_copy(&model, sizeof model);
}
