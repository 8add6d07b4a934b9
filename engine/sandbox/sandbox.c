#include "engine/sandbox/sandbox.h"

#include "engine/libc/clocks.h"
#include "engine/libc/descriptors.h"
#include "engine/libc/environment.h"
#include "engine/libc/mappings.h"
#include "engine/libc/output.h"
#include "engine/sandbox/arena.h"
#include "engine/sandbox/dirty.h"
#include "engine/sandbox/heap.h"
#include "engine/sandbox/locals.h"
#include "engine/sandbox/machine.h"
#include "engine/sandbox/overdue.h"
#include "engine/sandbox/restore.h"
#include "engine/sandbox/signals.h"
#include "engine/sandbox/stack.h"
#include "engine/sandbox/trap.h"
#include "engine/tools/coverage.h"
#include "engine/tools/sanitizer.h"

#include <errno.h>

void sandbox_start(const struct limits *limits)
{
    environment_settle();
    clocks_start();
    output_start();
    descriptors_start();
    machine_fix_stack_canary();
    mappings_seal();
    restore_find_objects();
    locals_start();
    environment_move_to_heap();
    /* One more than the tasks, for slices. */
    stack_start(limits->of[LIMIT_STACK_BYTES], limits->of[LIMIT_TASKS] + 1);
    signals_start();
    trap_start();
    coverage_start();
    sanitizer_start();
    errno = 0;
    restore_start(heap_seal());
}

void sandbox_enter(const struct limits *limits, uint64_t seed)
{
    if (coverage_is_on()) {
        coverage_keep_across(restore_memory);
    } else {
        restore_memory();
    }
    if (sanitizer_checks_addresses()) {
        sanitizer_reset();
    }
    stack_reset();
    mappings_reset();
    heap_reset(seed, limits->of[LIMIT_HEAP_BYTES]);
    arena_reset(limits->of[LIMIT_HEAP_BYTES]);
    machine_clear_float_flags();
    trap_close();
}

void sandbox_leave(void)
{
    overdue_end_run();
    locals_enter(NULL);
    output_finish();
    dirty_admit_all();
    trap_end_run();
    heap_divert(true);
    arena_set_lasting(true);
}
