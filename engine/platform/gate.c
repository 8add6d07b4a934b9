#include "engine/platform/gate.h"

#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

/* The kernel reads this byte at every system call. */
static PERSISTENT volatile char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
static PERSISTENT bool is_available, traps_cycle_counter;

void gate_start(void)
{
    is_available = SYSTEM_CALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
                               (long)system_exempt_start, system_exempt_end - system_exempt_start,
                               (long)&selector) == 0;
}

bool gate_is_available(void)
{
    return is_available;
}

bool gate_is_closed(void)
{
    return selector == SYSCALL_DISPATCH_FILTER_BLOCK;
}

void gate_close(void)
{
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    if (!traps_cycle_counter) {
        machine_trap_cycle_counter(traps_cycle_counter = true);
    }
}

void gate_open_to_calls(void)
{
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
}

void gate_open(void)
{
    gate_open_to_calls();
    machine_trap_cycle_counter(traps_cycle_counter = false);
}
