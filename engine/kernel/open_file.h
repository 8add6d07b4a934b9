/* What a descriptor leads to: a file of the disk, a device, the end of a pipe, a socket. Each kind
 * embeds a `struct open_file`, and has one table of operations. */
#pragma once

#include "engine/base/list.h"
#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stdint.h>

struct transfer;

/* Whether a call on it is a scheduling point. */
enum open_file_points {
    POINTS_NEVER,
    POINTS_IN_THREADS,
    POINTS_ALWAYS
};

struct open_file;
struct stat;

/* Those that return a long answer as the kernel does, and may block. Any may be NULL. */
struct open_file_ops {
    enum open_file_points points;
    bool is_hushed;   /* a trace needs no note of the calls on it */
    bool is_seekable; /* so that pread and pwrite reach `read` and `write` */

    /* The access mode has been checked. */
    long (*read)(struct open_file *file, struct transfer *transfer);
    long (*write)(struct open_file *file, struct transfer *transfer);
    /* Which of POLLIN and its kin hold now. Without it, the file is always ready. */
    unsigned (*poll)(struct open_file *file);
    /* ioctl, apart from the requests that every descriptor has. */
    long (*control)(struct open_file *file, unsigned request, long argument);
    /* Changes what fstat would say of an anonymous file. */
    void (*describe)(struct open_file *file, struct stat *status);
    /* Its last hold has gone. This may come in any process's tick or between ticks, so it touches
     * no guest's memory and makes no decision. */
    void (*close)(struct open_file *file);
};

struct open_file {
    const struct open_file_ops *ops;
    const char
        *label; /* for people: "pipe 2". It lasts for the run. NULL for a file of the disk. */
    int flags;  /* as F_GETFL gives them */
    /* Its events come over a network, so epoll may hear of another file's later ones first. */
    bool may_lag;
    unsigned holds;
    uint64_t number; /* its inode's, once that has been asked for */
    struct list watchers;
    /* As F_SETOWN_EX and F_SETSIG have set them. */
    int owner;
    unsigned char owner_type, owner_signal;
};

/* Hears when a file may have become ready. */
struct watcher {
    struct list_link link;
    struct open_file *file;
    /* With 0, the file is being closed, and has taken the watcher off its list. Otherwise it must
     * not take any watcher off that list. */
    void (*hear)(struct watcher *watcher, unsigned events);
};

static inline struct open_file *open_file_hold(struct open_file *file)
{
    file->holds++;
    return file;
}

void open_file_release(struct open_file *file);

const char *open_file_label(const struct open_file *file);
bool open_file_is_readable(const struct open_file *file);
bool open_file_is_writable(const struct open_file *file);
unsigned open_file_poll(struct open_file *file);
void open_file_describe(struct open_file *file, struct stat *status);

/* Tells its watchers that these have just come about, or come about again. It makes no decision. */
void open_file_notify(struct open_file *file, unsigned events);

/* For the call being served, whose next wait is to end when any of these events comes about, or an
 * error or a hang-up does. The call holds the file until open_file_stop_watching, or its end. */
void open_file_watch(struct open_file *file, unsigned events);
struct call;
void open_file_stop_watching(struct call *call);

/* Waits until that may be so, for POLLIN or POLLOUT. Returns 0 for the caller to look again; or
 * -EAGAIN if the file does not block or the deadline has come, or -CALL_RESTART for a signal. */
long open_file_await(struct open_file *file, unsigned events, bt_time deadline);
