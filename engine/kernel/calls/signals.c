/* The system calls that send, block and wait for signals. */
#include "engine/base/array.h"
#include "engine/core/happens_before.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/timers.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/delivery.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/platform/frame.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <ucontext.h>

enum {
    SIGNAL_FLAGS = CALL_PRIVATE | CALL_STAYS,
    SMALLEST_STACK_BYTES = 2048
};

SYSCALL(rt_sigaction, "S", SIGNAL_FLAGS)
{
    const int number = (int)arguments[0];
    const struct signal_action *wanted = USER_IN_OR_NULL(struct signal_action, arguments[1]);
    struct signal_action *old = USER_OUT_OR_NULL(struct signal_action, arguments[2]);
    if (arguments[3] != sizeof(uint64_t) || number < 1 || number >= NSIG ||
        (wanted != NULL && (number == SIGKILL || number == SIGSTOP))) {
        return -EINVAL;
    }
    const struct signal_action before = signal_action_of(process_current(), number);
    if (wanted != NULL) {
        const bool was_ignored = signal_is_ignored(process_current(), number);
        struct signal_action action = *wanted;
        action.mask = signal_read_set((long)&wanted->mask, arguments[3]);
        signal_set_action(process_current(), number, action);
        if (was_ignored && !signal_is_ignored(process_current(), number)) {
            timers_resume(process_current(), number);
        }
    }
    if (old != NULL) {
        *old = before;
    }
    return 0;
}

SYSCALL(rt_sigprocmask, "d", SIGNAL_FLAGS | CALL_OBSERVES)
{
    struct thread *thread = thread_current();
    const int how = (int)arguments[0];
    const uint64_t before = thread->blocked;
    if (arguments[3] != sizeof before) {
        return -EINVAL;
    }
    uint64_t *old = USER_OUT_OR_NULL(uint64_t, arguments[2]);
    if (arguments[1] != 0) {
        const uint64_t given = signal_read_set(arguments[1], arguments[3]);
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
            return -EINVAL;
        }
        signal_set_mask(thread, how == SIG_BLOCK     ? before | given
                                : how == SIG_UNBLOCK ? before & ~given
                                                     : given);
    }
    if (old != NULL) {
        *old = before;
    }
    return 0;
}

SYSCALL(rt_sigpending, "", CALL_POINT | CALL_QUIET | CALL_STAYS)
{
    const struct thread *thread = thread_current();
    const uint64_t set = signal_pending_set(thread) & thread->blocked;
    const size_t size = (size_t)arguments[1];
    if (size > sizeof set) {
        return -EINVAL;
    }
    memcpy(user_writable(arguments[0], size), &set, size);
    return 0;
}

static long set_alternate_stack(struct thread *thread, stack_t wanted, uintptr_t stack_pointer)
{
    const int mode = wanted.ss_flags & INT_MAX;
    if (signal_is_on_alternate_stack(thread, stack_pointer)) {
        return -EPERM;
    }
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK) {
        return -EINVAL;
    }
    if (mode != SS_DISABLE && wanted.ss_size < SMALLEST_STACK_BYTES) {
        return -ENOMEM;
    }
    wanted.ss_flags &= ~SS_ONSTACK;
    thread->alternate_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : wanted;
    return 0;
}

SYSCALL(sigaltstack, "", SIGNAL_FLAGS)
{
    struct thread *thread = thread_current();
    const uintptr_t stack_pointer = (uintptr_t)thread->call->frame->registers[REG_RSP];
    stack_t *old = USER_OUT_OR_NULL(stack_t, arguments[1]);
    stack_t before = thread->alternate_stack;
    before.ss_flags |= signal_is_on_alternate_stack(thread, stack_pointer) ? SS_ONSTACK : 0;
    const long result =
        arguments[0] == 0
            ? 0
            : set_alternate_stack(thread, *USER_IN(stack_t, arguments[0]), stack_pointer);
    if (result == 0 && old != NULL) {
        *old = before;
    }
    return result;
}

/* A handler may have overwritten the context that it is to return to. */
static bool is_sound(const ucontext_t *context)
{
    enum {
        VECTORS_ALIGNMENT = 64,
        VECTORS_BYTES = sizeof *context->uc_mcontext.fpregs + VECTORS_ALIGNMENT
    };
    if (user_measure((long)context, FRAME_CONTEXT_BYTES, PROT_READ) < FRAME_CONTEXT_BYTES) {
        return false;
    }
    const long vectors = (long)context->uc_mcontext.fpregs;
    return vectors == 0 || (vectors % VECTORS_ALIGNMENT == 0 &&
                            user_measure(vectors, VECTORS_BYTES, PROT_READ) == VECTORS_BYTES);
}

SYSCALL(rt_sigreturn, "", SIGNAL_FLAGS)
{
    struct thread *thread = thread_current();
    struct frame *frame = thread->call->frame;
    const ucontext_t *context = (const ucontext_t *)frame->registers[REG_RSP];
    if (!is_sound(context)) {
        signal_deliver_fault(frame, &(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL});
        return frame->registers[REG_RAX];
    }
    thread->handler_depth -= thread->handler_depth > 0;
    happens_before_fence_unseen();
    signal_set_mask(thread, frame_return_from_handler(frame, context));
    set_alternate_stack(thread, context->uc_stack, (uintptr_t)frame->registers[REG_RSP]);
    return frame->registers[REG_RAX];
}

SYSCALL(pause, "", CALL_POINT)
{
    while (thread_wait(&(struct wait){"waits for a signal", "", "", NULL, BT_FOREVER, 0}) !=
           WAKE_INTERRUPTED) {
    }
    return -CALL_INTERRUPTED;
}

SYSCALL(rt_sigsuspend, "", CALL_POINT)
{
    signal_read_set(arguments[0], arguments[1]);
    signal_mask_for_call(arguments[0], arguments[1]);
    return sys_pause(arguments);
}

SYSCALL(rt_sigtimedwait, "", CALL_POINT)
{
    struct thread *thread = thread_current();
    const uint64_t set = signal_read_set(arguments[0], arguments[3]);

    const bt_time deadline = clocks_deadline_after(arguments[2]);
    siginfo_t info;
    enum wake wake = WAKE_SIGNALLED;
    while (!signal_take(thread, set, &info)) {
        if (wake == WAKE_SIGNALLED && deadline <= run.now) {
            /* It may be in a loop that waits for another task or for the clock. */
            bt_yield_at(run.site);
        }
        if (wake == WAKE_INTERRUPTED || deadline <= run.now) {
            return wake == WAKE_INTERRUPTED ? -CALL_INTERRUPTED : -EAGAIN;
        }
        thread->awaited = set;
        wake = thread_wait(&(struct wait){"waits for a signal", "", "", NULL, deadline, 0});
        thread->awaited = 0;
    }
    if (arguments[1] != 0) {
        *USER_OUT(siginfo_t, arguments[1]) = info;
    }
    return info.si_signo;
}

static siginfo_t from_caller(long number, int code)
{
    if ((int)number < 0 || (int)number >= NSIG) {
        call_fail(-EINVAL);
    }
    siginfo_t info = {.si_signo = (int)number, .si_code = code};
    info.si_pid = process_current()->id;
    info.si_uid = NODE_USER_ID;
    return info;
}

static long send(struct process *process, struct thread *thread, const siginfo_t *info)
{
    if (info->si_code != SI_USER && signal_queue_is_full(process, info->si_signo)) {
        return -EAGAIN;
    }
    /* Nothing that it is waiting for may keep it alive. */
    if (info->si_signo == SIGKILL && process != process_current() && !process->is_under_test &&
        !process->has_ended) {
        process_end(process, SIGKILL);
    } else if (info->si_signo != 0) {
        signal_send(process, thread, info);
    }
    return 0;
}

/* A thread's id stands for its process. Init and the first process's parent are out of reach. */
static long send_to_process(pid_t id, const siginfo_t *info)
{
    struct process *process = process_find(id);
    const struct thread *thread = process == NULL ? process_find_thread(id) : NULL;
    process = thread != NULL ? thread->process : process;
    return process != NULL                                    ? send(process, NULL, info)
           : id == NODE_PROCESS_ID - 1 && info->si_signo == 0 ? 0
           : id == NODE_PROCESS_ID - 1 || id == 1             ? -EPERM
                                                              : -ESRCH;
}

/* `id` is as kill takes it. The end of one may take others off the list, so they are found first.
 */
static long send_to_group(pid_t id, const siginfo_t *info)
{
    const struct process *self = process_current();
    ARRAY(struct process *) meant = {0};
    PROCESSES_EACH(process)
    {
        if (process->node == self->node &&
            (id == -1 ? process != self : process->group == (id == 0 ? self->group : -(long)id))) {
            array_push(&meant, process);
        }
    }
    ARRAY_EACH (process, &meant) {
        send(*process, NULL, info);
    }
    const long result = meant.count == 0 ? -ESRCH : 0;
    array_free(&meant);
    return result;
}

SYSCALL(kill, "dS", CALL_POINT)
{
    const siginfo_t info = from_caller(arguments[1], SI_USER);
    const pid_t id = (pid_t)arguments[0];
    return id > 0 ? send_to_process(id, &info) : send_to_group(id, &info);
}

/* `process` is 0 for any. */
static long send_to_thread(pid_t process, pid_t id, const siginfo_t *info)
{
    if (id <= 0) {
        return -EINVAL;
    }
    /* abort() must work wherever the program is. To another thread it is a point like any other. */
    const bool is_own = id == thread_current()->id;
    if (!is_own && !call_offer_turn()) {
        return -CALL_REPEAT;
    }
    struct thread *thread = process_find_thread(id);
    if (thread == NULL || (process != 0 && thread->process->id != process)) {
        /* The first thread is there until its process has been waited for. */
        return (process == 0 || process == id) && process_find(id) != NULL ? 0 : -ESRCH;
    }
    const long result = send(thread->process, thread, info);
    if (!is_own) {
        preempt();
    }
    return result;
}

SYSCALL(tgkill, "ddS", CALL_OBSERVES)
{
    const siginfo_t info = from_caller(arguments[2], SI_TKILL);
    return (pid_t)arguments[0] <= 0
               ? -EINVAL
               : send_to_thread((pid_t)arguments[0], (pid_t)arguments[1], &info);
}

SYSCALL(tkill, "dS", CALL_OBSERVES)
{
    const siginfo_t info = from_caller(arguments[1], SI_TKILL);
    return send_to_thread(0, (pid_t)arguments[0], &info);
}

/* Only to itself may a thread pass for the kernel or for kill. */
static siginfo_t read_info(long receiver, long number, long given)
{
    siginfo_t info = *USER_IN(siginfo_t, given);
    if ((info.si_code >= 0 || info.si_code == SI_TKILL) &&
        (pid_t)receiver != thread_current()->id) {
        call_fail(-EPERM);
    }
    info.si_signo = from_caller(number, 0).si_signo;
    return info;
}

SYSCALL(rt_sigqueueinfo, "dS", CALL_POINT)
{
    const siginfo_t info = read_info(arguments[0], arguments[1], arguments[2]);
    return send_to_process((pid_t)arguments[0], &info);
}

SYSCALL(rt_tgsigqueueinfo, "ddS", 0)
{
    const siginfo_t info = read_info(arguments[1], arguments[2], arguments[3]);
    return (pid_t)arguments[0] <= 0
               ? -EINVAL
               : send_to_thread((pid_t)arguments[0], (pid_t)arguments[1], &info);
}
