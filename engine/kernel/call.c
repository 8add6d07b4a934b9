#include "engine/kernel/call.h"

#include "engine/base/invariant.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/sight.h"
#include "engine/core/site.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/boot.h"
#include "engine/kernel/delivery.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/drain.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/real.h"
#include "engine/kernel/thread.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"

#include <sys/syscall.h>
#include <ucontext.h>

extern const struct syscall rows_start[] __asm__("__start_backtick_calls");
extern const struct syscall rows_end[] __asm__("__stop_backtick_calls");

enum {
    /* Under exec. */
    CALL_COST = BT_US(1),
    /* More than it takes for a loop that reads a clock to be seen polling. */
    CALLS_BETWEEN_POINTS = 4096,
};

static PERSISTENT const struct syscall *table[GATE_SYSCALL_END_BOOT + 1];

void call_start(void)
{
    for (const struct syscall *row = rows_start; row < rows_end; row++) {
        INVARIANT((size_t)row->number < ARRAY_LENGTH(table) && table[row->number] == NULL);
        table[row->number] = row;
    }
}

struct call *call_current(void)
{
    return thread_current()->call;
}

long call_as(long number, const long *arguments)
{
    return table[number]->handler(arguments);
}

void call_fail(long result)
{
    struct call *call = call_current();
    call->frame->registers[REG_RAX] = result;
    __builtin_longjmp(call->escape, 1);
}

bool call_hush(void)
{
    struct call *call = call_current();
    if (call == NULL) {
        return true;
    }
    call->is_hushed = true;
    return !call->is_hidden;
}

long call_wait(const struct wait *wait)
{
    return thread_wait(wait) == WAKE_INTERRUPTED ? -CALL_RESTART : 0;
}

bool call_offer_turn(void)
{
    preempt_before((struct operation){OPERATION_CALL, table[call_current()->number]->name, 0});
    return !signal_is_due(thread_current());
}

void call_end_boot(void)
{
    if (run.is_booting) {
        struct call *call = call_current();
        call_release(call);
        frame_restart_call(call->frame, call->number);
        boot_end(call->frame);
    }
}

void call_release(struct call *call)
{
    if (call->watchers.items != NULL) {
        open_file_stop_watching(call);
        array_free(&call->watchers);
    }
    if (call->file != NULL) {
        struct open_file *file = call->file;
        call->file = NULL;
        open_file_release(file);
    }
}

static bool is_point(const struct syscall *row, const struct call *call)
{
    const bool is_preempted = scheduler_current()->is_thread;
    if ((row->flags & CALL_ON_DESCRIPTOR) == 0) {
        return (row->flags & CALL_POINT) != 0 || ((row->flags & CALL_ON_PATH) != 0 && is_preempted);
    }
    const struct open_file *file = descriptors_find(call->arguments[0]);
    const enum open_file_points points = file == NULL ? POINTS_IN_THREADS : file->ops->points;
    return points == POINTS_ALWAYS || (points == POINTS_IN_THREADS && is_preempted);
}

/* A loop of calls that are no points would otherwise keep the others and the clock waiting. */
static bool has_gone_far(struct thread *thread)
{
    if (++thread->calls_since_point < CALLS_BETWEEN_POINTS || !scheduler_current()->is_thread) {
        return false;
    }
    run.work += CALLS_BETWEEN_POINTS * (bt_time)CALL_COST;
    return true;
}

static void check_phase(const struct syscall *row)
{
    if (run.phase >= PHASE_ATOMIC || real_is_everything()) {
        return;
    }
    if ((row->flags & CALL_POINT) != 0 ||
        (run.phase != PHASE_PROPERTY && (row->flags & CALL_OBSERVES) == 0)) {
        run_refuse((row->flags & (CALL_ON_PATH | CALL_ON_DESCRIPTOR)) != 0
                       ? "functions that use files"
                       : row->name);
    }
}

static void finish(const struct syscall *row, struct call *call, long result)
{
    call_release(call);
    if (run.phase >= PHASE_ATOMIC && !call->is_hidden && (row->flags & CALL_QUIET) == 0) {
        run.work += channel->is_exec != 0 ? CALL_COST : 0;
        if (!call->is_hushed) {
            run_note((uint64_t)result);
            if (emit_is_on()) {
                call_note(row, call->arguments, result);
            }
        }
    }
}

/* A call that lets another task go needs a point after it too, since what follows may have none. */
static long run_handler(const struct syscall *row, struct call *call, struct thread *thread)
{
    if ((row->flags & CALL_BOOTS) == 0) {
        call_end_boot();
    }
    check_phase(row);
    const bool stops = run.phase == PHASE_TASK && !call->is_hidden &&
                       (is_point(row, call) || has_gone_far(thread));
    /* The call into libc has said so already, unless it was through a pointer. */
    if (stops && thread->intent.site == SITE_NONE) {
        sight_leave();
    }
    if (stops && !call_offer_turn()) {
        return -CALL_REPEAT;
    }
    const uint64_t ticks = run.ticks;
    const size_t ready = scheduler_ready_count();
    const long result = row->handler(call->arguments);
    finish(row, call, result);
    if (stops && ticks == run.ticks && scheduler_ready_count() > ready &&
        scheduler_current()->is_thread) {
        preempt();
    }
    return result;
}

static const struct syscall *row_of(const struct call *call)
{
    return (size_t)call->number < ARRAY_LENGTH(table) ? table[call->number] : NULL;
}

/* A function of its own, since no variable may stay in a register across the jump. */
__attribute__((noinline)) static void answer(struct call *call, struct thread *thread)
{
    if (__builtin_setjmp(call->escape) != 0) {
        if (row_of(call) != NULL) {
            finish(row_of(call), call, call->frame->registers[REG_RAX]);
        }
        return;
    }
    const struct syscall *row = row_of(call);
    call->frame->registers[REG_RAX] = thread->drain != NULL ? drain_answer(thread, call, row)
                                      : run.is_allowed && real_takes(row, call) ? real_call(call)
                                      : row == NULL ? call_answer_unknown()
                                                    : run_handler(row, call, thread);
}

static enum elf_role role_of_caller(const struct frame *frame)
{
    /* Only libc's calls come without the extended registers. */
    const struct module *module =
        frame->extended == NULL
            ? NULL
            : space_module_at(seat_current->space, (uintptr_t)frame->registers[REG_RIP]);
    return module == NULL ? ELF_PROGRAM : module->elf->role;
}

bool call_is_a_sanitizers(const struct call *call)
{
    return role_of_caller(call->frame) == ELF_SANITIZER;
}

void call_serve(struct frame *frame)
{
    const enum phase phase = run.phase;
    const bt_site site = run.site;
    run.phase = run.is_booting ? PHASE_ATOMIC : phase;
    struct thread *thread = thread_current();
    const enum elf_role caller = role_of_caller(frame);
    struct call call = {frame, frame->registers[REG_RAX], .outer = thread->call,
                        .is_hidden = caller == ELF_LOADER || caller == ELF_SANITIZER};
    frame_read_arguments(frame, call.arguments);
    if (caller != ELF_LOADER && space_is_loading(seat_current->space)) {
        space_end_loading(seat_current->space);
    }
    thread->call = &call;
    run.site = thread->intent.site;
    if (run.site == SITE_NONE) {
        thread_set_site((bt_site)((uintptr_t)(frame->registers[REG_RIP] - 1) | SITE_ADDRESS_TAG |
                                  SITE_CALLERS_TAG));
    }
    answer(&call, thread);
    const greg_t result = frame->registers[REG_RAX];
    if (signal_needs_look(thread) || (result <= -CALL_RESTART && result >= -CALL_INTERRUPTED)) {
        signal_deliver(thread, frame, call.number == SYS_rt_sigreturn ? -1 : call.number);
    }
    thread->call = call.outer;
    run.site = site;
    run.phase = phase;
}

static long echo(const long *arguments)
{
    return arguments[0];
}

SYSCALL_ROW(GATE_SYSCALL_ECHO, echo, "", CALL_QUERY | CALL_STAYS, echo);
