#include "engine/kernel/open_file.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "engine/base/memory.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/thread.h"
#include "engine/models/disk/disk.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>

struct task_watcher {
    struct watcher watcher;
    bt_task *task;
    unsigned events;
};

void open_file_release(struct open_file *file)
{
    INVARIANT(file->holds > 0);
    if (--file->holds > 0) {
        return;
    }
    while (file->watchers.first != NULL) {
        struct watcher *watcher = CONTAINER_OF(file->watchers.first, struct watcher, link);
        list_remove(&file->watchers, &watcher->link);
        watcher->hear(watcher, 0);
    }
    if (file->ops->close != NULL) {
        file->ops->close(file);
    }
}

const char *open_file_label(const struct open_file *file)
{
    return file->label != NULL ? file->label : inode_label(disk_file_of(file)->inode);
}

bool open_file_is_readable(const struct open_file *file)
{
    return (file->flags & (O_ACCMODE | O_PATH)) == O_RDONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

bool open_file_is_writable(const struct open_file *file)
{
    return (file->flags & O_ACCMODE) == O_WRONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

unsigned open_file_poll(struct open_file *file)
{
    return file->ops->poll != NULL ? file->ops->poll(file)
                                   : POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM;
}

void open_file_describe(struct open_file *file, struct stat *status)
{
    enum {
        ANONYMOUS_DEVICE = 14
    };
    static uint64_t numbered;
    if (file->number == 0 && run.phase != PHASE_OBSERVER) {
        file->number = ++numbered;
    }
    const struct timespec start = {NODE_EPOCH_SECONDS, 0};
    *status = (struct stat){.st_dev = ANONYMOUS_DEVICE,
                            .st_ino = file->number,
                            .st_nlink = 1,
                            .st_mode = S_IRUSR | S_IWUSR,
                            .st_uid = NODE_USER_ID,
                            .st_gid = NODE_USER_ID,
                            .st_blksize = PAGE_BYTES,
                            .st_atim = start,
                            .st_mtim = start,
                            .st_ctim = start};
    if (file->ops->describe != NULL) {
        file->ops->describe(file, status);
    }
}

void open_file_notify(struct open_file *file, unsigned events)
{
    LIST_EACH (link, &file->watchers) {
        struct watcher *watcher = CONTAINER_OF(link, struct watcher, link);
        watcher->hear(watcher, events);
    }
}

static void wake_task(struct watcher *watcher, unsigned events)
{
    const struct task_watcher *own = CONTAINER_OF(watcher, struct task_watcher, watcher);
    if ((events & (own->events | POLLERR | POLLHUP)) != 0 && own->task->is_waiting) {
        task_wake(own->task);
    }
}

void open_file_watch(struct open_file *file, unsigned events)
{
    thread_need_task();
    struct task_watcher *own =
        MEMORY_NEW(struct task_watcher, {.file = open_file_hold(file), .hear = wake_task},
                   task_current(), events);
    list_append(&file->watchers, &own->watcher.link);
    struct call *call = call_current();
    array_push(&call->watchers, &own->watcher);
}

void open_file_stop_watching(struct call *call)
{
    while (call->watchers.count > 0) {
        struct watcher *watcher = call->watchers.items[--call->watchers.count];
        list_remove(&watcher->file->watchers, &watcher->link);
        open_file_release(watcher->file);
        memory_resize(watcher, sizeof(struct task_watcher), 0);
    }
}

long open_file_await(struct open_file *file, unsigned events, bt_time deadline)
{
    if ((file->flags & O_NONBLOCK) != 0 || deadline <= run.now) {
        return -EAGAIN;
    }
    open_file_watch(file, events);
    const enum wake wake = thread_wait(
        &(struct wait){(events & POLLIN) != 0 ? "waits to read from " : "waits to write to ",
                       open_file_label(file), "", NULL, deadline, 0});
    open_file_stop_watching(call_current());
    return wake != WAKE_INTERRUPTED ? 0
           : deadline == BT_FOREVER ? -CALL_RESTART
                                    : -CALL_INTERRUPTED;
}
