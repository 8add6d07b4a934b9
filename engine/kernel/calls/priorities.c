/* The system calls that ask for a processor, a policy or a priority, as an ordinary user may.
 *
 * A real-time policy is denied. It would promise an order of threads, which the search ignores. */
#include "engine/base/list.h"
#include "engine/core/node.h"
#include "engine/kernel/call.h"
#include "engine/kernel/process.h"
#include "engine/kernel/settings.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>

enum {
    NICE_LEAST = -20,
    NICE_MOST = 19,
    REAL_TIME_PRIORITY_MOST = 99,
    IO_CLASS_SHIFT = 13,
    IO_CLASS_REAL_TIME = 1,
    IO_CLASS_IDLE = 3,
};

/* sched_setattr's, in its first version. */
struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

static struct settings *need_settings(long id)
{
    if ((pid_t)id < 0) {
        call_fail(-EINVAL);
    }
    return &settings_need_thread(id)->settings;
}

SYSCALL(sched_getaffinity, "", CALL_QUERY)
{
    const unsigned size = (unsigned)arguments[1];
    if (size == 0 || size % sizeof(long) != 0) {
        return -EINVAL;
    }
    const unsigned long set = settings_processors(&settings_need_thread(arguments[0])->settings);
    memcpy(user_writable(arguments[2], sizeof set), &set, sizeof set);
    return sizeof set;
}

SYSCALL(sched_setaffinity, "", CALL_PRIVATE)
{
    const unsigned set = (unsigned)arguments[1] == 0 ? 0 : *USER_IN(unsigned char, arguments[2]);
    struct settings *settings = &settings_need_thread(arguments[0])->settings;
    if (settings_processors(&(struct settings){.barred_processors = ~set}) == 0) {
        return -EINVAL;
    }
    settings->barred_processors = ~set;
    return 0;
}

SYSCALL(getcpu, "", CALL_QUERY)
{
    if (arguments[0] != 0) {
        *USER_OUT(unsigned, arguments[0]) = settings_processor(&thread_current()->settings);
    }
    if (arguments[1] != 0) {
        *USER_OUT(unsigned, arguments[1]) = 0;
    }
    return 0;
}

static bool is_real_time(int policy)
{
    return policy == SCHED_FIFO || policy == SCHED_RR;
}

static long bound_priority(long policy, int real_time_bound)
{
    const int kind = (int)policy;
    return is_real_time(kind) ? real_time_bound
           : kind == SCHED_OTHER || kind == SCHED_BATCH || kind == SCHED_IDLE ||
                   kind == SCHED_DEADLINE
               ? 0
               : -EINVAL;
}

SYSCALL_GIVES(sched_get_priority_min, "", CALL_QUERY, bound_priority(arguments[0], 1));
SYSCALL_GIVES(sched_get_priority_max, "", CALL_QUERY,
              bound_priority(arguments[0], REAL_TIME_PRIORITY_MOST));

/* `flagged` is a policy, with or without SCHED_RESET_ON_FORK. */
static long set_policy(struct settings *settings, int flagged, int priority)
{
    const int policy = flagged & ~SCHED_RESET_ON_FORK;
    const long least = bound_priority(policy, 1);
    if (least < 0 || policy == SCHED_DEADLINE || priority < least ||
        priority > bound_priority(policy, REAL_TIME_PRIORITY_MOST)) {
        return -EINVAL;
    }
    if (is_real_time(policy) || (settings->policy == SCHED_IDLE && policy != SCHED_IDLE) ||
        (settings->resets_on_fork && policy == flagged)) {
        return -EPERM;
    }
    settings->policy = policy;
    settings->resets_on_fork = policy != flagged;
    return 0;
}

static int flagged_policy(const struct settings *settings)
{
    return settings->policy | (settings->resets_on_fork ? SCHED_RESET_ON_FORK : 0);
}

SYSCALL(sched_setscheduler, "dd", CALL_BOOTS)
{
    if (arguments[2] == 0) {
        return -EINVAL;
    }
    const int priority = *USER_IN(int, arguments[2]);
    return set_policy(need_settings(arguments[0]), (int)arguments[1], priority);
}

SYSCALL_GIVES(sched_getscheduler, "", CALL_QUERY, flagged_policy(need_settings(arguments[0])));
SYSCALL_AS(sched_setparam, "d", CALL_BOOTS, sys_sched_setscheduler, arguments[0],
           flagged_policy(need_settings(arguments[0])), arguments[1]);

SYSCALL(sched_getparam, "", CALL_QUERY)
{
    if (arguments[1] == 0) {
        return -EINVAL;
    }
    need_settings(arguments[0]);
    *USER_OUT(int, arguments[1]) = 0;
    return 0;
}

SYSCALL(sched_rr_get_interval, "", CALL_QUERY)
{
    need_settings(arguments[0]);
    *USER_OUT(struct timespec, arguments[1]) = (struct timespec){0, BT_MS(4)};
    return 0;
}

static int clamp_nice(int nice)
{
    return MAX(NICE_LEAST, MIN(nice, NICE_MOST));
}

SYSCALL(sched_setattr, "d", CALL_BOOTS)
{
    if (arguments[1] == 0 || (unsigned)arguments[2] != 0) {
        return -EINVAL;
    }
    const struct attributes *wanted = USER_IN(struct attributes, arguments[1]);
    struct settings *settings = need_settings(arguments[0]);
    if (wanted->size != 0 && wanted->size < sizeof *wanted) {
        return -E2BIG;
    }
    if (wanted->flags > 1) {
        return -EINVAL;
    }
    const int policy = (int)wanted->policy | (wanted->flags != 0 ? SCHED_RESET_ON_FORK : 0);
    const long result = clamp_nice(wanted->nice) < settings->nice || policy == SCHED_DEADLINE
                            ? -EPERM
                            : set_policy(settings, policy, (int)wanted->priority);
    settings->nice = result == 0 ? clamp_nice(wanted->nice) : settings->nice;
    return result;
}

SYSCALL(sched_getattr, "", CALL_QUERY)
{
    const unsigned size = (unsigned)arguments[2];
    if (arguments[1] == 0 || size < sizeof(struct attributes) || size > PAGE_BYTES ||
        (unsigned)arguments[3] != 0) {
        return -EINVAL;
    }
    const struct settings *settings = need_settings(arguments[0]);
    *USER_OUT(struct attributes, arguments[1]) =
        (struct attributes){sizeof(struct attributes), (uint32_t)settings->policy,
                            settings->resets_on_fork, .nice = settings->nice};
    return 0;
}

/* Applies `act` to each thread that PRIO_PROCESS, PRIO_PGRP or PRIO_USER selects. Returns the first
 * error, or else the greatest result. */
static long act_on_each(int kind, pid_t id, long (*act)(struct settings *, int), int value)
{
    const struct process *self = process_current();
    if (kind != PRIO_PGRP && kind != PRIO_USER) {
        return kind == PRIO_PROCESS ? act(&settings_need_thread(id)->settings, value) : -EINVAL;
    }
    long most = -ESRCH;
    long error = 0;
    PROCESSES_EACH(process)
    {
        const bool is_meant = kind == PRIO_USER ? id == 0 || id == NODE_USER_ID
                                                : process->group == (id == 0 ? self->group : id);
        LIST_EACH (link, &process->threads) {
            if (is_meant && process->node == self->node) {
                const long result = act(&CONTAINER_OF(link, struct thread, link)->settings, value);
                error = error == 0 && result < 0 ? result : error;
                most = MAX(most, result);
            }
        }
    }
    return error < 0 ? error : most;
}

static long get_nice(struct settings *settings, int unused)
{
    (void)unused;
    /* libc turns it back. It is so that no answer looks like an error. */
    return NICE_MOST + 1 - settings->nice;
}

static long set_nice(struct settings *settings, int nice)
{
    if (nice < settings->nice) {
        return -EACCES;
    }
    settings->nice = nice;
    return 0;
}

SYSCALL_GIVES(getpriority, "", CALL_QUERY,
              act_on_each((int)arguments[0], (pid_t)arguments[1], get_nice, 0));
SYSCALL_GIVES(setpriority, "ddd", CALL_BOOTS,
              act_on_each((int)arguments[0], (pid_t)arguments[1], set_nice,
                          clamp_nice((int)arguments[2])));

static long get_io_priority(struct settings *settings, int unused)
{
    (void)unused;
    return settings->io_priority;
}

static long set_io_priority(struct settings *settings, int priority)
{
    const int class = priority >> IO_CLASS_SHIFT;
    if (class < 0 || class > IO_CLASS_IDLE || class == IO_CLASS_REAL_TIME) {
        return class == IO_CLASS_REAL_TIME ? -EPERM : -EINVAL;
    }
    settings->io_priority = priority;
    return 0;
}

/* These number the same three kinds from 1. */
SYSCALL_GIVES(ioprio_get, "", CALL_QUERY,
              act_on_each((int)((unsigned)arguments[0] - 1), (pid_t)arguments[1], get_io_priority,
                          0));
SYSCALL_GIVES(ioprio_set, "ddx", CALL_BOOTS,
              act_on_each((int)((unsigned)arguments[0] - 1), (pid_t)arguments[1], set_io_priority,
                          (int)arguments[2]));
