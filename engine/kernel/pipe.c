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
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    USUAL_PAGES = 16,
    PAGES_MAX = 256
};

/* Linux counts what a pipe holds in pages, which need not be full. That decides when a write
 * blocks, and keeps one of up to PIPE_BUF bytes whole. */
struct pipe {
    struct byte_queue queue;
    uint16_t fills[PAGES_MAX]; /* a ring: how many bytes have been written to each page */
    unsigned first_page, pages, capacity;
    size_t taken;        /* from the first page */
    struct inode *inode; /* NULL unless it has a name */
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

static bool is_full(const struct pipe *pipe)
{
    return pipe->pages >= pipe->capacity;
}

static uint16_t *last_fill(struct pipe *pipe)
{
    return &pipe->fills[(pipe->first_page + pipe->pages - 1) % PAGES_MAX];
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
    const bool was_full = is_full(pipe);
    for (pipe->taken += size; pipe->pages > 0 && pipe->taken >= pipe->fills[pipe->first_page];) {
        pipe->taken -= pipe->fills[pipe->first_page];
        pipe->first_page = (pipe->first_page + 1) % PAGES_MAX;
        pipe->pages--;
    }
    if (was_full && !is_full(pipe)) {
        notify(pipe, false, POLLOUT | POLLWRNORM);
    }
    return (long)size;
}

static long write_pipe(struct open_file *file, struct transfer *transfer)
{
    struct pipe *pipe = pipe_of(file);
    const size_t odd = transfer->size % PAGE_BYTES;
    if (pipe->readers > 0 && pipe->pages > 0 && *last_fill(pipe) + odd <= PAGE_BYTES) {
        byte_queue_fill(&pipe->queue, transfer, odd);
        *last_fill(pipe) = (uint16_t)(*last_fill(pipe) + odd);
    }
    long result = 0;
    for (bool is_done = transfer->size == 0; result == 0 && !is_done;) {
        if (pipe->readers == 0) {
            signal_raise(SIGPIPE);
            result = -EPIPE;
            break;
        }
        while (transfer->done < transfer->size && !is_full(pipe)) {
            /* The bytes come first, since their memory may have gone while the call waited. */
            const size_t size = MIN(transfer->size - transfer->done, PAGE_BYTES);
            byte_queue_fill(&pipe->queue, transfer, size);
            pipe->pages++;
            *last_fill(pipe) = (uint16_t)size;
        }
        /* Even a write that finds no room is an edge for epoll. */
        notify(pipe, true, POLLIN | POLLRDNORM);
        is_done = transfer->done == transfer->size;
        result = is_done ? 0 : open_file_await(file, POLLOUT, BT_FOREVER);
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
        events |= (is_full(pipe) ? 0 : POLLOUT | POLLWRNORM) | (pipe->readers == 0 ? POLLERR : 0);
    }
    return events;
}

static long resize(struct pipe *pipe, unsigned wanted)
{
    unsigned capacity = 1;
    while ((size_t)capacity * PAGE_BYTES < wanted) {
        capacity *= 2;
    }
    if (capacity > PAGES_MAX || capacity < pipe->pages) {
        return wanted > 1U << 31 ? -EINVAL : capacity > PAGES_MAX ? -EPERM : -EBUSY;
    }
    pipe->capacity = capacity;
    /* Linux tells every writer to look again, whatever it waits for. */
    notify(pipe, false, POLLOUT | POLLERR);
    return (long)capacity * PAGE_BYTES;
}

static long control(struct open_file *file, unsigned request, long argument)
{
    if (request == FIONREAD) {
        *USER_OUT(int, argument) = (int)byte_queue_size(&pipe_of(file)->queue);
        return 0;
    }
    return request == F_GETPIPE_SZ   ? (long)pipe_of(file)->capacity * PAGE_BYTES
           : request == F_SETPIPE_SZ ? resize(pipe_of(file), (unsigned)argument)
                                     : -ENOTTY;
}

static void describe(struct open_file *file, struct stat *status)
{
    struct pipe *pipe = pipe_of(file);
    if (pipe->inode != NULL) {
        inode_describe(pipe->inode, status);
        return;
    }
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
        if (pipe->inode != NULL) {
            pipe->inode->object = NULL;
        }
        arena_release(pipe, sizeof *pipe);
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

static struct pipe *new_pipe(const char *label, struct inode *inode)
{
    const struct pipe model = {
        .capacity = USUAL_PAGES, .inode = inode, .label = arena_string(label)};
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
        inode->object != NULL ? inode->object : new_pipe(inode_label(inode), inode);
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
    struct pipe *pipe = new_pipe(scratch_format("pipe %u", ++made), NULL);
    numbers[0] = (int)descriptors_add(new_end(pipe, flags | O_RDONLY), 0, (flags & O_CLOEXEC) != 0);
    numbers[1] = (int)descriptors_add(new_end(pipe, flags | O_WRONLY), 0, (flags & O_CLOEXEC) != 0);
    call_hush();
    EMIT_NOTE("make %s, from %d to %d", pipe->label, numbers[1], numbers[0]);
    return 0;
}

SYSCALL_AS(pipe, "", CALL_ON_PATH, sys_pipe2, arguments[0]);
