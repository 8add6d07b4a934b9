#include "engine/kernel/signal.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/node.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    FIRST_REAL_TIME = 32,

    CONTINUED_STATUS = 0xffff,
};

#define BIT(name) signal_bit(SIG##name)
#define HARMLESS (BIT(CHLD) | BIT(CONT) | BIT(URG) | BIT(WINCH))

static void (*on_send)(int number);
static void (*on_take)(struct process *process, siginfo_t *info);

void signal_on_send(void (*hear)(int number))
{
    on_send = hear;
}

void signal_on_take(void (*hear)(struct process *process, siginfo_t *info))
{
    on_take = hear;
}

const char *signal_text(int number)
{
    return sigabbrev_np(number) == NULL
               ? scratch_format("real-time signal %d", number)
               : scratch_format("SIG%s (%s)", sigabbrev_np(number), sigdescr_np(number));
}

/* libc sets the handlers of its own two signals once, for all the nodes that share it. */
static bool is_shared_by_nodes(const struct process *process, int number)
{
    return process->is_under_test && (number == FIRST_REAL_TIME || number == FIRST_REAL_TIME + 1);
}

struct signal_action signal_action_of(const struct process *process, int number)
{
    process = is_shared_by_nodes(process, number) ? node_of_test->process : process;
    return process->actions == NULL ? (struct signal_action){0} : process->actions[number];
}

bool signal_has_handler(const struct process *process, int number)
{
    return signal_action_of(process, number).handler > (uintptr_t)SIG_IGN;
}

bool signal_is_ignored(const struct process *process, int number)
{
    const uintptr_t handler = signal_action_of(process, number).handler;
    return handler == (uintptr_t)SIG_IGN ||
           (handler == (uintptr_t)SIG_DFL && (signal_bit(number) & HARMLESS) != 0);
}

static void remove_at(struct process *process, size_t place)
{
    struct pending_signal *items = process->pending.items;
    memmove(items + place, items + place + 1, (--process->pending.count - place) * sizeof *items);
}

static void discard(struct process *process, uint64_t set)
{
    for (size_t left = process->pending.count; left > 0; left--) {
        if ((signal_bit(process->pending.items[left - 1].info.si_signo) & set) != 0) {
            remove_at(process, left - 1);
        }
    }
}

void signal_withdraw(struct process *process, int timer)
{
    for (size_t left = process->pending.count; left > 0; left--) {
        const siginfo_t *info = &process->pending.items[left - 1].info;
        if (info->si_code == SI_TIMER && info->si_timerid == timer) {
            remove_at(process, left - 1);
        }
    }
}

void signal_set_action(struct process *process, int number, struct signal_action action)
{
    process = is_shared_by_nodes(process, number) ? node_of_test->process : process;
    if (process->actions == NULL) {
        process->actions = arena_allocate(NSIG * sizeof action);
    }
    process->actions[number] = action;
    if (signal_is_ignored(process, number)) {
        discard(process, signal_bit(number));
    }
}

static bool accepts(const struct thread *thread, int number)
{
    return (signal_bit(number) & (~thread->blocked | thread->awaited)) != 0;
}

static void alert(struct thread *thread)
{
    thread->seat.is_signal_due = thread->has_seat;
    thread_interrupt(thread);
}

static void alert_all(const struct process *process)
{
    LIST_EACH (link, &process->threads) {
        alert(CONTAINER_OF(link, struct thread, link));
    }
}

/* One that kills does so from this moment, so no other thread may go on. */
static void offer(struct thread *thread, int number)
{
    struct process *process = thread->process;
    const uint64_t others = HARMLESS | SIGNAL_STOPS | SIGNAL_FAULTS | thread->blocked;
    if (signal_action_of(process, number).handler == (uintptr_t)SIG_DFL &&
        (signal_bit(number) & (others | thread->awaited)) == 0 && !process->is_stopped &&
        process->fatal_signal == 0) {
        process->fatal_signal = number;
        alert_all(process);
    }
    alert(thread);
}

/* As in a bt_ call, where no handler can run. */
static bool is_out_of_reach(const struct thread *thread)
{
    return thread->task != NULL && thread->task->is_waiting && !thread->is_interruptible;
}

/* Linux prefers the first thread. If that cannot take the signal, whichever runs first does. */
static void find_taker(struct process *process, struct pending_signal *pending)
{
    const int number = pending->info.si_signo;
    pending->target = NULL;
    LIST_EACH (link, &process->threads) {
        struct thread *thread = CONTAINER_OF(link, struct thread, link);
        if (accepts(thread, number)) {
            offer(thread, number);
            if (thread->id == process->id && thread->has_seat && !is_out_of_reach(thread)) {
                pending->target = thread;
                return;
            }
        }
    }
}

static void resume(struct process *process)
{
    if (process->is_stopped) {
        process->is_stopped = false;
        task_wake_all(&process->stop_waiters);
        process_report(process, CONTINUED_STATUS);
    }
}

void signal_stop(struct process *process, int number)
{
    process->is_stopped = true;
    alert_all(process);
    process_report(process, W_STOPCODE(number));
}

bool signal_queue_is_full(const struct process *process, int number)
{
    return number >= FIRST_REAL_TIME &&
           process->pending.count >= process->limits[RLIMIT_SIGPENDING].rlim_cur;
}

/* A real-time signal is queued each time, and so is a timer's. */
static bool is_redundant(const struct process *process, const struct thread *thread,
                         const siginfo_t *info)
{
    if (info->si_signo >= FIRST_REAL_TIME || info->si_code == SI_TIMER) {
        return info->si_code != SI_TIMER && signal_queue_is_full(process, info->si_signo) &&
               process->pending.count > 0;
    }
    ARRAY_EACH (pending, &process->pending) {
        if (pending->info.si_signo == info->si_signo &&
            (thread == NULL ? pending->is_for_process
                            : !pending->is_for_process && pending->target == thread)) {
            return true;
        }
    }
    return false;
}

void signal_send(struct process *process, struct thread *thread, const siginfo_t *info)
{
    const int number = info->si_signo;
    if (process->has_ended) {
        return;
    }
    if (number == SIGCONT || (signal_bit(number) & SIGNAL_STOPS) != 0) {
        discard(process, number == SIGCONT ? SIGNAL_STOPS : BIT(CONT));
    }
    if (number == SIGCONT || number == SIGKILL) {
        resume(process);
    }
    const struct thread *first = thread != NULL || process->threads.first == NULL
                                     ? thread
                                     : CONTAINER_OF(process->threads.first, struct thread, link);
    const bool is_blocked = first != NULL && (first->blocked & signal_bit(number)) != 0;
    if ((signal_is_ignored(process, number) && !is_blocked) ||
        is_redundant(process, thread, info)) {
        return;
    }
    array_push(&process->pending, (struct pending_signal){*info, thread, thread == NULL});
    if (thread == NULL) {
        find_taker(process, &array_last(&process->pending));
    } else if (accepts(thread, number)) {
        offer(thread, number);
    }
    if (on_send != NULL) {
        on_send(number);
    }
}

void signal_raise(int number)
{
    struct thread *thread = thread_current();
    siginfo_t info = {.si_signo = number, .si_code = SI_USER};
    info.si_pid = thread->process->id;
    info.si_uid = NODE_USER_ID;
    signal_send(thread->process, thread, &info);
}

bool signal_tell_parent(const struct process *child)
{
    const struct signal_action action = signal_action_of(child->parent, SIGCHLD);
    const int number = child->has_ended ? child->exit_signal : SIGCHLD;
    const bool is_ignored_on_purpose = number == SIGCHLD && action.handler == (uintptr_t)SIG_IGN;
    if (number != 0 && !is_ignored_on_purpose &&
        (child->has_ended || (action.flags & SA_NOCLDSTOP) == 0)) {
        siginfo_t info = signal_describe_child(child);
        info.si_signo = number;
        signal_send(child->parent, NULL, &info);
    }
    return !is_ignored_on_purpose && (number != SIGCHLD || (action.flags & SA_NOCLDWAIT) == 0);
}

siginfo_t signal_describe_child(const struct process *child)
{
    const int status = child->status;
    siginfo_t info = {.si_signo = SIGCHLD,
                      .si_code = WIFCONTINUED(status) ? CLD_CONTINUED
                                 : WIFSTOPPED(status) ? CLD_STOPPED
                                 : WIFEXITED(status)  ? CLD_EXITED
                                                      : CLD_KILLED};
    info.si_pid = child->id;
    info.si_uid = NODE_USER_ID;
    info.si_status = WIFCONTINUED(status)  ? SIGCONT
                     : WIFSIGNALED(status) ? WTERMSIG(status)
                                           : WEXITSTATUS(status);
    return info;
}

static bool is_for(const struct pending_signal *pending, const struct thread *thread)
{
    return pending->target == thread || pending->target == NULL;
}

uint64_t signal_pending_set(const struct thread *thread)
{
    uint64_t set = 0;
    ARRAY_EACH (pending, &thread->process->pending) {
        set |= is_for(pending, thread) ? signal_bit(pending->info.si_signo) : 0;
    }
    return set;
}

/* The thread's own come first. Of either kind, those that a fault could raise do, and then the
 * lowest number. */
static int rank_of(const struct pending_signal *pending)
{
    const int number = pending->info.si_signo;
    const bool is_fault = (signal_bit(number) & SIGNAL_FAULTS & ~BIT(ABRT)) != 0;
    return (2 * pending->is_for_process + !is_fault) * NSIG + number;
}
bool signal_take(struct thread *thread, uint64_t set, siginfo_t *info)
{
    struct process *process = thread->process;
    const struct pending_signal *best = NULL;
    ARRAY_EACH (pending, &process->pending) {
        if (is_for(pending, thread) && (signal_bit(pending->info.si_signo) & set) != 0 &&
            (best == NULL || rank_of(pending) < rank_of(best))) {
            best = pending;
        }
    }
    if (best != NULL) {
        *info = best->info;
        remove_at(process, (size_t)(best - process->pending.items));
        if (on_take != NULL) {
            on_take(process, info);
        }
    }
    return best != NULL;
}

void signal_set_mask(struct thread *thread, uint64_t mask)
{
    thread->blocked = mask & ~(BIT(KILL) | BIT(STOP));
    ARRAY_EACH (pending, &thread->process->pending) {
        if (pending->is_for_process && pending->target == thread &&
            !accepts(thread, pending->info.si_signo)) {
            find_taker(thread->process, pending);
        }
    }
}

uint64_t signal_read_set(long set, long size)
{
    if (size != sizeof(uint64_t)) {
        call_fail(-EINVAL);
    }
    return *USER_IN(uint64_t, set) & ~(BIT(KILL) | BIT(STOP));
}

void signal_mask_for_call(long mask, long size)
{
    if (mask == 0) {
        return;
    }
    const uint64_t wanted = signal_read_set(mask, size);
    struct thread *thread = thread_current();
    thread->mask_to_restore = thread->blocked;
    thread->restores_mask = true;
    signal_set_mask(thread, wanted);
}

void signal_forget_thread(struct thread *thread)
{
    struct process *process = thread->process;
    for (size_t left = process->pending.count; left > 0; left--) {
        struct pending_signal *pending = &process->pending.items[left - 1];
        if (pending->target == thread && pending->is_for_process) {
            find_taker(process, pending);
        } else if (pending->target == thread) {
            remove_at(process, left - 1);
        }
    }
}

void signal_forget_handlers(struct process *process)
{
    for (int number = 1; process->actions != NULL && number < NSIG; number++) {
        const bool is_kept = process->actions[number].handler == (uintptr_t)SIG_IGN;
        process->actions[number] =
            (struct signal_action){.handler = is_kept ? (uintptr_t)SIG_IGN : 0};
    }
}
