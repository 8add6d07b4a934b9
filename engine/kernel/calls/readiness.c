#include "engine/kernel/calls/readiness.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/core/clock.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/thread.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>

void readiness_add(struct awaited_files *files, const struct open_file *file)
{
    if (files->count < READINESS_SHOWN) {
        files->labels[files->count] = open_file_label(file);
    }
    files->count++;
}

long readiness_wait(const struct awaited_files *files, struct list *queue, bt_time deadline)
{
    SCOPED(text_free) struct text subject = {0};
    for (size_t at = 0; at < MIN(files->count, READINESS_SHOWN); at++) {
        text_append(&subject, at == 0 ? "" : at + 1 == files->count ? " or " : ", ");
        text_append(&subject, files->labels[at]);
    }
    if (files->count > READINESS_SHOWN) {
        text_append(&subject, " or one of ");
        text_append_number(&subject, files->count - READINESS_SHOWN);
        text_append(&subject, " more");
    }
    const enum wake wake = thread_wait(
        &(struct wait){"waits for ", text_string(&subject), " to be ready", queue, deadline, 0});
    return wake == WAKE_INTERRUPTED ? -CALL_INTERRUPTED : 0;
}

bt_time readiness_deadline(long milliseconds)
{
    return (int)milliseconds < 0 ? BT_FOREVER
                                 : clock_after(preempt_stretch(BT_MS((bt_time)(int)milliseconds)));
}

void readiness_describe(size_t place, int number, const struct open_file *file, unsigned events,
                        struct text *out)
{
    static const struct {
        unsigned bits;
        const char *word;
    } words[] = {{POLLIN | POLLRDNORM, "IN"},
                 {POLLOUT | POLLWRNORM, "OUT"},
                 {POLLPRI, "PRI"},
                 {POLLRDHUP, "RDHUP"},
                 {POLLHUP, "HUP"},
                 {POLLERR, "ERR"},
                 {POLLNVAL, "NVAL"},
                 {EPOLLET, "ET"},
                 {EPOLLONESHOT, "ONESHOT"},
                 {EPOLLEXCLUSIVE, "EXCLUSIVE"}};
    if (place >= READINESS_SHOWN) {
        text_append(out, place == READINESS_SHOWN ? ", ..." : "");
        return;
    }
    text_format(out, "%s%d", place == 0 ? "" : ", ", number);
    if (file != NULL) {
        text_format(out, " <%s>", open_file_label(file));
    }
    const char *separator = " ";
    for (size_t at = 0; at < ARRAY_LENGTH(words); at++) {
        if ((events & words[at].bits) != 0) {
            text_format(out, "%s%s", separator, words[at].word);
            separator = "|";
        }
    }
}

long readiness_finish(long result, bool has_waited, const char *asked, const char *ready)
{
    run_note((uint64_t)result);
    if (call_hush() && emit_is_on()) {
        if (result < 0) {
            EMIT_NOTE("%s is interrupted", asked);
        } else {
            EMIT_NOTE("%s = %ld%s%s", asked, result, result > 0 ? ": " : "", ready);
        }
    }
    if (result == 0 && !has_waited) {
        bt_yield_at(run.site);
    }
    return result;
}

void readiness_check_new(int flags, int others)
{
    if ((flags & ~(O_CLOEXEC | O_NONBLOCK | others)) != 0) {
        call_fail(-EINVAL);
    }
    descriptors_need_room(1);
}

long readiness_open(struct open_file *file, const struct open_file_ops *ops, const char *kind,
                    int flags)
{
    static struct map made; /* counts, by kind */
    const uint64_t number = map_get(&made, (uintptr_t)ops).number + 1;
    map_put(&made, (uintptr_t)ops, MAP_NUMBER(number));
    *file = (struct open_file){ops, arena_string(scratch_format("%s %" PRIu64, kind, number)),
                               .flags = O_RDWR | (flags & O_NONBLOCK)};
    return descriptors_add(file, 0, (flags & O_CLOEXEC) != 0);
}
