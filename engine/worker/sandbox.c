#include "engine/worker/sandbox.h"

#include "engine/kernel/clocks.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/environment.h"
#include "engine/kernel/mappings.h"
#include "engine/kernel/output.h"
#include "engine/kernel/program.h"
#include "engine/kernel/sanitizer_syscalls.h"
#include "engine/memory/coverage.h"
#include "engine/memory/dirty.h"
#include "engine/memory/heap.h"
#include "engine/memory/sanitizer.h"
#include "engine/memory/snapshot.h"
#include "engine/memory/stack.h"
#include "engine/memory/tls.h"
#include "engine/platform/arena.h"
#include "engine/platform/gate.h"
#include "engine/platform/machine.h"
#include "engine/worker/overdue.h"
#include "engine/worker/signals.h"
#include "engine/worker/trap.h"

#include <errno.h>
#include <stdlib.h>

/* The rest of exit() would have gcov's runtime write its files inside the run. */
static void cut_exit_short(int status, void *unused)
{
    (void)unused;
    program_exit(status);
}

void sandbox_start(const struct limits *limits)
{
    environment_settle();
    clocks_start();
    output_start();
    fixture_start();
    descriptors_start();
    machine_fix_stack_canary();
    mappings_seal();
    snapshot_find_objects();
    tls_start();
    environment_move_to_heap();
    /* One more than the tasks, for slices. */
    stack_start(limits->of[LIMIT_STACK_BYTES], limits->of[LIMIT_TASKS] + 1);
    signals_start();
    trap_start();
    coverage_start();
    if (coverage_is_on()) {
        on_exit(cut_exit_short, NULL);
    }
    sanitizer_start();
    errno = 0;
    snapshot_take(heap_seal());
}

void sandbox_enter(const struct limits *limits, uint64_t seed)
{
    if (coverage_is_on()) {
        coverage_keep_across(snapshot_restore);
    } else {
        snapshot_restore();
    }
    if (sanitizer_checks_addresses()) {
        sanitizer_syscalls_reset();
    }
    stack_reset();
    mappings_reset();
    heap_reset(seed, limits->of[LIMIT_HEAP_BYTES]);
    arena_reset(limits->of[LIMIT_HEAP_BYTES]);
    machine_clear_float_flags();
    gate_close();
}

void sandbox_leave(void)
{
    overdue_end_run();
    tls_enter(NULL);
    output_finish();
    dirty_admit_all();
    trap_end_run();
    heap_divert(true);
    arena_end_run();
}
