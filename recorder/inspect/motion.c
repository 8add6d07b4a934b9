/* An inspector's moves from event to event, and its scans. */
#include "recorder/inspect/inspector.h"

#include "recorder/inspect/step_back.h"
#include "recorder/inspect/travel.h"

#include <string.h>

static void add_probes(probe_array *probes, const probe_array *given, uint64_t goal, bool is_logged)
{
    ARRAY_EACH (probe, given) {
        array_push(probes, *probe);
        array_last(probes).goal = goal;
        array_last(probes).is_logged = is_logged;
    }
}

bool inspector_scan(struct inspector *inspector, const probe_array *probes,
                    bool (*listen)(void *context, const struct sighting *event), void *context,
                    struct error *error)
{
    SCOPED(array_release) probe_array logged = {0};
    add_probes(&logged, probes, 0, true);
    return travel_to_tick(inspector, 0, error) &&
           travel_on(inspector, &logged, UINT64_MAX, (struct listener){listen, context}, error);
}

/* A task that waits in a call is shown at that call, so its step is all the rest of it. */
static bool find_step(struct inspector *inspector, uint64_t task, struct probe *step,
                      struct error *error)
{
    struct registers registers;
    if (!inspector_registers(inspector, task, &registers, error)) {
        return false;
    }
    *step = registers.is_in_call != 0
                ? (struct probe){PROBE_PASS, task,
                                 .address = registers.general[REGISTER_CODE_POINTER] + 1}
                : (struct probe){PROBE_STEP, .task = task};
    step->goal = 1;
    return true;
}

/* Of those whose event is at the pause, one of the first of these kinds that any has; or NULL. */
static const struct probe *find_here(const struct inspector *inspector, const probe_array *probes,
                                     const enum probe_kind kinds[3])
{
    const struct probe *any = NULL;
    for (size_t rank = 0; rank < 3; rank++) {
        for (size_t at = 0; at < probes->count; at++) {
            if (inspector->copies.shared->counts[at].is_here != 0) {
                any = &probes->items[at];
                if (any->kind == kinds[rank]) {
                    return any;
                }
            }
        }
    }
    return any;
}

bool inspector_forward(struct inspector *inspector, const probe_array *probes, uint64_t stepped,
                       struct halt *halt, struct error *error)
{
    static const enum probe_kind cheapest[] = {PROBE_STEP, PROBE_PASS, PROBE_WRITE};
    static const enum probe_kind most_telling[] = {PROBE_WRITE, PROBE_STEP, PROBE_PASS};
    *halt = (struct halt){.kind = HALT_END};
    if (inspector->pause.place == PAUSE_AT_END) {
        return true;
    }
    SCOPED(array_release) probe_array goals = {0};
    if (stepped != 0) {
        array_push(&goals, (struct probe){0});
    }
    add_probes(&goals, probes, 1, false);
    if ((stepped != 0 && !find_step(inspector, stepped, goals.items, error)) ||
        !travel_back(inspector, error)) {
        return false;
    }
    inspector->runner_is_here = false;
    if (!copy_run(&inspector->copies, &inspector->runner, &goals, UINT64_MAX, (struct listener){0},
                  error)) {
        return false;
    }
    const struct pause *pause = &inspector->runner.pause;
    const struct probe *way = find_here(inspector, &goals, cheapest);
    const struct probe *reason = find_here(inspector, &goals, most_telling);
    const bool is_same_tick = pause->ticks == inspector->position.ticks;
    const bool is_adrift = pause->place == PAUSE_AT_INSTRUCTION &&
                           (way == NULL || (inspector->is_adrift && is_same_tick));
    if (is_adrift && !is_same_tick) {
        inspector->position.ticks = pause->ticks;
        inspector->position.legs.count = 0;
    } else if (!is_adrift && way != NULL) {
        position_extend(&inspector->position, pause->ticks, *way, 1);
    }
    travel_arrive(inspector, &inspector->position);
    inspector->is_adrift = is_adrift;
    if (reason != NULL) {
        *halt =
            (struct halt){stepped != 0 && reason == goals.items ? HALT_STEP : HALT_PROBE, *reason};
    } else if (pause->place != PAUSE_AT_END) {
        halt->kind = HALT_CANCELLED;
    }
    return true;
}

/* All that the probes watch, with zeroes for what cannot be read. */
static void read_watched(struct inspector *inspector, const probe_array *probes, struct text *bytes)
{
    ARRAY_EACH (probe, probes) {
        for (uint64_t at = 0; probe->kind == PROBE_WRITE && at < probe->size; at++) {
            char byte = 0;
            inspector_read(inspector, probe->space, probe->address + at, &byte, 1);
            text_append_bytes(bytes, &byte, 1);
        }
    }
}

static bool take_step_back(struct inspector *inspector, const probe_array *probes, uint64_t task,
                           struct halt *halt, struct error *error)
{
    SCOPED(text_free) struct text after = {0};
    SCOPED(text_free) struct text before = {0};
    struct registers registers;
    read_watched(inspector, probes, &after);
    bool has_moved = false;
    if (!inspector_registers(inspector, task, &registers, error) ||
        !step_back(inspector, &inspector->position, task,
                   registers.is_in_call != 0 ? registers.general[REGISTER_STACK_POINTER] : 0,
                   &has_moved, error)) {
        return false;
    }
    *halt = (struct halt){.kind = has_moved ? HALT_STEP : HALT_START};
    read_watched(inspector, probes, &before);
    size_t offset = 0;
    ARRAY_EACH (probe, probes) {
        if (probe->kind == PROBE_WRITE && probe->size > 0) {
            if (memcmp(text_string(&before) + offset, text_string(&after) + offset, probe->size) !=
                0) {
                *halt = (struct halt){HALT_PROBE, *probe};
            }
            offset += probe->size;
        }
    }
    return true;
}

/* If the write is the first thing in its tick, the writer is shown in the call that it waits in. */
static bool go_before_write(struct inspector *inspector, struct position *write,
                            struct error *error)
{
    if (write->legs.count == 0) {
        position_extend(write, write->ticks - 1, (struct probe){.kind = PROBE_TURN}, 1);
    }
    bool has_moved = false;
    if (!step_back(inspector, write, 0, 0, &has_moved, error)) {
        return false;
    }
    if (inspector->pause.place != PAUSE_BETWEEN_TICKS) {
        return true;
    }
    const task_facts_array *tasks = inspector_tasks(inspector, error);
    if (tasks == NULL || !travel_to(inspector, write, error)) {
        return false;
    }
    inspector->is_before_tick = true;
    ARRAY_EACH (task, tasks) {
        if (task->task == inspector->runner.pause.task) {
            inspector->pause.task = task->task;
        }
    }
    return true;
}

static bool continue_back(struct inspector *inspector, const probe_array *given, struct halt *halt,
                          struct error *error)
{
    SCOPED(array_release) probe_array probes = {0};
    SCOPED(position_free) struct position position = {0};
    add_probes(&probes, given, 0, false);
    position_assign(&position, &inspector->position);
    const struct probe *found = NULL;
    if (probes.count > 0 && !step_back_to_event(inspector, &probes, &position, &found, error)) {
        return false;
    }
    if (found == NULL) {
        struct probe first = {PROBE_STEP, .goal = 1};
        *halt = (struct halt){.kind = HALT_START};
        return travel_move(inspector, &(struct position){0, {&first, .count = 1}}, error);
    }
    *halt = (struct halt){HALT_PROBE, *found};
    return found->kind == PROBE_WRITE ? go_before_write(inspector, &position, error)
                                      : travel_move(inspector, &position, error);
}

bool inspector_backward(struct inspector *inspector, const probe_array *probes, uint64_t stepped,
                        struct halt *halt, struct error *error)
{
    inspector->copies.was_cancelled = false;
    if (stepped != 0 ? take_step_back(inspector, probes, stepped, halt, error)
                     : continue_back(inspector, probes, halt, error)) {
        return true;
    }
    *halt = (struct halt){.kind = HALT_CANCELLED};
    return inspector->copies.was_cancelled;
}
