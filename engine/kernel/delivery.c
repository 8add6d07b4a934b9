#include "engine/kernel/delivery.h"

#include "engine/core/happens_before.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/step.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/drain.h"
#include "engine/kernel/process.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/stack.h"
#include "engine/platform/frame.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    /* Missing from libc's headers. */
    DISARMS_ITSELF = (int)(1U << 31),
};

/* A handler needs the thread's own stack. Code that runs on the engine's leaves it for later. */
static uint64_t deliverable(const struct thread *thread, const struct frame *frame)
{
    uint64_t set = signal_pending_set(thread) & ~thread->blocked;
    const bool can_handle =
        thread->has_seat && (frame == NULL || frame->stack != NULL) && run.phase >= PHASE_ATOMIC;
    for (int number = 1; set != 0 && !can_handle && number < NSIG; number++) {
        set &= signal_has_handler(thread->process, number) ? ~signal_bit(number) : UINT64_MAX;
    }
    return set;
}

bool signal_needs_look(const struct thread *thread)
{
    return thread->process->pending.count > 0 || thread->process->is_stopped ||
           thread->process->fatal_signal != 0 || thread->restores_mask ||
           thread->seat.is_signal_due;
}

bool signal_is_due(const struct thread *thread)
{
    return thread->process->is_stopped || thread->process->fatal_signal != 0 ||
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
    if ((signal_bit(number) & SIGNAL_FAULTS) != 0 && !process->has_failed) {
        process_note_failure(scratch_format("crashed: %s", cause));
    }
    process_end(process, number);
    __builtin_unreachable();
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
        if (process->fatal_signal != 0) {
            die(process, process->fatal_signal, signal_text(process->fatal_signal));
        } else if (process->is_stopped && run.phase == PHASE_TASK) {
            task_wait(&(struct wait){"is stopped", "", "", &process->stop_waiters, BT_FOREVER, 0});
        } else if (!signal_take(thread, deliverable(thread, frame), &info)) {
            break;
        } else if (signal_has_handler(process, info.si_signo)) {
            settle_call(frame, number, true,
                        (signal_action_of(process, info.si_signo).flags & SA_RESTART) != 0);
            number = -1;
            call_handler(thread, frame, &info);
            thread->handler_depth++;
            happens_before_fence_unseen();
            step_touch_everything();
        } else if (signal_is_ignored(process, info.si_signo)) {
            continue;
        } else if ((signal_bit(info.si_signo) & SIGNAL_STOPS) != 0) {
            EMIT_NOTE("stop at %s", signal_text(info.si_signo));
            signal_stop(process, info.si_signo);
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
    if (thread->drain != NULL) {
        drain_answer_fault(thread, frame, info);
        return;
    }
    if (signal_has_handler(thread->process, info->si_signo) &&
        (thread->blocked & signal_bit(info->si_signo)) == 0 && thread->has_seat &&
        frame->stack != NULL) {
        call_handler(thread, frame, info);
        return;
    }
    const char *cause = describe_fault(frame, info);
    machine_prepare_to_unwind_wild_call(info, frame->registers);
    die(thread->process, info->si_signo, cause);
}
