#include "recorder/worker/watchdog.h"

#include "engine/base/invariant.h"
#include "recorder/support/amount.h"

enum {
    /* A tick that uses no processor time is in a system call that bt_allow let through. */
    BLOCKED_PATIENCE = 3,
    /* A tick's kernel time, mostly spent giving it memory, varies tenfold with the machine. */
    KERNEL_PATIENCE = 10,
    KNOWN_HANG_HASTE = 20,
    LOOKS_TO_OBEY = 2000 / WATCHDOG_PERIOD_MS,
    MS_TO_OBEY = 4000,
};

bool watchdog_look(struct watchdog *watchdog, const struct process *process)
{
    /* A signal for process 0 would go to our own group. */
    INVARIANT(process->id > 0);
    const struct progress progress = process->channel->progress;
    const uint64_t used_ns = process_time_ns(process);
    if (!watchdog->has_looked || progress.leaf != watchdog->leaf ||
        progress.runs != watchdog->runs || progress.run_ticks != watchdog->run_ticks ||
        progress.heartbeat != watchdog->heartbeat) {
        watchdog->heartbeat = progress.heartbeat;
        watchdog->has_looked = true;
        watchdog->leaf = progress.leaf;
        watchdog->runs = progress.runs;
        watchdog->run_ticks = progress.run_ticks;
        watchdog->tick_began_ns = used_ns;
        watchdog->tick_began_user_ns = process_user_time_ns(process);
        watchdog->idle_looks = 0;
        watchdog->has_probed = watchdog->must_obey = false;
    }
    /* Time spent waiting for a busy machine is no fault of the program's. */
    if (used_ns == watchdog->latest_ns && process_is_runnable(process)) {
        return true;
    }
    watchdog->idle_looks = used_ns == watchdog->latest_ns ? watchdog->idle_looks + 1 : 0;
    watchdog->latest_ns = used_ns;
    if (watchdog->must_obey) {
        /* By processor time, since on a busy machine a look may find that it had hardly any. */
        return watchdog->idle_looks < LOOKS_TO_OBEY &&
               (used_ns - watchdog->signalled_ns) / 1000000 < MS_TO_OBEY;
    }

    const uint64_t limit_ms = process->limits.of[LIMIT_TICK_MS];
    const uint64_t user_ns = process_user_time_ns(process) - watchdog->tick_began_user_ns;
    const uint64_t discounted_ns = (used_ns - watchdog->tick_began_ns) / KERNEL_PATIENCE;
    const uint64_t busy_ms = larger(user_ns, discounted_ns) / 1000000;
    const uint64_t idle_ms = watchdog->idle_looks * WATCHDOG_PERIOD_MS / BLOCKED_PATIENCE;
    const uint64_t taken_ms = larger(busy_ms, idle_ms);
    const bool is_known = progress.runs == 0 && progress.run_ticks != 0 &&
                          progress.run_ticks == watchdog->hung_after_ticks;
    const bool is_early =
        is_known && !watchdog->has_probed && taken_ms > limit_ms / KNOWN_HANG_HASTE;
    if (taken_ms > limit_ms || is_early) {
        /* The signal would cut a real system call short, so a blocked run cannot go on after it. */
        const bool is_overdue =
            taken_ms > limit_ms || watchdog->gives_up_early || idle_ms > busy_ms;
        /* A search that keeps going would otherwise sit through every such run. */
        process->channel->stop = 1;
        process->channel->is_overdue = is_overdue;
        kill(process->id, CHANNEL_HANG_SIGNAL);
        watchdog->has_signalled = watchdog->has_probed = true;
        watchdog->must_obey = is_overdue;
        watchdog->signalled_ns = used_ns;
        watchdog->idle_looks = is_overdue ? 0 : watchdog->idle_looks;
    }
    return true;
}
