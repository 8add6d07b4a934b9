#include "engine/worker/trap.h"

#include "engine/core/run.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/refusal.h"
#include "engine/kernel/sanitizer_syscalls.h"
#include "engine/kernel/syscall.h"
#include "engine/memory/dirty.h"
#include "engine/memory/sanitizer.h"
#include "engine/memory/snapshot.h"
#include "engine/memory/stack.h"
#include "engine/platform/gate.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/worker/signals.h"

#include <link.h>

static PERSISTENT bool has_allowed; /* in this run */
static PERSISTENT unsigned long long loads_at_start;

static void on_call(int number, siginfo_t *call, void *context)
{
    (void)number;
    long arguments[SYSTEM_ARGUMENT_COUNT];
    machine_call_arguments(context, arguments);
    if (sanitizer_owns(call->si_call_addr)) {
        machine_set_call_result(context, sanitizer_syscalls_handle(call->si_syscall, arguments));
        return;
    }
    if (call->si_syscall == SYS_clone || call->si_syscall == SYS_clone3) {
        machine_prepare_to_unwind_clone(context);
    }
    machine_set_call_result(context,
                            syscall_handle(call->si_syscall, arguments, call->si_call_addr));
}

static int read_load_count(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = object->dlpi_adds;
    return 1;
}

static unsigned long long count_loads(void)
{
    unsigned long long count = 0;
    dl_iterate_phdr(read_load_count, &count);
    return count;
}

/* A statement in bt_allow may have replaced or blocked them. */
static void take_back_signals(void)
{
    signals_start();
    machine_handle_signal(SIGSYS, on_call);
}

void trap_start(void)
{
    loads_at_start = count_loads();
    machine_handle_signal(SIGSYS, on_call);
    gate_start();
}

void trap_end_run(void)
{
    gate_open_to_calls();
    if (has_allowed) {
        has_allowed = false;
        take_back_signals();
        descriptors_reset_real();
    }
}

/* The token is the phase to go back to, or PHASE_OUTSIDE if there is nothing to undo. */
int bt_allow_begin_at(bt_site site, const char *reason)
{
    enum {
        KERNEL_WRITES_STACK_BYTES = 48 << 10
    };
    if (!gate_is_closed()) {
        return PHASE_OUTSIDE;
    }
    RUN_ENTER(site, PHASE_PROPERTY);
    RUN_NEED_NAME(reason);
    tally_add(TALLY_ALLOW, scratch_format("%s: %s", site_text(site), reason));
    tally_add(TALLY_CAVEAT, "bt_allow unobserved");
    EMIT_NOTE("reach the real system: %s", reason);
    snapshot_admit_all();
    dirty_admit_all();
    stack_admit((char *)__builtin_frame_address(0) - KERNEL_WRITES_STACK_BYTES);
    has_allowed = true;
    gate_open();
    return (int)run_narrow(PHASE_ATOMIC);
}

void bt_allow_end(const int *token)
{
    if (*token != PHASE_OUTSIDE) {
        run.phase = (enum phase)(*token);
        take_back_signals();
        gate_close();
        /* The loader's memory is put back after the run, so it would lose track of the library. */
        if (count_loads() != loads_at_start) {
            refusal_of_loading();
        }
    }
}
