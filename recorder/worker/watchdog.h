/* Notices a worker that is stuck in one tick. */
#pragma once

#include "recorder/worker/process.h"

enum {
    WATCHDOG_PERIOD_MS = 20
};

/* Zero it for each job, apart from the first two fields. */
struct watchdog {
    /* Unless 0, the first run is known to get stuck with this many ticks begun, and little time is
     * spent on seeing that again. */
    uint64_t hung_after_ticks;
    bool gives_up_early; /* on that tick, even if it is not in an endless loop */
    bool has_signalled;

    bool has_looked, has_probed;
    uint64_t leaf, runs, run_ticks, heartbeat;
    uint64_t tick_began_ns, tick_began_user_ns, latest_ns, signalled_ns; /* processor time */
    /* Waits count looks and not seconds, so being suspended makes nothing overdue. */
    uint64_t idle_looks;
    bool must_obey; /* it has been told to end the run */
};

/* Call it every WATCHDOG_PERIOD_MS. It sends a stuck worker CHANNEL_HANG_SIGNAL, and returns false
 * if that did not help. */
bool watchdog_look(struct watchdog *watchdog, const struct process *process);
