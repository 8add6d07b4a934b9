#include "engine/inspect/orders.h"

#include "engine/core/job.h"
#include "engine/inspect/facts.h"
#include "engine/inspect/modules.h"
#include "engine/inspect/traps.h"
#include "engine/kernel/spinner.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/inspection.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static PERSISTENT struct inspection *inspection;

struct inspection *orders_start(void)
{
    system_block_signal(INSPECTION_ORDER_SIGNAL, true);
    traps_start();
    inspection = (struct inspection *)job_make_channel_private()->output;
    return inspection;
}

static void await_order(void)
{
    const uint64_t set = UINT64_C(1) << (INSPECTION_ORDER_SIGNAL - 1);
    while (SYSTEM_CALL(SYS_rt_sigtimedwait, (long)&set, 0, 0, sizeof set) < 0) {
    }
}

/* Returns whether it is for this copy to answer. */
static bool make_copy(void)
{
    const long supervisor = SYSTEM_CALL(SYS_getppid, 0);
    const long id = SYSTEM_CALL(SYS_clone, CLONE_PARENT | SIGCHLD);
    if (id != 0) {
        if (id < 0) {
            inspection->process = id;
        }
        return id < 0;
    }
    SYSTEM_CALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (SYSTEM_CALL(SYS_getppid, 0) != supervisor) {
        SYSTEM_CALL(SYS_exit_group, 0);
    }
    system_trap_calls();
    spinner_renew_timer();
    traps_start();
    inspection->process = SYSTEM_CALL(SYS_getpid, 0);
    return true;
}

void orders_serve(const struct pause *pause, const ucontext_t *context)
{
    /* The return from the handler lets it in again. */
    system_block_signal(SPINNER_SIGNAL, true);
    inspection->pause = *pause;
    for (bool answers = true;;) {
        if (answers) {
            job_finish(JOB_SPENT);
        }
        await_order();
        answers = true;
        switch (inspection->order) {
        case ORDER_RUN:
        case ORDER_RUN_ON:
            if (pause->place != PAUSE_AT_END) {
                return;
            }
            inspection->pause = *pause;
            break;
        case ORDER_FORK:
            answers = make_copy();
            break;
        case ORDER_READ:
            facts_read_memory(inspection);
            break;
        case ORDER_TASKS:
            facts_list_tasks(inspection, pause);
            break;
        case ORDER_MODULES:
            modules_list(inspection);
            break;
        case ORDER_REGISTERS:
            facts_give_registers(inspection, pause, context);
            break;
        default:
            facts_list_successors(inspection);
        }
    }
}
