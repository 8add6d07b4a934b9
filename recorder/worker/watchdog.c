#include "recorder/worker/watchdog.h"

enum {
    /* A tick that uses no processor time is in a system call that bt_allow let through. */
    BLOCKED_PATIENCE = 3,
    KNOWN_HANG_HASTE = 20,
    LOOKS_TO_OBEY = 2000 / WATCHDOG_PERIOD_MS,
};

bool watchdog_look(struct watchdog *watchdog, const struct process *process)
{
    const struct progress progress = process->channel->progress;
    const uint64_t used_ns = process_time_ns(process);
    if (!watchdog->has_looked || progress.leaf != watchdog->leaf ||
        progress.runs != watchdog->runs || progress.run_ticks != watchdog->run_ticks) {
        watchdog->has_looked = true;
        watchdog->leaf = progress.leaf;
        watchdog->runs = progress.runs;
        watchdog->run_ticks = progress.run_ticks;
        watchdog->tick_began_ns = used_ns;
        watchdog->idle_looks = watchdog->looks_since_signal = 0;
    }
    /* Time spent waiting for a busy machine is no fault of the program's. */
    if (used_ns == watchdog->latest_ns && process_is_runnable(process)) {
        return true;
    }
    watchdog->idle_looks = used_ns == watchdog->latest_ns ? watchdog->idle_looks + 1 : 0;
    watchdog->latest_ns = used_ns;
    if (watchdog->looks_since_signal > 0) {
        return watchdog->looks_since_signal++ < LOOKS_TO_OBEY;
    }

    uint64_t limit_ms = process->limits.of[LIMIT_TICK_MS];
    if (progress.runs == 0 && progress.run_ticks != 0 &&
        progress.run_ticks == watchdog->hung_after_ticks) {
        limit_ms /= KNOWN_HANG_HASTE;
    }
    if (used_ns - watchdog->tick_began_ns > limit_ms * 1000000 ||
        watchdog->idle_looks * WATCHDOG_PERIOD_MS > limit_ms * BLOCKED_PATIENCE) {
        /* A search that keeps going would otherwise sit through every such run. */
        process->channel->stop = 1;
        kill(process->id, CHANNEL_HANG_SIGNAL);
        watchdog->has_signalled = true;
        watchdog->looks_since_signal = 1;
    }
    return true;
}
