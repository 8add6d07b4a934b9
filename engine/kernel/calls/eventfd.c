/* eventfd: a counter that can be polled. */
#include "engine/base/list.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/readiness.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/user.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

struct counter {
    struct open_file open;
    uint64_t value;
    bool is_semaphore;
};

static struct counter *counter_of(struct open_file *file)
{
    return CONTAINER_OF(file, struct counter, open);
}

static long read_counter(struct open_file *file, struct transfer *transfer)
{
    struct counter *counter = counter_of(file);
    long result = transfer->size < sizeof counter->value ? -EINVAL : 0;
    while (result == 0 && counter->value == 0) {
        result = open_file_await(file, POLLIN, BT_FOREVER);
    }
    if (result < 0) {
        return result;
    }
    const uint64_t taken = counter->is_semaphore ? 1 : counter->value;
    transfer_put(transfer, &taken, sizeof taken);
    counter->value -= taken;
    open_file_notify(file, POLLOUT);
    return sizeof taken;
}

static long write_counter(struct open_file *file, struct transfer *transfer)
{
    struct counter *counter = counter_of(file);
    uint64_t added = UINT64_MAX;
    if (transfer->size == sizeof added) {
        transfer_get(transfer, &added, sizeof added);
    }
    long result = added == UINT64_MAX ? -EINVAL : 0;
    while (result == 0 && added >= UINT64_MAX - counter->value) {
        result = open_file_await(file, POLLOUT, BT_FOREVER);
    }
    if (result < 0) {
        return result;
    }
    counter->value += added;
    open_file_notify(file, POLLIN);
    return sizeof added;
}

static unsigned poll_counter(struct open_file *file)
{
    const uint64_t value = counter_of(file)->value;
    return (value > 0 ? POLLIN : 0) | (value < UINT64_MAX - 1 ? POLLOUT : 0);
}

static void close_counter(struct open_file *file)
{
    arena_release(counter_of(file), sizeof(struct counter));
}

static const struct open_file_ops ops = {.points = POINTS_ALWAYS,
                                         .read = read_counter,
                                         .write = write_counter,
                                         .poll = poll_counter,
                                         .close = close_counter};

SYSCALL(eventfd2, "dx", CALL_ON_PATH)
{
    const int flags = (int)arguments[1];
    readiness_check_new(flags, EFD_SEMAPHORE);
    struct counter *counter = ARENA_NEW(struct counter);
    counter->value = (unsigned)arguments[0];
    counter->is_semaphore = (flags & EFD_SEMAPHORE) != 0;
    return readiness_open(&counter->open, &ops, "eventfd", flags);
}

SYSCALL_AS(eventfd, "d", CALL_ON_PATH, sys_eventfd2, arguments[0]);
