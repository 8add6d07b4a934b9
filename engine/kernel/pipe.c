#include "engine/kernel/pipe.h"

#include "engine/base/list.h"
#include "engine/core/node.h"
#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/byte_queue.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/disk.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    USUAL_CAPACITY = 64 << 10,
    CAPACITY_MAX = 1 << 20
};

struct pipe {
    struct byte_queue queue;
    size_t capacity;
    struct list ends;
    unsigned readers, writers;
    uint64_t readers_ever, writers_ever;
    uint64_t number;
    const char *label;
};

struct pipe_end {
    struct open_file open;
    struct pipe *pipe;
    struct list_link link;
    uint64_t writers_missed; /* those that had come and gone before it was opened */
};

static struct pipe *pipe_of(const struct open_file *file)
{
    return CONTAINER_OF(file, struct pipe_end, open)->pipe;
}

static void notify(const struct pipe *pipe, bool tells_readers, unsigned events)
{
    LIST_EACH (link, &pipe->ends) {
        struct open_file *file = &CONTAINER_OF(link, struct pipe_end, link)->open;
        if (tells_readers ? open_file_is_readable(file) : open_file_is_writable(file)) {
            open_file_notify(file, events);
        }
    }
}

static size_t room_in(const struct pipe *pipe)
{
    return pipe->capacity - byte_queue_size(&pipe->queue);
}

static long read_pipe(struct open_file *file, struct transfer *transfer)
{
    struct pipe *pipe = pipe_of(file);
    long result = 0;
    while (result == 0 && transfer->size > 0 && byte_queue_size(&pipe->queue) == 0 &&
           pipe->writers > 0) {
        result = open_file_await(file, POLLIN, BT_FOREVER);
    }
    const size_t size = result < 0 ? 0 : MIN(transfer->size, byte_queue_size(&pipe->queue));
    if (size == 0) {
        return result;
    }
    transfer_put(transfer, byte_queue_front(&pipe->queue), size);
    byte_queue_drop(&pipe->queue, size);
    if (room_in(pipe) >= PIPE_BUF) {
        notify(pipe, false, POLLOUT | POLLWRNORM);
    }
    return (long)size;
}

static long write_pipe(struct open_file *file, struct transfer *transfer)
{
    struct pipe *pipe = pipe_of(file);
    long result = 0;
    while (result == 0 && transfer->done < transfer->size) {
        const size_t left = transfer->size - transfer->done;
        if (pipe->readers == 0) {
            signal_raise(SIGPIPE);
            result = -EPIPE;
        } else if (room_in(pipe) < MIN(left, PIPE_BUF)) {
            /* A write of up to PIPE_BUF bytes goes in whole. */
            result = open_file_await(file, POLLOUT, BT_FOREVER);
        } else {
            byte_queue_fill(&pipe->queue, transfer, MIN(left, room_in(pipe)));
            notify(pipe, true, POLLIN | POLLRDNORM);
        }
    }
    return transfer->done > 0 ? (long)transfer->done : result;
}

static unsigned poll_pipe(struct open_file *file)
{
    const struct pipe *pipe = pipe_of(file);
    unsigned events = 0;
    if (open_file_is_readable(file)) {
        const bool had_writer =
            pipe->writers_ever > CONTAINER_OF(file, struct pipe_end, open)->writers_missed;
        events |= (byte_queue_size(&pipe->queue) > 0 ? POLLIN | POLLRDNORM : 0) |
                  (pipe->writers == 0 && had_writer ? POLLHUP : 0);
    }
    if (open_file_is_writable(file)) {
        events |= (room_in(pipe) >= PIPE_BUF ? POLLOUT | POLLWRNORM : 0) |
                  (pipe->readers == 0 ? POLLERR : 0);
    }
    return events;
}

static long resize(struct pipe *pipe, unsigned wanted)
{
    size_t capacity = PAGE_BYTES;
    while (capacity < wanted) {
        capacity *= 2;
    }
    if (capacity > CAPACITY_MAX || capacity < byte_queue_size(&pipe->queue)) {
        return capacity > CAPACITY_MAX ? -EPERM : -EBUSY;
    }
    pipe->capacity = capacity;
    notify(pipe, false, POLLOUT | POLLWRNORM);
    return (long)capacity;
}

static long control(struct open_file *file, unsigned request, long argument)
{
    if (request == FIONREAD) {
        *USER_OUT(int, argument) = (int)byte_queue_size(&pipe_of(file)->queue);
        return 0;
    }
    return request == F_GETPIPE_SZ   ? (long)pipe_of(file)->capacity
           : request == F_SETPIPE_SZ ? resize(pipe_of(file), (unsigned)argument)
                                     : -ENOTTY;
}

static void describe(struct open_file *file, struct stat *status)
{
    struct pipe *pipe = pipe_of(file);
    status->st_ino = pipe->number = pipe->number != 0 ? pipe->number : file->number;
    status->st_mode |= S_IFIFO;
}

static void close_end(struct open_file *file)
{
    struct pipe_end *end = CONTAINER_OF(file, struct pipe_end, open);
    struct pipe *pipe = end->pipe;
    list_remove(&pipe->ends, &end->link);
    if (open_file_is_readable(file) && --pipe->readers == 0) {
        notify(pipe, false, POLLERR);
    }
    if (open_file_is_writable(file) && --pipe->writers == 0) {
        notify(pipe, true, POLLHUP);
    }
    if (pipe->ends.count == 0) {
        byte_queue_free(&pipe->queue);
    }
    arena_release(end, sizeof *end);
}

static const struct open_file_ops ops = {.points = POINTS_ALWAYS,
                                         .read = read_pipe,
                                         .write = write_pipe,
                                         .poll = poll_pipe,
                                         .control = control,
                                         .describe = describe,
                                         .close = close_end};

static struct pipe *new_pipe(const char *label)
{
    const struct pipe model = {.capacity = USUAL_CAPACITY, .label = arena_string(label)};
    return arena_copy(&model, sizeof model);
}

static struct open_file *new_end(struct pipe *pipe, int flags)
{
    struct pipe_end *end = ARENA_NEW(struct pipe_end);
    *end = (struct pipe_end){{&ops, pipe->label, .flags = flags & (O_ACCMODE | O_NONBLOCK)},
                             pipe,
                             .writers_missed = pipe->writers_ever - pipe->writers};
    list_append(&pipe->ends, &end->link);
    pipe->readers += open_file_is_readable(&end->open);
    pipe->readers_ever += open_file_is_readable(&end->open);
    pipe->writers += open_file_is_writable(&end->open);
    pipe->writers_ever += open_file_is_writable(&end->open);
    return &end->open;
}

long pipe_open_named(struct inode *inode, int flags)
{
    call_end_boot();
    struct pipe *pipe = inode->object =
        inode->object != NULL ? inode->object : new_pipe(inode_label(inode));
    const bool reads = (flags & O_ACCMODE) != O_WRONLY;
    if (!reads && (flags & O_NONBLOCK) != 0 && pipe->readers == 0) {
        return -ENXIO;
    }
    struct open_file *file = call_current()->file = open_file_hold(new_end(pipe, flags));
    notify(pipe, !reads, reads ? POLLOUT : POLLIN);
    const uint64_t *others = reads ? &pipe->writers_ever : &pipe->readers_ever;
    const uint64_t gone = *others - (reads ? pipe->writers : pipe->readers);
    long result = 0;
    while (result == 0 && *others == gone && (flags & O_NONBLOCK) == 0) {
        result = open_file_await(file, reads ? POLLIN : POLLOUT, BT_FOREVER);
    }
    return result < 0 ? result : descriptors_add(file, 0, (flags & O_CLOEXEC) != 0);
}

SYSCALL(pipe2, "-x", CALL_ON_PATH)
{
    static unsigned made;
    const int flags = (int)arguments[1];
    if ((flags & ~(O_CLOEXEC | O_NONBLOCK)) != 0) {
        return -EINVAL;
    }
    int *numbers = user_writable(arguments[0], 2 * sizeof(int));
    descriptors_need_room(2);
    struct pipe *pipe = new_pipe(scratch_format("pipe %u", ++made));
    numbers[0] = (int)descriptors_add(new_end(pipe, flags | O_RDONLY), 0, (flags & O_CLOEXEC) != 0);
    numbers[1] = (int)descriptors_add(new_end(pipe, flags | O_WRONLY), 0, (flags & O_CLOEXEC) != 0);
    call_hush();
    EMIT_NOTE("make %s, from %d to %d", pipe->label, numbers[1], numbers[0]);
    return 0;
}

SYSCALL_AS(pipe, "", CALL_ON_PATH, sys_pipe2, arguments[0]);
