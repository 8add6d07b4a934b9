#include "engine/sandbox/trap.h"

#include "engine/core/run.h"
#include "engine/core/story.h"
#include "engine/core/tally.h"
#include "engine/libc/calls.h"
#include "engine/sandbox/layout.h"
#include "engine/sandbox/machine.h"
#include "engine/sandbox/restore.h"
#include "engine/sandbox/stack.h"

#include <sys/prctl.h>

static LASTING volatile char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
static LASTING bool is_available, traps_cycle_counter;

static void on_call(int number, siginfo_t *call, void *context)
{
    (void)number;
    long arguments[SYSTEM_ARGUMENT_COUNT];
    machine_call_arguments(context, arguments);
    run.site = SITE_NONE;
    machine_set_call_result(context, calls_answer(call->si_syscall, arguments));
}

void trap_start(void)
{
    machine_handle_signal(SIGSYS, on_call);
    is_available = system_call(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
                               (long)system_exempt_start, system_exempt_end - system_exempt_start,
                               (long)&selector, 0) == 0;
}

bool trap_is_available(void)
{
    return is_available;
}

void trap_close(void)
{
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    /* This takes a system call, so it is left on between runs. */
    if (!traps_cycle_counter) {
        machine_trap_cycle_counter(traps_cycle_counter = true);
    }
}

void trap_open(void)
{
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
}

bool trap_is_closed(void)
{
    return selector == SYSCALL_DISPATCH_FILTER_BLOCK;
}

/* The token is the phase to go back to, or PHASE_OUTSIDE if there is nothing to undo. */
int bt_allow_begin_at(bt_site site, const char *reason)
{
    enum {
        KERNEL_WRITES_STACK_BYTES = 48 << 10
    };
    if (!trap_is_closed()) {
        return PHASE_OUTSIDE;
    }
    RUN_ENTER(site, PHASE_PROPERTY);
    RUN_NEED_NAME(reason);
    tally_format(TALLY_ALLOW, "%s: %s", site, reason);
    STORY_NOTE("reach the real system: %s", reason);
    restore_admit_all();
    stack_admit((char *)__builtin_frame_address(0) - KERNEL_WRITES_STACK_BYTES);
    trap_open();
    machine_trap_cycle_counter(traps_cycle_counter = false);
    return (int)run_narrow(PHASE_ATOMIC);
}

void bt_allow_end(const int *token)
{
    if (*token != PHASE_OUTSIDE) {
        run.phase = (enum phase)(*token);
        trap_close();
    }
}
