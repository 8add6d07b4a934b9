#include "engine/kernel/drain.h"

#include "engine/base/array.h"
#include "engine/base/memory.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/site.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/futex.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/unfinished.h"
#include "engine/memory/area.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/frame.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* For each call into libc, which might otherwise try again for ever. */
enum {
    CALLS_MAX = 256,
    CALLBACKS_MAX = 4096
};

struct drain {
    void (*end)(void); /* does not return */
    enum phase phase;
    bt_site site, callers;
    struct unfinished_calls unfinished;
    size_t resumed; /* of the others */
    unsigned calls, callbacks;
    bool has_waited;
    void *back[5];
};

static RARELY_WRITTEN const struct linkage *library;
static PERSISTENT const struct space *barred; /* the one whose program cannot run, or NULL */

void drain_start(const struct linkage *linkage)
{
    library = linkage;
}

static void protect_code(uintptr_t start, uintptr_t end, bool bars)
{
    const area_array *areas = &space_view(barred, start)->areas;
    for (size_t at = areas_find(areas, start);
         at < areas->count && areas->items[at].start < end && start < end; at++) {
        const struct area part = area_clip(&areas->items[at], start, end);
        if ((part.protection & (PROT_EXEC | PROT_WRITE)) == PROT_EXEC) {
            region_protect((const void *)part.start, part.end - part.start,
                           bars ? PROT_READ : part.protection);
        }
    }
}

/* No module is loaded or unloaded in between, since those system calls fail. */
static void protect_program(bool bars)
{
    ARRAY_EACH (module, &barred->modules) {
        if (module == barred->modules.items) {
            protect_code(module->start, (uintptr_t)library->code_start, bars);
            protect_code((uintptr_t)library->code_end, module->end, bars);
        } else if (module->elf->role == ELF_PROGRAM) {
            protect_code(module->start, module->end, bars);
        }
    }
}

void drain_end_run(void)
{
    if (barred != NULL) {
        protect_program(false);
        barred = NULL;
        space_note_change(true);
    }
}

static bool shares_libc(const struct thread *thread)
{
    return library != NULL && thread->process->is_under_test &&
           thread->process->space->heaps != NULL;
}

/* A light task is only drained of its system call, which seldom leads back to the program. */
static void begin(struct thread *thread, struct drain *drain, bool is_light)
{
    thread->drain = drain;
    thread->was_drained = true;
    thread->seat.is_signal_due = false;
    if (drain->unfinished.return_address != NULL) {
        *drain->unfinished.return_address = (uintptr_t)frame_land;
    }
    if (!shares_libc(thread)) {
        drain->unfinished.others.count = 0;
        return;
    }
    library->note_stream_flags();
    if (!is_light) {
        space_note_change(false);
        barred = seat_current->space;
        protect_program(true);
    }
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
    struct drain *drain = thread->drain;
    if (drain->resumed < drain->unfinished.others.count) {
        const struct unfinished_call *call = &drain->unfinished.others.items[drain->resumed++];
        const struct frame frame = unfinished_frame(call);
        *call->return_address = (uintptr_t)frame_land;
        drain->calls = drain->callbacks = 0;
        drain->has_waited = false;
        run.phase = PHASE_ATOMIC;
        frame_run(&frame);
    }
    drain_end_run();
    if (shares_libc(thread)) {
        library->put_back_stream_flags();
    }
    array_free(&drain->unfinished.others);
    thread->drain = NULL;
    run.site = drain->site;
    scheduler_current()->callers = drain->callers;
    run.phase = drain->phase;
    drain->end();
    __builtin_unreachable();
}

/* A sanitizer's malloc would die for want of memory, with its own lock held. */
static bool is_served(const struct call *call)
{
    const long number = call->number;
    return number == SYS_futex || number == SYS_rt_sigreturn ||
           (call_is_a_sanitizers(call) && (number == SYS_mmap || number == SYS_munmap ||
                                           number == SYS_mprotect || number == SYS_madvise));
}

long drain_answer(struct thread *thread, struct call *call, const struct syscall *row)
{
    struct drain *drain = thread->drain;
    const bool waits = call->number == SYS_futex && futex_would_wait(call->arguments);
    if (call->number == GATE_SYSCALL_ECHO || call->number == SYS_exit_group ||
        call->number == SYS_exit || ++drain->calls > CALLS_MAX || (waits && drain->has_waited)) {
        thread->call = call->outer;
        drain_end(thread);
    }
    drain->has_waited |= waits;
    return waits ? cut_wait_short(call) : is_served(call) ? row->handler(call->arguments) : -EIO;
}

void drain_answer_fault(struct thread *thread, struct frame *frame, const siginfo_t *fault)
{
    const uintptr_t address = (uintptr_t)frame->registers[REG_RIP];
    if ((uintptr_t)fault->si_addr != address || !machine_has_just_called(frame->registers) ||
        ++thread->drain->callbacks > CALLBACKS_MAX) {
        drain_end(thread);
    }
    machine_return(frame->registers, 0);
}

void call_abandon(void (*end)(void))
{
    struct thread *thread = thread_current();
    struct call *call = thread->call;
    /* The call's frames will be gone when its line is asked for. */
    const bt_site callers = emit_is_on() ? site_lasting(run.site) : SITE_NONE;
    const struct unfinished_calls unfinished = unfinished_find(thread, call);
    call_release(call);
    thread->call = call->outer;
    begin(thread,
          MEMORY_NEW(struct drain, end, run_narrow(PHASE_ATOMIC), run.site, callers,
                     .unfinished = unfinished),
          call->frame->stack == NULL);
    if (unfinished.return_address == NULL) {
        drain_end(thread);
    }
    call->frame->registers[REG_RAX] = -EIO;
    frame_resume(call->frame);
}

static struct drain *killer;

static void go_back(void)
{
    __builtin_longjmp(killer->back, 1);
}

/* A function of its own, since no variable may stay in a register across the jump. */
__attribute__((noinline)) static void run_until_drained(struct thread *thread,
                                                        const struct frame *frame)
{
    if (__builtin_setjmp(killer->back) == 0) {
        if (frame == NULL) {
            drain_end(thread);
        }
        frame_run(frame);
    }
}

static void drain_killed(struct thread *thread)
{
    struct call *call = thread->call;
    struct drain drain = {go_back, run.phase, run.site, scheduler_current()->callers,
                          .unfinished = unfinished_find(thread, call)};
    const bool is_in_libc = call != NULL && drain.unfinished.return_address != NULL;
    if (!is_in_libc && drain.unfinished.others.count == 0) {
        return;
    }
    struct frame frame;
    if (is_in_libc) {
        const bool is_futex = call->number == SYS_futex;
        drain.has_waited = is_futex && futex_would_wait(call->arguments);
        if (is_futex) {
            /* It may have been woken or be about to wake, and must not swallow that. */
            futex_wake_all(call->arguments[0]);
        }
        frame = *call->frame;
        frame.registers[REG_RAX] = drain.has_waited ? cut_wait_short(call) : is_futex ? 0 : -EIO;
    }
    if (call != NULL) {
        call_release(call);
        thread->call = NULL;
    }
    begin(thread, killer = &drain, false);
    run_until_drained(thread, is_in_libc ? &frame : NULL);
    thread->call = NULL;
    killer = NULL;
}

void drain_thread(struct thread *thread)
{
    /* A light task's frames lie on a stack that the engine may be using. They share one thread as
     * far as libc knows, so its locks never keep them waiting. */
    const struct call *call = thread->call;
    const bool has_own_stack = call != NULL ? call->outer == NULL && call->frame->stack != NULL
                                            : thread->engine_stack != NULL;
    if (has_own_stack && !thread->was_drained) {
        thread_call_as(thread, drain_killed);
    }
}

bool drain_is_under_way(void)
{
    return barred != NULL;
}
