#include "engine/code/breakpoints.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/code/arming.h"
#include "engine/code/displaced.h"
#include "engine/code/instruction.h"
#include "engine/code/placement.h"
#include "engine/code/stops.h"
#include "engine/code/tear.h"
#include "engine/core/address.h"
#include "engine/core/decide.h"
#include "engine/core/name.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/sight.h"
#include "engine/core/site.h"
#include "engine/core/step.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/delivery.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/server.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/coverage.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/act.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/operation.h"
#include "engine/protocol/option.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"
#include "engine/search/swarm.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* A pass costs two microseconds. After this many in a run, the sample's stops get no more. */
    SAMPLED_PASSES_MAX = PLACEMENT_PASSES_MAX,
    /* A stop whose pin is for a thread that never comes must not slow the others for ever. */
    PINNED_PASSES_MAX = 8 * PLACEMENT_PASSES_MAX,
};

enum {
    PICK_GO_ON,
    PICK_PREEMPT,
    PICK_TEAR
};

/* What has happened at one stop in this run. */
struct history {
    struct text name; /* all but the thread's part */
    uint64_t passes, sampled_passes;
    size_t pins_left;
};

/* One thread at one stop. */
struct pass {
    struct stop stop;
    struct instruction instruction;
    const char *callee; /* or NULL */
    struct tear tear;
};

static bool is_decided;

static RARELY_WRITTEN struct {
    bool is_on;
    uint64_t space_serial;
    size_t module_count; /* when that space was last armed */
    struct map histories;
    uint64_t sampled_passes;
    struct pass diverted; /* on its way from the signal's handler to the engine's stack */
} breakpoints;

/* Between ticks the loader is never in the middle of mapping a library. */
static void arm_newcomers(void)
{
    const bt_task *task = task_of(scheduler_current());
    struct thread *thread = task == NULL ? NULL : task->thread;
    if (thread == NULL || thread->has_ended || !task->actor.is_thread ||
        server_runs_to_waits(task->actor.node)) {
        return;
    }
    struct space *space = thread->process->space;
    if ((thread->process->threads.count > 1 || space->has_shared) &&
        (space->serial != breakpoints.space_serial ||
         space->modules.count != breakpoints.module_count)) {
        breakpoints.space_serial = space->serial;
        breakpoints.module_count = space->modules.count;
        seat_take(task->actor.seat);
        arming_arm(space);
    }
}

static void on_clone(void);

/* Otherwise the plain answer of a prologue would stand for the whole run. */
static void decide_after_prologue(void)
{
    if (!is_decided && !run.is_in_prologue) {
        on_clone();
    }
}

static void on_clone(void)
{
    const bool is_due = !is_decided && !server_runs_to_waits(run.node);
    if (is_due && run.is_in_prologue) {
        scheduler_call_after_ticks(decide_after_prologue);
    } else if (is_due) {
        is_decided = true;
        if (placement_decide(seat_current->space)) {
            breakpoints.is_on = true;
            scheduler_call_after_ticks(arm_newcomers);
        }
    }
    if (breakpoints.is_on) {
        arm_newcomers();
    }
}

void breakpoints_start(void)
{
    process_on_clone = on_clone;
}

static struct history *history_of(const struct stop *stop)
{
    const uint64_t key = hash_at((uintptr_t)stop->function, stop->ordinal);
    struct history *history = map_get(&breakpoints.histories, key).pointer;
    if (history == NULL) {
        const uint32_t function_key = stops_key_of(stop->module.elf, stop->function);
        history =
            MEMORY_NEW(struct history,
                       .sampled_passes = arming_is_sampled(stop) ? placement_sampled_passes() : 0,
                       .pins_left = placement_count_pins(function_key, stop->ordinal));
        text_append_number(&history->name, stop->ordinal);
        text_append(&history->name, PLACEMENT_FUNCTION_WORDS);
        stops_name_function(stop->module.elf, stop->function, &history->name);
        map_put(&breakpoints.histories, key, MAP_POINTER(history));
    }
    return history;
}

static bool is_sampled(const struct history *history)
{
    return history->passes < history->sampled_passes &&
           breakpoints.sampled_passes < SAMPLED_PASSES_MAX;
}

static bool is_wanted(const struct history *history)
{
    return is_sampled(history) || (history->pins_left > 0 && history->passes < PINNED_PASSES_MAX);
}

/* A task counts as a thread once it has created one, which a library may do unasked. It must still
 * be atomic to other tasks. */
static bool is_cooperative(void)
{
    return !scheduler_current()->is_thread ||
           (thread_current()->creator == NULL && run.has_spawned && !every_task_races);
}

/* Nodes share their libraries' variables, which a crash at a stop could leave half written for all.
 */
static bool may_be_preempted(const struct stop *stop)
{
    return run.phase == PHASE_TASK && !is_cooperative() && !run.is_allowed &&
           (run.node == node_of_test || !process_current()->is_under_test ||
            stop->module.elf == seat_current->space->modules.items[0].elf);
}

static bool could_be_overtaken(const struct pass *pass, const greg_t *registers)
{
    return run.node->task_count > 1 &&
           !coverage_is_counter((void *)instruction_operand_address(&pass->instruction, registers));
}

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    const struct pass *pass = point->context;
    if (option == PICK_TEAR) {
        text_append(operand, pass->tear.kind == TEAR_UPDATE ? "the update" : "the copy");
    }
    return option == PICK_GO_ON     ? OPTION_NONE
           : option == PICK_PREEMPT ? OPTION_PREEMPT
                                    : OPTION_TEAR;
}

/* Each preemption may spoil the one that a bug needs, so a run should have only a few. How many
 * passes it will make is not known, and is guessed within wide bounds from what is armed. */
static uint64_t sample(const struct point *point, uint64_t bits)
{
    const uint64_t depth = MAX(1, placement_sampled_passes() / 8);
    const struct swarm_rate swarm = {"preemption", .one_in_min = MAX(2, arming_count() / 64),
                                     .one_in_max = MAX(8, arming_count() / 8) * depth};
    return swarm_fires(swarm_draw(&swarm, 0), bits) ? 1 + bits % (point->option_count - 1)
                                                    : PICK_GO_ON;
}

static enum rate rate_of(const struct point *point, uint64_t option)
{
    (void)point, (void)option;
    return RATE_BREAKPOINT;
}

static uint64_t decide_pass(struct pass *pass, struct history *history, const greg_t *registers)
{
    const struct stop *stop = &pass->stop;
    const uint32_t function_key = stops_key_of(stop->module.elf, stop->function);
    struct name *name =
        name_join(hash_at(run.actor->key + stop->ordinal, (uintptr_t)stop->function),
                  run.actor->text, ACT_STOP_WORDS, history->name.bytes);
    const uint64_t occurrence = ++name->decisions;
    const bool is_pinned =
        history->pins_left > 0 &&
        placement_pins_pass(function_key, stop->ordinal, run.actor->key, occurrence);
    history->pins_left -= is_pinned;
    if (!(is_pinned || is_sampled(history)) || !could_be_overtaken(pass, registers)) {
        return PICK_GO_ON;
    }
    pass->callee = pass->instruction.flow == FLOW_NEXT
                       ? NULL
                       : stops_callee(stop->module.elf, stop->address - stop->module.bias);
    pass->tear = tear_find(&pass->instruction, pass->callee, registers);
    return decide(&(struct point){DECISION_FAULT, DECISION_IS_SAMPLED,
                                  pass->tear.kind == TEAR_NONE ? PICK_TEAR : PICK_TEAR + 1, name,
                                  (bt_site)(stop->address | SITE_ADDRESS_TAG), occurrence,
                                  .describe = describe, .sample = sample, .rate_of = rate_of,
                                  .context = pass});
}

/* The registers stand at a stop. */
static void go_on(const struct stop *stop, const struct instruction *instruction,
                  const uint8_t *bytes, greg_t *registers)
{
    if ((run.phase >= PHASE_PROPERTY && !is_wanted(history_of(stop))) ||
        !displaced_run(instruction, bytes, registers)) {
        arming_disarm(seat_current->space, stop);
    }
}

static void note_preemption(const struct pass *pass, const void *address)
{
    const struct memory_operand *memory = &pass->instruction.memory;
    const char *when = pass->tear.kind == TEAR_NONE ? "before" : "in the middle of";
    if (pass->callee != NULL) {
        EMIT_NOTE("preempted %s a call of %s", when, pass->callee);
    } else {
        EMIT_NOTE("preempted %s %s %s", when,
                  !memory->writes ? "a read of"
                  : memory->reads ? "an update of"
                                  : "a write to",
                  address_text(address));
    }
}

static void give_way(uintptr_t address)
{
    const struct operation operation = {OPERATION_INSTRUCTION, (const void *)address, 0};
    const bool was_alone = scheduler_ready_count() == 0;
    const uint64_t next_tick = run.ticks + 1;
    /* No hook tells what the thread does on either side of this point. */
    sight_leave();
    preempt_give_way(operation);
    /* A spinner is woken by the end of the tick, and so behind this thread. */
    if (was_alone && run.ticks == next_tick && scheduler_ready_count() > 0) {
        preempt_give_way(operation);
    }
    sight_leave();
}

static void preempt_at_stop(struct frame *frame)
{
    struct pass pass = breakpoints.diverted;
    struct thread *thread = thread_current();
    greg_t *registers = frame->registers;
    const bt_site site = run.site;
    const void *address = (const void *)instruction_operand_address(&pass.instruction, registers);
    thread_set_site((bt_site)(pass.stop.address | SITE_ADDRESS_TAG | SITE_CALLERS_TAG));
    note_preemption(&pass, address);
    tear_begin(&pass.tear, &pass.instruction, registers);
    give_way(pass.stop.address);
    const greg_t stack_pointer = registers[REG_RSP];
    if (signal_needs_look(thread)) {
        signal_deliver(thread, frame, -1);
    }
    run.site = site;
    /* To its own thread's handlers an update is whole, so after one it begins again. */
    if (registers[REG_RSP] != stack_pointer) {
        return;
    }
    tear_finish(&pass.tear);
    uint8_t bytes[INSTRUCTION_BYTES_MAX];
    if (arming_find(seat_current->space, pass.stop.address, &pass.stop) &&
        arming_decode(&pass.stop, bytes, &pass.instruction)) {
        go_on(&pass.stop, &pass.instruction, bytes, registers);
    }
}

/* A program that copies its own code, as some that compile at run time do, takes the breakpoints
 * along. Such a run shows nothing. */
static void halt_if_copied(uintptr_t address)
{
    if (space_module_at(seat_current->space, address) == NULL &&
        user_measure((long)address, 1, PROT_READ) == 1 &&
        *(const uint8_t *)address == ARMING_BYTE) {
        run_halt(SITE_NONE, "it ran a copy of code that had a breakpoint");
    }
}

bool breakpoints_take(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (!breakpoints.is_on) {
        return false;
    }
    struct pass pass = {0};
    if (!arming_find(seat_current->space, (uintptr_t)registers[REG_RIP], &pass.stop)) {
        halt_if_copied((uintptr_t)registers[REG_RIP]);
        return false;
    }
    uint8_t bytes[INSTRUCTION_BYTES_MAX];
    if (!arming_decode(&pass.stop, bytes, &pass.instruction)) {
        arming_disarm(seat_current->space, &pass.stop);
        return true;
    }
    uint64_t pick = PICK_GO_ON;
    /* An observer may be running only for a recording, so its passes do not count. */
    if (run.phase >= PHASE_PROPERTY) {
        struct history *history = history_of(&pass.stop);
        pick = may_be_preempted(&pass.stop) ? decide_pass(&pass, history, registers) : pick;
        breakpoints.sampled_passes += is_sampled(history);
        history->passes++;
    }
    if (pick == PICK_GO_ON) {
        go_on(&pass.stop, &pass.instruction, bytes, registers);
    } else {
        pass.tear.kind = pick == PICK_TEAR ? pass.tear.kind : TEAR_NONE;
        breakpoints.diverted = pass;
        frame_divert(context, preempt_at_stop);
    }
    return true;
}
