#include "engine/core/log_arguments.h"

#include "engine/core/run.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"

enum {
    /* Arguments that read more may be waiting for another thread, which must then get its turn. */
    READS_MAX = 1 << 16
};

RARELY_WRITTEN bool log_arguments_are_open;

static RARELY_WRITTEN struct {
    uint64_t tick, hash; /* either changes at a scheduling point */
    int64_t allowance;
    unsigned reads;
} opened;

void gate_log_begin(void)
{
    log_arguments_close();
    if (run.has_threads && run.phase == PHASE_TASK) {
        log_arguments_are_open = true;
        opened.tick = run.ticks;
        opened.hash = run.hash;
        opened.reads = 0;
        /* With no allowance, the guest reports every access. */
        opened.allowance = GATE->accesses.allowance;
        access_allowance_withdraw();
    }
}

static bool is_undisturbed(void)
{
    return run.ticks == opened.tick && run.hash == opened.hash;
}

void log_arguments_close(void)
{
    if (log_arguments_are_open) {
        log_arguments_are_open = false;
        if (is_undisturbed() && GATE->accesses.allowance <= 0) {
            GATE->accesses.allowance = opened.allowance;
            run.unshared_accesses += opened.allowance > 0 ? (uint64_t)opened.allowance : 0;
        }
    }
}

bool log_arguments_take(bool writes)
{
    if (writes || !is_undisturbed() || ++opened.reads > READS_MAX) {
        log_arguments_close();
    }
    return log_arguments_are_open;
}
