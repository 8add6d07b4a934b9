#include "engine/inspect/probes.h"

#include "engine/base/invariant.h"
#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/inspect/facts.h"
#include "engine/inspect/guards.h"
#include "engine/inspect/modules.h"
#include "engine/inspect/traps.h"
#include "engine/memory/area.h"
#include "engine/memory/pages.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/inspection.h"

#include <string.h>
#include <sys/mman.h>

struct probe_state {
    struct probe probe;
    uint64_t tick, number; /* of its latest event */
    uint8_t *seen;         /* of a write or a change */
    bool has_seen;         /* its space has been shown */
};

struct probe_tables {
    struct probe_state states[INSPECTION_PROBES_MAX];
    uint32_t fired[INSPECTION_PROBES_MAX]; /* at this moment */
    uint8_t seen[INSPECTION_WATCHED_BYTES_MAX], read[INSPECTION_WATCHED_BYTES_MAX];
};

static PERSISTENT struct {
    struct inspection *inspection;
    struct probe_tables *tables;
    size_t count, fired_count;
    uint64_t moments, modules_loaded;
    bool follows_code, steps_always, steps_tasks;
} probes;

#define STATES_EACH(state)                                                                         \
    for (struct probe_state *state = probes.tables->states;                                        \
         state < probes.tables->states + probes.count; state++)

static bool is_watch(const struct probe *probe)
{
    return probe->kind == PROBE_WRITE || probe->kind == PROBE_CHANGE;
}

/* NULL unless it is really mapped there. */
static const struct space *shown_space_of(const struct probe *probe)
{
    const struct space *running = seat_current->space;
    if (running->serial != probe->space) {
        const struct area *area = space_area_at(running, probe->address);
        if (area != NULL && (area->flags & AREA_SHARED) != 0) {
            return running;
        }
    }
    const struct space *space = facts_find_space(probe->space);
    return space != NULL && space->own.slot->resident == &space->own ? space : NULL;
}

/* NULL if they cannot be read now. */
static const void *bytes_of(const struct probe *probe)
{
    if (probe->address >= REGIONS_START) {
        const struct stack *stack = stack_holding((const void *)probe->address);
        if (stack != NULL && probe->address >= (uintptr_t)stack->reached &&
            probe->address + probe->size <= (uintptr_t)stack->top) {
            return (const void *)probe->address;
        }
    }
    const struct space *space = shown_space_of(probe);
    if (space != NULL &&
        space_measure(space, probe->address, probe->size, PROT_READ) == probe->size) {
        const struct view *view = space_view(space, probe->address);
        return view->slot->resident == view ? (const void *)probe->address : NULL;
    }
    return probe->address >= REGIONS_START &&
                   traps_read(probe->address, probes.tables->read, probe->size) == probe->size
               ? probes.tables->read
               : NULL;
}

void probes_note_mapping(void)
{
    STATES_EACH(state)
    {
        const struct probe *probe = &state->probe;
        if (is_watch(probe) && !state->has_seen &&
            (probe->address >= REGIONS_START || shown_space_of(probe) != NULL)) {
            const void *bytes = bytes_of(probe);
            if (bytes != NULL) {
                memcpy(state->seen, bytes, probe->size);
            }
            state->has_seen = true;
        }
    }
}

void probes_begin(struct inspection *inspection)
{
    struct probe_tables *tables =
        probes.tables != NULL ? probes.tables : region_map_anywhere(sizeof *tables);
    INVARIANT(inspection->probe_count <= INSPECTION_PROBES_MAX);
    probes = (__typeof__(probes)){inspection, tables, inspection->probe_count,
                                  .modules_loaded = space_modules_loaded};
    traps_clear();
    guards_clear();
    size_t watched_bytes = 0;
    for (size_t at = 0; at < probes.count; at++) {
        const struct probe probe = inspection->probes[at];
        tables->states[at] = (struct probe_state){probe, .seen = tables->seen + watched_bytes};
        inspection->counts[at] = (struct probe_count){0};
        if (is_watch(&probe)) {
            INVARIANT(probe.size <= INSPECTION_WATCHED_BYTES_MAX - watched_bytes);
            memset(tables->states[at].seen, 0, probe.size);
            watched_bytes += probe.size;
        } else if (probe.kind == PROBE_PASS) {
            traps_add(probe.address, probe.module);
        }
        probes.follows_code |=
            probe.kind != PROBE_CHANGE && probe.kind != PROBE_TURN && probe.kind != PROBE_END;
        probes.steps_tasks |= probe.kind == PROBE_STEP;
        /* The engine's own memory, light tasks' stacks included, cannot be guarded. */
        const bool lacks_hardware = probe.kind == PROBE_WRITE && inspection->has_hardware == 0;
        if (lacks_hardware && probe.address + probe.size <= REGIONS_START) {
            guards_add(probe.address, probe.size);
        } else {
            probes.steps_always |= lacks_hardware || probe.kind == PROBE_USER_CODE;
        }
    }
    probes_note_mapping();
}

bool probes_follow_code(void)
{
    return probes.follows_code;
}

static bool concerns(const struct probe *probe, uint64_t task)
{
    return probe->task == 0 || probe->task == task;
}

bool probes_need_steps(uint64_t task)
{
    if (probes.steps_tasks) {
        STATES_EACH(state)
        {
            if (state->probe.kind == PROBE_STEP && concerns(&state->probe, task)) {
                return true;
            }
        }
    }
    return probes.steps_always;
}

/* NULL unless they differ from those last seen. */
static const void *new_bytes_of(const struct probe_state *state)
{
    const void *bytes = state->has_seen ? bytes_of(&state->probe) : NULL;
    return bytes != NULL && memcmp(bytes, state->seen, state->probe.size) != 0 ? bytes : NULL;
}

bool probes_see_write(void)
{
    STATES_EACH(state)
    {
        if (state->probe.kind == PROBE_WRITE && new_bytes_of(state) != NULL) {
            return true;
        }
    }
    return false;
}

static bool take_new_bytes(struct probe_state *state)
{
    const void *bytes = new_bytes_of(state);
    if (bytes != NULL) {
        memcpy(state->seen, bytes, state->probe.size);
    }
    return bytes != NULL;
}

static bool fires(struct probe_state *state, const struct moment *moment)
{
    const struct probe *probe = &state->probe;
    const bool is_instruction = moment->place == PAUSE_AT_INSTRUCTION;
    switch (probe->kind) {
    case PROBE_PASS:
        return is_instruction && probe->address == moment->code && concerns(probe, moment->task) &&
               modules_match(probe->address, probe->module);
    case PROBE_WRITE:
        return !moment->hides_writes && take_new_bytes(state);
    case PROBE_CHANGE:
        return !is_instruction && take_new_bytes(state);
    case PROBE_STEP:
        return is_instruction && concerns(probe, moment->task);
    case PROBE_USER_CODE:
        return is_instruction && run.phase >= PHASE_ATOMIC && site_is_in_program(moment->code);
    case PROBE_LOAD:
        return is_instruction && probes.modules_loaded != space_modules_loaded;
    case PROBE_TURN:
        return moment->place == PAUSE_BETWEEN_TICKS && concerns(probe, moment->task);
    default:
        return moment->place == PAUSE_AT_END;
    }
}

static void log_event(const struct probe_state *state, const struct moment *moment)
{
    struct inspection *inspection = probes.inspection;
    const struct probe *probe = &state->probe;
    struct sighting *event = (struct sighting *)(inspection->data + inspection->data_size);
    *event = (struct sighting){(uint64_t)(state - probes.tables->states),
                               state->tick,
                               state->number,
                               moment->task,
                               moment->code,
                               moment->stack_pointer,
                               moment->is_ours,
                               is_watch(probe) ? probe->size : 0};
    if (probe->kind == PROBE_WRITE) {
        event->code = facts_is_users(moment->code) ? moment->code - 1 : facts_find_users_call();
    }
    memcpy(event->bytes, state->seen, event->size);
    inspection->data_size += sighting_bytes(event->size);
}

bool probes_visit(const struct moment *moment)
{
    bool has_reached_goal = false;
    probes.fired_count = 0;
    probes.moments++;
    STATES_EACH(state)
    {
        if (fires(state, moment)) {
            const size_t index = (size_t)(state - probes.tables->states);
            probes.tables->fired[probes.fired_count++] = (uint32_t)index;
            state->number = state->tick == moment->tick ? state->number + 1 : 1;
            state->tick = moment->tick;
            has_reached_goal |= ++probes.inspection->counts[index].total == state->probe.goal;
            if (state->probe.is_logged != 0) {
                log_event(state, moment);
            }
        }
    }
    if (moment->place == PAUSE_AT_INSTRUCTION) {
        probes.modules_loaded = space_modules_loaded;
    }
    return has_reached_goal;
}

void probes_pass_moment(void)
{
    for (size_t at = 0; at < probes.fired_count; at++) {
        const struct probe_state *state = &probes.tables->states[probes.tables->fired[at]];
        struct probe_count *count = &probes.inspection->counts[probes.tables->fired[at]];
        count->tick = state->tick;
        count->number = state->number;
        /* A write is the work of the instruction before. */
        count->order = 2 * probes.moments + !is_watch(&state->probe);
    }
}

void probes_stay_at_moment(void)
{
    for (size_t at = 0; at < probes.fired_count; at++) {
        probes.inspection->counts[probes.tables->fired[at]].is_here = 1;
    }
}

bool probes_log_is_full(void)
{
    const size_t most_per_moment = INSPECTION_WATCHED_BYTES_MAX + probes.count * sighting_bytes(1);
    return probes.fired_count > 0 &&
           probes.inspection->data_size + most_per_moment > INSPECTION_DATA_BYTES;
}
