#include "engine/kernel/drain.h"

#include "engine/base/memory.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/site.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/futex.h"
#include "engine/kernel/thread.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/frame.h"
#include "engine/platform/system.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unwind.h>

enum {
    CALLS_MAX = 256
};

struct drain {
    void (*end)(void); /* does not return */
    enum phase phase;
    bt_site site, callers;
    unsigned calls;
    bool has_waited;
    void *back[5];
};

struct way_out {
    bool is_in_libc;
    uintptr_t *return_address;
};

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame, void *argument)
{
    struct way_out *way = argument;
    const uintptr_t address = _Unwind_GetIP(frame) - 1;
    const struct module *module = space_module_at(seat_current->space, address);
    if (system_owns(address)) {
        return way->is_in_libc ? _URC_END_OF_STACK : _URC_NO_REASON;
    }
    if ((module != NULL && module->elf->role == ELF_LIBC) || site_is_ours(address)) {
        way->is_in_libc = true;
        return _URC_NO_REASON;
    }
    way->return_address =
        way->is_in_libc && module != NULL ? (uintptr_t *)_Unwind_GetCFA(frame) - 1 : NULL;
    return _URC_END_OF_STACK;
}

static void unwind(void *way)
{
    _Unwind_Backtrace(look_at_frame, way);
}

struct search {
    const struct frame *frame;
    struct way_out way;
};

static void search_from_frame(void *argument)
{
    struct search *search = argument;
    frame_call_from(search->frame, unwind, &search->way);
}

/* Has libc return to frame_land. False if the call did not come from the program through libc. */
static bool divert_return(const struct call *call)
{
    struct frame frame = *call->frame;
    if (call->number == SYS_clone || call->number == SYS_clone3) {
        frame.registers[REG_RIP] -= CALL_CLONE_UNWIND_BYTES;
    }
    struct search search = {.frame = &frame};
    run_observer_call(search_from_frame, &search);
    if (search.way.return_address != NULL) {
        *search.way.return_address = (uintptr_t)frame_land;
    }
    return search.way.return_address != NULL;
}

/* A wait that could have a timeout gets one, and libc then gives up its place in the lock. Any
 * other is woken, and if it waits again it has no place to give up. */
static long cut_wait_short(const struct call *call)
{
    return ((int)call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && call->arguments[3] == 0
               ? 0
               : -ETIMEDOUT;
}
void drain_end(struct thread *thread)
{
    const struct drain *drain = thread->drain;
    thread->drain = NULL;
    run.site = drain->site;
    scheduler_current()->callers = drain->callers;
    run.phase = drain->phase;
    drain->end();
    __builtin_unreachable();
}

long drain_answer(struct thread *thread, struct call *call, const struct syscall *row)
{
    struct drain *drain = thread->drain;
    const bool waits = call->number == SYS_futex && futex_would_wait(call->arguments);
    if (call->number == GATE_SYSCALL_ECHO || ++drain->calls > CALLS_MAX ||
        (waits && drain->has_waited)) {
        thread->call = call->outer;
        drain_end(thread);
    }
    drain->has_waited |= waits;
    return waits                       ? cut_wait_short(call)
           : call->number == SYS_futex ? row->handler(call->arguments)
                                       : -EIO;
}

void call_abandon(void (*end)(void))
{
    struct thread *thread = thread_current();
    struct call *call = thread->call;
    /* The call's frames will be gone when its line is asked for. */
    const bt_site callers = emit_is_on() ? site_lasting(run.site) : SITE_NONE;
    if (divert_return(call)) {
        call_release(call);
        thread->call = call->outer;
        thread->seat.is_signal_due = false;
        thread->drain =
            MEMORY_NEW(struct drain, end, run_narrow(PHASE_ATOMIC), run.site, .callers = callers);
        call->frame->registers[REG_RAX] = -EIO;
        frame_resume(call->frame);
    }
    /* So that it is not drained again. */
    call_release(call);
    thread->call = call->outer;
    end();
    __builtin_unreachable();
}

static struct drain *killer;

static void go_back(void)
{
    __builtin_longjmp(killer->back, 1);
}

/* A function of its own, since no variable may stay in a register across the jump. */
__attribute__((noinline)) static void run_until_drained(const struct frame *frame)
{
    if (__builtin_setjmp(killer->back) == 0) {
        frame_run(frame);
    }
}

void drain_thread(struct thread *thread)
{
    struct call *call = thread->call;
    /* A light task's frames lie on a stack that the engine may be using. They share one thread as
     * far as libc knows, so its locks never keep them waiting. */
    if (call == NULL || call->outer != NULL || call->frame->stack == NULL) {
        return;
    }
    struct seat *seat = seat_current;
    const bt_site site = run.site;
    seat_take(&thread->seat);
    struct frame frame = *call->frame;
    if (divert_return(call)) {
        const bool is_futex = call->number == SYS_futex;
        const bool waits = is_futex && futex_would_wait(call->arguments);
        if (is_futex) {
            /* It may have been woken or be about to wake, and must not swallow that. */
            futex_wake_all(call->arguments[0]);
        }
        call_release(call);
        thread->call = NULL;
        thread->seat.is_signal_due = false;
        frame.registers[REG_RAX] = waits ? cut_wait_short(call) : is_futex ? 0 : -EIO;
        struct drain drain = {go_back, run.phase, site, scheduler_current()->callers,
                              .has_waited = waits};
        run.phase = PHASE_ATOMIC;
        killer = thread->drain = &drain;
        struct thread *actor = thread_act_as(thread);
        run_until_drained(&frame);
        thread_act_as(actor);
        thread->call = NULL;
        killer = NULL;
    }
    run.site = site;
    seat_return_to(seat);
}
