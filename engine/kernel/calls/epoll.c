/* epoll, built as Linux builds it. An *interest* joins the ready list when its file tells of an
 * event. A wait takes interests from the front, asks each file whether that still holds, and puts
 * those that are level-triggered at the back again.
 *
 * So the list is in the order of events, which for pipes and the like only the schedule can change.
 * What comes over a network may be late, and which descriptor overtakes it is a decision. */
#include "engine/base/list.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/decide.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/readiness.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/arena.h"
#include "engine/protocol/option.h"
#include "engine/protocol/words.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    DEPTH_MAX = 4,
    /* Of a decision. A fuzz reaches any order of a short list, and a full search stays small. */
    OPTIONS_MAX = 4,
    ALWAYS_WANTED = EPOLLERR | EPOLLHUP
};

#define MODES ((unsigned)(EPOLLET | EPOLLONESHOT | EPOLLEXCLUSIVE | EPOLLWAKEUP))

struct epoll {
    struct open_file open;
    struct list interests, ready;
    struct list waiters; /* tasks */
};

struct interest {
    struct watcher watcher;
    struct epoll *epoll;
    struct list_link link, ready_link;
    int number;
    unsigned events;
    epoll_data_t data;
    bool is_listed;
    bool may_be_late;  /* it is listed for an event from the network that no wait has reported */
    bool was_answered; /* exclusive: this or an earlier one has woken a task for the latest event */
};

static const struct open_file_ops ops;

static struct epoll *epoll_of(struct open_file *file)
{
    return file->ops == &ops ? CONTAINER_OF(file, struct epoll, open) : NULL;
}

static struct interest *listed_at(const struct list_link *link)
{
    return CONTAINER_OF(link, struct interest, ready_link);
}

static unsigned events_of(const struct interest *interest)
{
    return open_file_poll(interest->watcher.file) & interest->events;
}

static void unlist(struct interest *interest)
{
    if (interest->is_listed) {
        interest->is_listed = interest->may_be_late = false;
        list_remove(&interest->epoll->ready, &interest->ready_link);
    }
}

static void enlist(struct interest *interest)
{
    if (!interest->is_listed) {
        interest->is_listed = true;
        list_append(&interest->epoll->ready, &interest->ready_link);
    }
}

/* Linux wakes one task. To wake all comes to the same, with the schedule deciding which. */
static void announce(struct interest *interest)
{
    enlist(interest);
    task_wake_all(&interest->epoll->waiters);
    open_file_notify(&interest->epoll->open, POLLIN | POLLRDNORM);
}

/* It must be off its file's list. */
static void forget(struct interest *interest)
{
    unlist(interest);
    list_remove(&interest->epoll->interests, &interest->link);
    memory_resize(interest, sizeof *interest, 0);
}

static void hear(struct watcher *watcher, unsigned events);

/* NULL for a watcher of another kind. */
static struct interest *interest_at(const struct list_link *link)
{
    const struct watcher *watcher = CONTAINER_OF(link, struct watcher, link);
    return watcher->hear == hear ? CONTAINER_OF(watcher, struct interest, watcher) : NULL;
}

static bool has_another_answered(const struct interest *interest)
{
    for (const struct list_link *link = interest->watcher.link.previous; link != NULL;
         link = link->previous) {
        if (interest_at(link) != NULL) {
            return interest_at(link)->was_answered;
        }
    }
    return false;
}

static void hear(struct watcher *watcher, unsigned events)
{
    struct interest *interest = CONTAINER_OF(watcher, struct interest, watcher);
    if (events == 0) {
        forget(interest);
        return;
    }
    const bool is_exclusive =
        (interest->events & EPOLLEXCLUSIVE) != 0 && (events & ALWAYS_WANTED) == 0;
    interest->was_answered = is_exclusive && has_another_answered(interest);
    if ((events & interest->events) != 0 && !interest->was_answered) {
        interest->was_answered = is_exclusive && interest->epoll->waiters.count > 0;
        interest->may_be_late |= !interest->is_listed && watcher->file->may_lag;
        announce(interest);
    }
}

static void remove_interest(struct interest *interest)
{
    list_remove(&interest->watcher.file->watchers, &interest->watcher.link);
    forget(interest);
}

/* Drops from the front those that are no longer ready. Returns whether any is left. */
static bool has_ready(struct epoll *epoll)
{
    while (epoll->ready.first != NULL && events_of(listed_at(epoll->ready.first)) == 0) {
        unlist(listed_at(epoll->ready.first));
    }
    return epoll->ready.first != NULL;
}

static unsigned poll_epoll(struct open_file *file)
{
    return has_ready(epoll_of(file)) ? POLLIN | POLLRDNORM : 0;
}

static void close_epoll(struct open_file *file)
{
    struct epoll *epoll = epoll_of(file);
    while (epoll->interests.first != NULL) {
        remove_interest(CONTAINER_OF(epoll->interests.first, struct interest, link));
    }
    arena_release(epoll, sizeof *epoll);
}

static const struct open_file_ops ops = {
    .points = POINTS_ALWAYS, .poll = poll_epoll, .close = close_epoll};

SYSCALL(epoll_create1, "x", CALL_ON_PATH)
{
    if (((int)arguments[0] & O_NONBLOCK) != 0) {
        return -EINVAL;
    }
    readiness_check_new((int)arguments[0], 0);
    return readiness_open(&ARENA_NEW(struct epoll)->open, &ops, "epoll", (int)arguments[0]);
}

SYSCALL_GIVES(epoll_create, "d", CALL_ON_PATH,
              (int)arguments[0] <= 0 ? -EINVAL : sys_epoll_create1((const long[]){0}));

/* The longest chain of epolls from this file down, or more than DEPTH_MAX if one reaches `top`. */
static int depth_below(struct open_file *file, const struct epoll *top)
{
    const struct epoll *epoll = epoll_of(file);
    if (epoll == NULL || epoll == top) {
        return epoll == NULL ? 0 : DEPTH_MAX + 1;
    }
    int depth = 0;
    LIST_EACH (link, &epoll->interests) {
        const int below = depth_below(CONTAINER_OF(link, struct interest, link)->watcher.file, top);
        depth = MAX(depth, below);
    }
    return depth + 1;
}

static int depth_above(const struct epoll *epoll)
{
    int depth = 0;
    LIST_EACH (link, &epoll->open.watchers) {
        const int above = interest_at(link) == NULL ? 0 : 1 + depth_above(interest_at(link)->epoll);
        depth = MAX(depth, above);
    }
    return depth;
}

static struct interest *find(const struct epoll *epoll, const struct open_file *file, int number)
{
    LIST_EACH (link, &file->watchers) {
        struct interest *interest = interest_at(link);
        if (interest != NULL && interest->epoll == epoll && interest->number == number) {
            return interest;
        }
    }
    return NULL;
}

static void set(struct interest *interest, struct epoll_event wanted)
{
    interest->events = wanted.events | ALWAYS_WANTED;
    interest->data = wanted.data;
    if (events_of(interest) != 0 && !interest->is_listed) {
        announce(interest);
    }
}

static void add(struct epoll *epoll, struct open_file *file, int number, struct epoll_event wanted)
{
    struct interest *interest =
        MEMORY_NEW(struct interest, {.file = file, .hear = hear}, epoll, .number = number);
    list_append(&epoll->interests, &interest->link);
    /* As in a wait queue of Linux, the exclusive ones hear last, and the oldest of them first. */
    list_insert(&file->watchers, &interest->watcher.link,
                (wanted.events & EPOLLEXCLUSIVE) != 0 ? NULL : file->watchers.first);
    set(interest, wanted);
}

static long change(struct epoll *epoll, int operation, struct open_file *file, int number,
                   struct epoll_event wanted)
{
    const unsigned with_exclusive =
        (EPOLLIN | EPOLLOUT | ALWAYS_WANTED | MODES) & ~(unsigned)EPOLLONESHOT;
    if ((wanted.events & EPOLLEXCLUSIVE) != 0 &&
        (operation != EPOLL_CTL_ADD || epoll_of(file) != NULL ||
         (wanted.events & ~with_exclusive) != 0)) {
        return -EINVAL;
    }
    struct interest *interest = find(epoll, file, number);
    if (operation == EPOLL_CTL_ADD) {
        if (epoll_of(file) != NULL && depth_below(file, epoll) + depth_above(epoll) > DEPTH_MAX) {
            return -ELOOP;
        }
        if (interest == NULL) {
            add(epoll, file, number, wanted);
        }
        return interest == NULL ? 0 : -EEXIST;
    }
    if (operation != EPOLL_CTL_DEL && operation != EPOLL_CTL_MOD) {
        return -EINVAL;
    }
    if (interest == NULL) {
        return -ENOENT;
    }
    if (operation == EPOLL_CTL_DEL) {
        remove_interest(interest);
    } else if ((interest->events & EPOLLEXCLUSIVE) != 0) {
        return -EINVAL;
    } else {
        set(interest, wanted);
    }
    return 0;
}

SYSCALL(epoll_ctl, "fdf", CALL_POINT)
{
    const int operation = (int)arguments[1];
    const struct epoll_event wanted = operation == EPOLL_CTL_DEL
                                          ? (struct epoll_event){0}
                                          : *USER_IN(struct epoll_event, arguments[3]);
    struct open_file *own = descriptors_need(arguments[0]);
    struct open_file *file = descriptors_need(arguments[2]);
    if (file->ops->poll == NULL) {
        return -EPERM;
    }
    if (own == file || epoll_of(own) == NULL) {
        return -EINVAL;
    }
    const long result = change(epoll_of(own), operation, file, (int)arguments[2], wanted);
    if (result == 0 && call_hush() && emit_is_on()) {
        SCOPED(text_free) struct text text = {0};
        readiness_describe(0, (int)arguments[2], file, wanted.events, &text);
        EMIT_NOTE("epoll_ctl(%d <%s>, %s, %s) = 0", (int)arguments[0], own->label,
                  operation == EPOLL_CTL_ADD   ? "ADD"
                  : operation == EPOLL_CTL_MOD ? "MOD"
                                               : "DEL",
                  text.bytes);
    }
    return result;
}

static enum option_verb describe_first(const struct point *point, uint64_t option,
                                       struct text *operand)
{
    const struct interest *const *candidates = point->context;
    text_format(operand, "descriptor %d", candidates[option]->number);
    return OPTION_NEXT;
}

/* The first must be ready. Any that has only late ones before it may come first in its place. */
static void decide_first(struct epoll *epoll)
{
    struct interest *candidates[OPTIONS_MAX];
    size_t count = 0;
    for (const struct list_link *link = epoll->ready.first; link != NULL && count < OPTIONS_MAX;
         link = link->next) {
        if (count > 0 && !candidates[count - 1]->may_be_late) {
            break;
        }
        if (count == 0 || events_of(listed_at(link)) != 0) {
            candidates[count++] = listed_at(link);
        }
    }
    if (count > 1) {
        struct name *name = name_around("", run.actor, " polls");
        struct interest *first = candidates[decide(&(struct point){.kind = DECISION_ORDER,
                                                                   .option_count = count,
                                                                   .name = name,
                                                                   .site = run.site,
                                                                   .occurrence = ++name->decisions,
                                                                   .describe = describe_first,
                                                                   .context = candidates})];
        list_remove(&epoll->ready, &first->ready_link);
        list_insert(&epoll->ready, &first->ready_link, epoll->ready.first);
    }
}

/* Reports up to `most` to the guest, and returns how many. */
static long collect(struct epoll *epoll, long answers, long most, struct text *shown)
{
    long count = 0;
    decide_first(epoll);
    for (size_t left = epoll->ready.count; left > 0 && count < most; left--) {
        struct interest *interest = listed_at(epoll->ready.first);
        const unsigned events = events_of(interest);
        const long place = answers + count * (long)sizeof(struct epoll_event);
        if (count > 0 && user_measure(place, sizeof(struct epoll_event), PROT_WRITE) <
                             sizeof(struct epoll_event)) {
            break;
        }
        struct epoll_event *answer = USER_OUT(struct epoll_event, place);
        unlist(interest);
        if (events == 0) {
            continue;
        }
        *answer = (struct epoll_event){events, interest->data};
        run_note((uint64_t)interest->number << 32 | events);
        if (emit_is_on()) {
            readiness_describe((size_t)count, interest->number, interest->watcher.file, events,
                               shown);
        }
        count++;
        if ((interest->events & EPOLLONESHOT) != 0) {
            interest->events &= MODES;
        } else if ((interest->events & EPOLLET) == 0) {
            enlist(interest);
        }
    }
    return count;
}

static long wait_for_any(struct epoll *epoll, bt_time deadline)
{
    struct awaited_files files = {0};
    for (const struct list_link *link = epoll->interests.first;
         link != NULL && files.count < READINESS_SHOWN; link = link->next) {
        readiness_add(&files, CONTAINER_OF(link, struct interest, link)->watcher.file);
    }
    files.count = epoll->interests.count;
    if (files.count == 0) {
        readiness_add(&files, &epoll->open);
    }
    return readiness_wait(&files, &epoll->waiters, deadline);
}

static long wait_until(const long *arguments, bt_time deadline)
{
    struct open_file *file = descriptors_need(arguments[0]);
    struct epoll *epoll = epoll_of(file);
    const int most = (int)arguments[2];
    if (epoll == NULL || most <= 0 || (size_t)most > INT_MAX / sizeof(struct epoll_event)) {
        return -EINVAL;
    }
    signal_mask_for_call(arguments[4], arguments[5]);
    bool has_waited = false;
    long result = 0;
    while (!has_ready(epoll) && result == 0 && deadline > run.now) {
        result = wait_for_any(epoll, deadline);
        has_waited = true;
    }
    SCOPED(text_free) struct text shown = {0};
    result = epoll->ready.count > 0 ? collect(epoll, arguments[1], most, &shown) : result;
    return readiness_finish(
        result, has_waited,
        emit_is_on() ? scratch_format("epoll_wait(%d <%s>)", (int)arguments[0], file->label) : "",
        text_string(&shown));
}

SYSCALL_GIVES(epoll_pwait, "f", CALL_POINT,
              wait_until(arguments, readiness_deadline(arguments[3])));
SYSCALL_GIVES(epoll_pwait2, "f", CALL_POINT,
              wait_until(arguments, clocks_deadline_after(arguments[3])));
SYSCALL_AS(epoll_wait, "f", CALL_POINT, sys_epoll_pwait, arguments[0], arguments[1], arguments[2],
           arguments[3]);
