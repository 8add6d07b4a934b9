#include "engine/worker/signals.h"

#include "engine/base/array.h"
#include "engine/core/gdb.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/memory/dirty.h"
#include "engine/memory/snapshot.h"
#include "engine/memory/stack.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/worker/overdue.h"

#include <inttypes.h>

enum {
    HANDLER_STACK_BYTES = 1 << 20
};

static void on_memory_fault(int number, siginfo_t *fault, void *context)
{
    if (fault->si_code == SEGV_ACCERR) {
        const bool was_unsaved = snapshot_admit(fault->si_addr);
        if (gdb_admit(fault->si_addr, context) || dirty_admit(fault->si_addr) || was_unsaved) {
            return;
        }
    }
    switch (stack_admit(fault->si_addr)) {
    case STACK_GREW:
        return;
    case STACK_OVERFLOWED:
        run_crash("stack overflow: it used all %" PRIu64 " bytes; if that is not endless "
                  "recursion, raise it with --limit stack_bytes=N",
                  limits.of[LIMIT_STACK_BYTES]);
    case STACK_ELSEWHERE:
        break;
    }
    if (machine_read_cycle_counter(fault, context)) {
        run_error_at(SITE_NONE,
                     "%s read the processor's cycle counter (rdtsc) at tick %" PRIu64
                     ", which no seed controls; use bt_now or clock_gettime",
                     run_actor_name(), run_tick());
    }
    machine_prepare_to_unwind_wild_call(fault, context);
    const bool has_address = fault->si_code != SI_KERNEL && fault->si_code > 0;
    /* The libraries may lie elsewhere in another process, so only small addresses are shown. */
    if (has_address && (uintptr_t)fault->si_addr < PAGE_BYTES) {
        run_crash("SIGSEGV (Segmentation fault) at address 0x%" PRIxPTR, (uintptr_t)fault->si_addr);
    }
    run_crash_by_signal(number);
}

static void on_crash(int number, siginfo_t *fault, void *context)
{
    if (number == SIGTRAP && overdue_on_step(fault, context)) {
        return;
    }
    if (number == SIGILL && site_is_in_engine((uintptr_t)fault->si_addr)) {
        system_die("a bug in backtick: its own check failed at %p in this program", fault->si_addr);
    }
    run_crash_by_signal(number);
}

void signals_start(void)
{
    static PERSISTENT stack_t stack;
    if (stack.ss_sp == NULL) {
        stack = (stack_t){.ss_sp = region_map_anywhere(HANDLER_STACK_BYTES),
                          .ss_size = HANDLER_STACK_BYTES};
    }
    const uint64_t none = 0;
    SYSTEM_CALL(SYS_sigaltstack, (long)&stack);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&none, 0, sizeof none);
    machine_handle_signal(SIGSEGV, on_memory_fault);
    machine_handle_signal(CHANNEL_HANG_SIGNAL, overdue_on_signal);
    static const int crashes[] = {SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (size_t at = 0; at < ARRAY_LENGTH(crashes); at++) {
        machine_handle_signal(crashes[at], on_crash);
    }
}
