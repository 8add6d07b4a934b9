#include "engine/kernel/signal.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/platform/arena.h"
#include "engine/platform/frame.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

enum {
    FIRST_REAL_TIME = 32,
    QUEUED_MAX = 1 << 16,
    /* Missing from libc's headers. */
    DISARMS_ITSELF = (int)(1U << 31),
    CONTINUED_STATUS = 0xffff,
};

#define BIT(name) signal_bit(SIG##name)
#define STOPS (BIT(STOP) | BIT(TSTP) | BIT(TTIN) | BIT(TTOU))
#define HARMLESS (BIT(CHLD) | BIT(CONT) | BIT(URG) | BIT(WINCH))
#define FAULTS (BIT(SEGV) | BIT(BUS) | BIT(FPE) | BIT(ILL) | BIT(TRAP) | BIT(ABRT) | BIT(SYS))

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

struct signal_action signal_action_of(const struct process *process, int number)
{
    return process->actions == NULL ? (struct signal_action){0} : process->actions[number];
}

static bool has_handler(const struct process *process, int number)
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

/* Linux prefers the first thread. If that blocks the signal, whichever other runs first takes it.
 */
static void find_taker(struct process *process, struct pending_signal *pending)
{
    const int number = pending->info.si_signo;
    pending->target = NULL;
    LIST_EACH (link, &process->threads) {
        struct thread *thread = CONTAINER_OF(link, struct thread, link);
        if (accepts(thread, number)) {
            alert(thread);
            if (thread->id == process->id && thread->has_seat) {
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

void signal_send(struct process *process, struct thread *thread, const siginfo_t *info)
{
    const int number = info->si_signo;
    if (process->has_ended) {
        return;
    }
    discard(process, number == SIGCONT ? STOPS : (signal_bit(number) & STOPS) != 0 ? BIT(CONT) : 0);
    if (number == SIGCONT || number == SIGKILL) {
        resume(process);
    }
    const struct thread *first = thread != NULL || process->threads.first == NULL
                                     ? thread
                                     : CONTAINER_OF(process->threads.first, struct thread, link);
    const bool is_blocked = first != NULL && (first->blocked & signal_bit(number)) != 0;
    if ((signal_is_ignored(process, number) && !is_blocked) ||
        process->pending.count == QUEUED_MAX) {
        return;
    }
    ARRAY_EACH (pending, &process->pending) {
        if (number < FIRST_REAL_TIME && info->si_code != SI_TIMER &&
            pending->info.si_signo == number &&
            (thread == NULL ? pending->is_for_process
                            : !pending->is_for_process && pending->target == thread)) {
            return;
        }
    }
    array_push(&process->pending, (struct pending_signal){*info, thread, thread == NULL});
    if (thread == NULL) {
        find_taker(process, &array_last(&process->pending));
    } else if (accepts(thread, number)) {
        alert(thread);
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

/* The thread's own come first, and then the lowest number. */
bool signal_take(struct thread *thread, uint64_t set, siginfo_t *info)
{
    struct process *process = thread->process;
    const struct pending_signal *best = NULL;
    ARRAY_EACH (pending, &process->pending) {
        if (is_for(pending, thread) && (signal_bit(pending->info.si_signo) & set) != 0 &&
            (best == NULL || pending->is_for_process * NSIG + pending->info.si_signo <
                                 best->is_for_process * NSIG + best->info.si_signo)) {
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

/* A handler needs the thread's own stack. Code that runs on the engine's leaves it for later. */
static uint64_t deliverable(const struct thread *thread, const struct frame *frame)
{
    uint64_t set = signal_pending_set(thread) & ~thread->blocked;
    const bool can_handle =
        thread->has_seat && (frame == NULL || frame->stack != NULL) && run.phase >= PHASE_ATOMIC;
    for (int number = 1; set != 0 && !can_handle && number < NSIG; number++) {
        set &= has_handler(thread->process, number) ? ~signal_bit(number) : UINT64_MAX;
    }
    return set;
}

bool signal_needs_look(const struct thread *thread)
{
    return thread->process->pending.count > 0 || thread->process->is_stopped ||
           thread->restores_mask || thread->seat.is_signal_due;
}

bool signal_is_due(const struct thread *thread)
{
    return thread->process->is_stopped ||
           (thread->process->pending.count > 0 &&
            deliverable(thread, thread->call == NULL ? NULL : thread->call->frame) != 0);
}

static _Noreturn void die(struct process *process, int number, const char *cause)
{
    if (process->is_under_test) {
        run_crash("%s", cause);
    }
    EMIT_NOTE("die of %s", cause);
    /* An assertion that has failed has said more. */
    if ((signal_bit(number) & FAULTS) != 0 && !process->has_failed) {
        process_note_failure(scratch_format("crashed: %s", cause));
    }
    process_end(process, number);
    __builtin_unreachable();
}

static void stop(struct process *process, int number)
{
    EMIT_NOTE("stop at %s", signal_text(number));
    process->is_stopped = true;
    LIST_EACH (link, &process->threads) {
        alert(CONTAINER_OF(link, struct thread, link));
    }
    process_report(process, W_STOPCODE(number));
}

bool signal_is_on_alternate_stack(const struct thread *thread, uintptr_t stack_pointer)
{
    const stack_t *stack = &thread->alternate_stack;
    return stack_pointer - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

static void call_handler(struct thread *thread, struct frame *frame, const siginfo_t *info)
{
    const int number = info->si_signo;
    const struct signal_action action = signal_action_of(thread->process, number);
    const uintptr_t stack_pointer = (uintptr_t)frame->registers[REG_RSP];
    stack_t *alternate = &thread->alternate_stack;
    const bool moves = (action.flags & SA_ONSTACK) != 0 && alternate->ss_size > 0 &&
                       !signal_is_on_alternate_stack(thread, stack_pointer);
    const uintptr_t top = moves ? (uintptr_t)alternate->ss_sp + alternate->ss_size
                                : stack_pointer - FRAME_RED_ZONE_BYTES;
    if (user_measure((long)(top - frame_handler_bytes()), frame_handler_bytes(), PROT_WRITE) <
        frame_handler_bytes()) {
        die(thread->process, SIGSEGV,
            scratch_format("its stack has no room for the handler of %s", signal_text(number)));
    }
    EMIT_NOTE("handle %s", signal_text(number));
    run_note((uint64_t)number);
    frame_call_handler(
        frame, top,
        &(struct handler_call){action.handler, action.restorer, *info,
                               thread->restores_mask ? thread->mask_to_restore : thread->blocked,
                               *alternate});
    if ((alternate->ss_flags & DISARMS_ITSELF) != 0) {
        *alternate = (stack_t){.ss_flags = SS_DISABLE};
    }
    thread->restores_mask = false;
    /* The handler's own calls are no part of the one that it interrupts. */
    thread->intent.site = SITE_NONE;
    signal_set_mask(thread, thread->blocked | action.mask |
                                ((action.flags & SA_NODEFER) != 0 ? 0 : signal_bit(number)));
    if ((action.flags & SA_RESETHAND) != 0) {
        thread->process->actions[number].handler = (uintptr_t)SIG_DFL;
    }
}

static void settle_call(struct frame *frame, long number, bool has_handler_run, bool restarts)
{
    const long result = -frame->registers[REG_RAX];
    if (number < 0 || result < CALL_RESTART || result > CALL_INTERRUPTED) {
        return;
    }
    if (!has_handler_run || result == CALL_REPEAT || (result == CALL_RESTART && restarts)) {
        frame_restart_call(frame, number);
    } else {
        frame->registers[REG_RAX] = -EINTR;
    }
}

void signal_deliver(struct thread *thread, struct frame *frame, long number)
{
    struct process *process = thread->process;
    const long result = -frame->registers[REG_RAX];
    /* A call that has a result of its own is not ended by what only its mask lets through. */
    if (thread->restores_mask && (result < CALL_RESTART || result > CALL_INTERRUPTED)) {
        thread->restores_mask = false;
        signal_set_mask(thread, thread->mask_to_restore);
    }
    for (siginfo_t info; thread->drain == NULL;) {
        if (process->is_stopped && run.phase == PHASE_TASK) {
            task_wait(&(struct wait){"is stopped", "", "", &process->stop_waiters, BT_FOREVER, 0});
        } else if (!signal_take(thread, deliverable(thread, frame), &info)) {
            break;
        } else if (has_handler(process, info.si_signo)) {
            settle_call(frame, number, true,
                        (signal_action_of(process, info.si_signo).flags & SA_RESTART) != 0);
            number = -1;
            call_handler(thread, frame, &info);
        } else if (signal_is_ignored(process, info.si_signo)) {
            continue;
        } else if ((signal_bit(info.si_signo) & STOPS) != 0) {
            stop(process, info.si_signo);
        } else {
            die(process, info.si_signo, signal_text(info.si_signo));
        }
    }
    settle_call(frame, number, false, false);
    thread->seat.is_signal_due = false;
    if (thread->restores_mask) {
        thread->restores_mask = false;
        signal_set_mask(thread, thread->mask_to_restore);
    }
}

const char *signal_describe_fault(const siginfo_t *info)
{
    /* Where a mapping lies depends on the sizes of the libraries, so only small addresses are
     * shown. */
    const bool is_shown = info->si_signo == SIGSEGV && info->si_code > 0 &&
                          info->si_code != SI_KERNEL && (uintptr_t)info->si_addr < PAGE_BYTES;
    return is_shown ? scratch_format("%s at address 0x%" PRIxPTR, signal_text(SIGSEGV),
                                     (uintptr_t)info->si_addr)
                    : signal_text(info->si_signo);
}

static const char *describe_fault(const struct frame *frame, const siginfo_t *info)
{
    enum {
        GUARD_BYTES = 1 << 20
    };
    const uintptr_t address = (uintptr_t)info->si_addr;
    const uintptr_t bottom = (uintptr_t)seat_current->stack_bottom;
    const size_t size = (uintptr_t)seat_current->stack_top - bottom;

    /* glibc counts a thread's guard page as part of its stack. */
    if (info->si_signo == SIGSEGV && address < bottom + 16 * PAGE_BYTES &&
        address - (uintptr_t)frame->registers[REG_RSP] + PAGE_BYTES < GUARD_BYTES) {
        return size + GUARD_BYTES / 16 < limits.of[LIMIT_STACK_BYTES] ||
                       size > limits.of[LIMIT_STACK_BYTES] + GUARD_BYTES / 16
                   ? scratch_format("stack overflow: it used all of the %zu KiB that it asked for",
                                    size >> 10)
                   : signal_describe_overflow();
    }
    return signal_describe_fault(info);
}

const char *signal_describe_overflow(void)
{
    return scratch_format("stack overflow: it used all %" PRIu64
                          " bytes; if that is not endless recursion, "
                          "raise it with --limit stack_bytes=N",
                          limits.of[LIMIT_STACK_BYTES]);
}

void signal_deliver_fault(struct frame *frame, const siginfo_t *info)
{
    struct thread *thread = thread_current();
    if (has_handler(thread->process, info->si_signo) &&
        (thread->blocked & signal_bit(info->si_signo)) == 0 && thread->has_seat &&
        frame->stack != NULL) {
        call_handler(thread, frame, info);
        return;
    }
    const char *cause = describe_fault(frame, info);
    machine_prepare_to_unwind_wild_call(info, frame->registers);
    die(thread->process, info->si_signo, cause);
}

void signal_forget_handlers(struct process *process)
{
    for (int number = 1; process->actions != NULL && number < NSIG; number++) {
        const bool is_kept = process->actions[number].handler == (uintptr_t)SIG_IGN;
        process->actions[number] =
            (struct signal_action){.handler = is_kept ? (uintptr_t)SIG_IGN : 0};
    }
}
