/* The system calls that wait for a child. */
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/process.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/models/disk/caller.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/wait.h>

#define KINDS_OF_CHILD (__WALL | __WCLONE | __WNOTHREAD)

struct query {
    idtype_t type;
    pid_t id;
    unsigned options;
};

static bool is_meant(const struct process *child, struct query query)
{
    const bool is_clone = child->exit_signal != SIGCHLD;
    return (query.type == P_ALL || (query.type == P_PID ? child->id : child->group) == query.id) &&
           ((query.options & __WALL) != 0 || is_clone == ((query.options & __WCLONE) != 0)) &&
           (!child->has_ended || (query.options & WEXITED) != 0);
}

static bool has_wanted_news(const struct process *child, unsigned options)
{
    const unsigned kind = child->has_ended ? WEXITED : child->is_stopped ? WSTOPPED : WCONTINUED;
    return child->has_news && (options & kind) != 0;
}

/* Returns 0 with `found` set, or with it NULL for WNOHANG. The oldest comes first, as on Linux. */
static long await_child(struct query query, struct process **found)
{
    struct process *self = process_current();
    for (long result = 0;;) {
        const struct process *awaited = NULL;
        size_t count = 0;
        PROCESSES_EACH(child)
        {
            if (child->parent == self && is_meant(child, query)) {
                awaited = child;
                count++;
                *found = *found == NULL && has_wanted_news(child, query.options) ? child : *found;
            }
        }
        if (count == 0 || *found != NULL || (query.options & WNOHANG) != 0 || result < 0) {
            return count == 0 ? -ECHILD : *found != NULL ? 0 : result;
        }
        result = call_wait(&(struct wait){"waits for ",
                                          count == 1 ? thread_name(awaited->leader) : "a child",
                                          " to end", &self->child_waiters, BT_FOREVER, 0});
    }
}

static void take_news(struct process *child, long usage)
{
    child->has_news = false;
    if (child->has_ended) {
        process_reap(child);
    }
    thread_note_progress();
    if (usage != 0) {
        *USER_OUT(struct rusage, usage) = (struct rusage){0};
    }
}

SYSCALL(wait4, "d-x", CALL_POINT)
{
    const pid_t id = (pid_t)arguments[0];
    const unsigned options = (unsigned)arguments[2];
    if ((options & ~(WNOHANG | WUNTRACED | WCONTINUED | KINDS_OF_CHILD)) != 0 || id == INT_MIN) {
        return id == INT_MIN ? -ESRCH : -EINVAL;
    }
    const idtype_t type = id > 0 ? P_PID : id == -1 ? P_ALL : P_PGID;
    struct process *child = NULL;
    const long result = await_child(
        (struct query){type, id == 0 ? process_current()->group : abs(id), options | WEXITED},
        &child);
    if (child == NULL) {
        return result;
    }
    take_news(child, arguments[3]);
    if (arguments[1] != 0) {
        *USER_OUT(int, arguments[1]) = child->status;
    }
    return child->id;
}

SYSCALL(waitid, "dd-x", CALL_POINT)
{
    enum {
        KINDS_OF_NEWS = WEXITED | WSTOPPED | WCONTINUED
    };
    struct query query = {(idtype_t)arguments[0], (pid_t)arguments[1], (unsigned)arguments[3]};
    if ((unsigned)query.type > P_PGID || (query.options & KINDS_OF_NEWS) == 0 ||
        (query.options & ~(KINDS_OF_NEWS | WNOHANG | WNOWAIT | KINDS_OF_CHILD)) != 0 ||
        (query.type != P_ALL && query.id < (query.type == P_PID ? 1 : 0))) {
        return -EINVAL;
    }
    query.id = query.id == 0 ? process_current()->group : query.id;
    struct process *child = NULL;
    const long result = await_child(query, &child);
    if (child != NULL && (query.options & WNOWAIT) == 0) {
        take_news(child, arguments[4]);
    }
    if (result == 0 && arguments[2] != 0) {
        *USER_OUT(siginfo_t, arguments[2]) =
            child != NULL ? signal_describe_child(child) : (siginfo_t){0};
    }
    return result;
}
