#include "engine/worker/overdue.h"

#include "engine/core/job.h"
#include "engine/core/laps.h"
#include "engine/core/run.h"
#include "engine/core/trace_emit.h"
#include "engine/memory/stack.h"
#include "engine/memory/tls.h"
#include "engine/platform/gate.h"
#include "engine/platform/machine.h"

#include <inttypes.h>

enum {
    /* A step takes a few microseconds. This finds a loop of up to half as many instructions. */
    STEPS_MAX = 1 << 16,
    MEMORY_HASHES_MAX = 4,
};

static struct {
    bool is_stepping;
    uint64_t ticks; /* run.ticks, of the tick that is being judged */
    uint64_t steps, next_anchor;
    uint64_t registers, stack, memory; /* hashes, at the anchor */
    unsigned memory_hashes;
} probe;

static void give_up_if_overdue(const char *doing)
{
    if (channel->is_overdue != 0) {
        run_give_up(SITE_NONE,
                    "%s was still %s when one tick had taken over %" PRIu64
                    " ms (--limit tick_ms=N)",
                    run_actor_name(), doing, limits.of[LIMIT_TICK_MS]);
    }
}

void overdue_on_signal(int number, siginfo_t *signal, void *context)
{
    (void)number, (void)signal;
    if (run.phase == PHASE_OUTSIDE) {
        return;
    }
    /* The real system may yet answer, and a probe that has not come back by now is blocked. */
    if (!gate_is_closed() || probe.is_stepping) {
        give_up_if_overdue(gate_is_closed() ? "blocked" : "blocked or busy in bt_allow");
        return;
    }
    probe = (__typeof__(probe)){.is_stepping = true, .ticks = run.ticks};
    /* Recording a loop leaves different values in its registers at each lap, which would hide that
     * it repeats. An overdue run ends with this probe, so it has nothing more to record. */
    emit_is_muted = emit_is_on() && channel->is_overdue != 0;
    machine_step(context, true);
}

static uint64_t hash_stack(const ucontext_t *context)
{
    const char *bottom = machine_stack_bottom(context);
    const struct stack *stack = stack_holding(bottom);
    if (stack == NULL) {
        return 0;
    }
    bottom = bottom < stack->reached ? stack->reached : bottom;
    return hash_bytes(bottom, (size_t)(stack->top - bottom), tls_hash(0));
}

/* Brent's method. Memory is costly to compare, so that waits until the rest has come back. */
static bool has_come_back(const ucontext_t *context)
{
    const uint64_t registers = machine_hash_registers(context);
    if (registers == probe.registers && hash_stack(context) == probe.stack) {
        const uint64_t before = probe.memory;
        probe.memory = laps_hash_memory();
        probe.next_anchor = UINT64_MAX;
        return probe.memory_hashes++ > 0 && probe.memory == before;
    }
    if (probe.steps >= probe.next_anchor) {
        probe.registers = registers;
        probe.stack = hash_stack(context);
        probe.next_anchor = 2 * probe.steps;
    }
    return false;
}

static void stop_stepping(ucontext_t *context)
{
    overdue_end_run();
    machine_step(context, false);
}

bool overdue_on_step(const siginfo_t *trap, ucontext_t *context)
{
    if (trap->si_code != TRAP_TRACE) {
        return false;
    }
    const bool has_tick_ended = probe.ticks != run.ticks;
    if (!probe.is_stepping || (has_tick_ended && !emit_is_muted)) {
        stop_stepping(context);
    } else if (has_tick_ended || ++probe.steps > STEPS_MAX ||
               probe.memory_hashes == MEMORY_HASHES_MAX) {
        stop_stepping(context);
        give_up_if_overdue("computing");
    } else if (!site_is_in_engine(machine_next_instruction(context)) && has_come_back(context)) {
        stop_stepping(context);
        run_fail(SITE_NONE, FAILURE_HANG,
                 "%s is in a loop that never yields, and its state repeats (checked at --limit "
                 "tick_ms=N)",
                 run_actor_name());
    }
    return true;
}

void overdue_end_run(void)
{
    emit_is_muted = false;
    probe.is_stepping = false;
}
