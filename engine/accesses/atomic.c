/* Atomic operations and fences. The engine does each itself, so that nothing comes between it and
 * what the model records of it. */
#include "engine/accesses/access.h"
#include "engine/accesses/access_note.h"
#include "engine/accesses/atomic_choices.h"
#include "engine/accesses/atomic_history.h"
#include "engine/accesses/shared_sites.h"
#include "engine/core/address.h"
#include "engine/core/happens_before.h"
#include "engine/core/job.h"
#include "engine/core/log_arguments.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/sight.h"
#include "engine/core/step.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/polling.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/thread.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/gate_atomics.h"
#include "engine/protocol/operation.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"

#include <string.h>

static atomic_value fetch(const struct atomic_call *call)
{
    const struct operation operation = {OPERATION_LOAD, (const void *)call->place, call->size};
    atomic_value value = 0;
    if (call->size < sizeof value) {
        return access_value(operation);
    }
    memcpy(&value, operation.object, sizeof value);
    return value;
}

static void put(struct atomic_call *call, atomic_value value)
{
    void *place = (void *)call->place;
    switch (call->size) {
    case sizeof(uint32_t):
        memcpy(place, &value, sizeof(uint32_t));
        break;
    case sizeof(uint64_t):
        memcpy(place, &value, sizeof(uint64_t));
        break;
    default:
        memcpy(place, &value, call->size);
    }
    call->has_stored = true;
}

static atomic_value result_of(const struct atomic_call *call, atomic_value old)
{
    switch (call->action) {
    case ATOMIC_ADD:
        return old + call->operand;
    case ATOMIC_SUBTRACT:
        return old - call->operand;
    case ATOMIC_AND:
        return old & call->operand;
    case ATOMIC_OR:
        return old | call->operand;
    case ATOMIC_XOR:
        return old ^ call->operand;
    case ATOMIC_NAND:
        return ~(old & call->operand);
    default:
        return call->operand;
    }
}

static bool would_store(const struct atomic_call *call, atomic_value old)
{
    return call->action != ATOMIC_LOAD && (call->action < ATOMIC_COMPARE || old == call->value);
}

static void perform_plainly(struct atomic_call *call)
{
    const atomic_value old = fetch(call);
    if (would_store(call, old)) {
        put(call, result_of(call, old));
    }
    call->value = old;
}

/* The order of seq_cst fences, among themselves and with seq_cst accesses, is shared state. */
static void touch_sequence(bool is_fence)
{
    if (is_fence && seat_current->space->has_shared) {
        step_touch_everything();
    }
    step_touch(&GATE->sight, 1, is_fence);
}

static void note_departure(const struct history *history, struct operation operation, size_t age)
{
    /* Neither is a step of a spin, since the next try will differ. */
    thread_note_progress();
    preempt_note(history, false, run.inputs);
    if (age == 0) {
        EMIT_NOTE("update %s: the weak exchange fails for no reason",
                  address_text_here(operation.object, operation.size));
        polling_note_failed_exchange(operation);
    } else if (emit_is_on()) {
        const struct past_store *next = history_store(history, age - 1);
        const struct operation stale = {OPERATION_LOAD, &history_store(history, age)->value,
                                        operation.size};
        emit_event(EVENT_NOTE, NULL, next->tick, "read %s: %s, although %s has overwritten that",
                   address_text_here(operation.object, operation.size), access_value_text(stale),
                   next->writer->text);
    }
}

static void note_what_is_untried(const struct atomic_call *call)
{
    if (call->order != __ATOMIC_SEQ_CST) {
        /* As in a stripped program, whose hooks cannot be told from other calls. */
        const char *label = timeline_current()->sight.is_in_sight
                                ? "reordered stores untried"
                                : "weak orders out of sight taken as seq_cst";
        TALLY_BY_KEY(TALLY_CAVEAT, (uintptr_t)label, "%s", label);
    }
    if (call->action == ATOMIC_COMPARE_SOMEHOW && channel->is_exec != 0) {
        TALLY_BY_KEY(
            TALLY_FIXED, (uintptr_t)note_what_is_untried,
            "clang's weak exchanges succeed (unless built with -include backtick_clang.h)");
    }
}

static void perform(struct atomic_call *call, struct operation operation, bool had_company)
{
    const atomic_value old = fetch(call);
    struct history *history = history_of(operation.object, call->size, old);
    const size_t age = call->action == ATOMIC_LOAD ? atomic_choose_store(history, call->order) : 0;
    const bool fails = call->action == ATOMIC_COMPARE_WEAKLY && old == call->value &&
                       atomic_choose_failure(history);
    const bool stores = !fails && would_store(call, old);
    const int order = stores ? call->order : call->failure_order;
    if (call->action != ATOMIC_STORE) {
        history_read(history, age, order);
        call->value = history_store(history, age)->value;
        /* The guards of C++'s static variables are released as locks are. */
        if (order_acquires(order)) {
            happens_before_acquire_at(operation.object);
        }
    }
    if (age > 0 || fails) {
        note_departure(history, operation, age);
    } else {
        access_watch(operation, had_company);
    }
    operation.kind = stores ? operation.kind : OPERATION_LOAD;
    access_end_atomic(operation);
    if (stores) {
        put(call, result_of(call, old));
        history_write(history, fetch(call), order, call->action != ATOMIC_STORE);
    }
    if (order == __ATOMIC_SEQ_CST) {
        touch_sequence(false);
    }
    note_what_is_untried(call);
}

bool gate_atomic(bt_site site, struct atomic_call *call)
{
    const struct operation operation = {call->action == ATOMIC_LOAD    ? OPERATION_LOAD
                                        : call->action == ATOMIC_STORE ? OPERATION_STORE
                                                                       : OPERATION_UPDATE,
                                        (const void *)call->place, call->size};
    /* The others may end while this one is stopped, and the access is then the telling one. */
    const bool had_company = call->is_probed || run.node->task_count > 1;
    run.site = site;
    if (log_arguments_are_open && !call->is_probed && !seat_current->space->has_asan &&
        !access_may_survive_fault() && log_arguments_take(call->action != ATOMIC_LOAD)) {
        call->value = fetch(call);
        return true;
    }
    if (!call->is_probed) {
        access_begin_atomic(operation);
        if (run.is_booting || seat_current->space->has_asan || access_may_survive_fault()) {
            return false;
        }
    }
    if (access_is_between_threads(operation.object)) {
        perform(call, operation, had_company);
    } else {
        perform_plainly(call);
    }
    return true;
}

/* Only a seq_cst fence is a point, since no other has an order with those of other threads. */
void gate_atomic_fence(bt_site site, int order)
{
    if (!preempt_sees_accesses()) {
        return;
    }
    run.site = site;
    sight_catch_up();
    if (order == __ATOMIC_SEQ_CST) {
        /* Where every access is a point, the ticks are to be those of the scripts that count them.
         */
        if (!shared_sites_are_all()) {
            preempt_before((struct operation){OPERATION_FENCE, NULL, 0});
        }
        touch_sequence(true);
    }
    happens_before_fence(order_acquires(order), order_releases(order), order == __ATOMIC_SEQ_CST);
}
