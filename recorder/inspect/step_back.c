#include "recorder/inspect/step_back.h"

#include "engine/base/map.h"

#include "recorder/support/amount.h"
#include <string.h>

enum {
    /* Ever longer stretches are searched, so that an event which is frequent is met few times. */
    FIRST_WINDOW_TICKS = 8,
    WINDOW_GROWTH = 8,
    /* A step takes some microseconds. After this many, a way out of the loop is looked for. */
    FIRST_STEP_BUDGET = 1024,
    STEP_BUDGET_MAX = 1 << 18,
};

/* Of the first `count` probes of the run that has just paused, which began at `start`. */
static void note_last_event(const struct inspector *inspector, const probe_array *probes,
                            const struct position *start, struct position *event,
                            const struct probe **found)
{
    const struct probe_count *counts = inspector->copies.shared->counts;
    size_t last = 0;
    for (size_t at = 0; at < probes->count; at++) {
        last = counts[at].order > counts[last].order ? at : last;
    }
    if (probes->count > 0 && counts[last].order > 0) {
        *found = &probes->items[last];
        position_assign(event, start);
        position_extend(event, counts[last].tick, **found, counts[last].number);
    }
}

/* The same, at the pause itself, which is at `here`. */
static void note_event_here(const struct inspector *inspector, const probe_array *probes,
                            const struct position *here, bool counts_passes, struct position *event,
                            const struct probe **found)
{
    const struct probe *best = NULL;
    for (size_t at = 0; at < probes->count; at++) {
        const bool is_pass = probes->items[at].kind == PROBE_PASS;
        if (inspector->copies.shared->counts[at].is_here != 0 &&
            (is_pass ? counts_passes : best == NULL)) {
            best = &probes->items[at];
        }
    }
    if (best != NULL) {
        *found = best;
        position_assign(event, here);
    }
}

static bool search_legs(struct inspector *inspector, const probe_array *probes,
                        const struct position *end, struct position *event,
                        const struct probe **found, struct error *error)
{
    SCOPED(position_free) struct position reached = {.ticks = end->ticks};
    SCOPED(array_release) probe_array with_leg = {0};
    array_append(&with_leg, probes);
    array_push(&with_leg, (struct probe){0});
    if (!travel_to_tick(inspector, end->ticks, error)) {
        return false;
    }
    for (size_t at = 0; at < end->legs.count && inspector->runner.pause.ticks == end->ticks; at++) {
        array_last(&with_leg) = end->legs.items[at];
        if (!travel_on(inspector, &with_leg, end->ticks + 1, (struct listener){0}, error)) {
            return false;
        }
        note_last_event(inspector, probes, &reached, event, found);
        array_push(&reached.legs, end->legs.items[at]);
        note_event_here(inspector, probes, &reached, at + 1 < end->legs.count, event, found);
    }
    return true;
}

bool step_back_to_event(struct inspector *inspector, const probe_array *probes,
                        struct position *position, const struct probe **found, struct error *error)
{
    SCOPED(position_free) struct position event = {0};
    *found = NULL;
    if (position->legs.count > 0 &&
        !search_legs(inspector, probes, position, &event, found, error)) {
        return false;
    }
    for (uint64_t end = position->ticks, window = FIRST_WINDOW_TICKS; *found == NULL && end > 0;
         window *= WINDOW_GROWTH) {
        const struct position start = {.ticks = left_of(end, window)};
        if (!travel_to_tick(inspector, start.ticks, error) ||
            !travel_on(inspector, probes, end, (struct listener){0}, error)) {
            return false;
        }
        note_last_event(inspector, probes, &start, &event, found);
        note_event_here(inspector, probes, &(struct position){.ticks = end}, false, &event, found);
        end = start.ticks;
    }
    if (*found != NULL) {
        position_assign(position, &event);
    }
    return true;
}

static void extend_to_last_step(struct position *position, const struct trail *trail)
{
    const uint64_t code = array_last(&trail->steps).code;
    uint64_t passes = 0;
    ARRAY_EACH (step, &trail->steps) {
        passes += step->code == code;
    }
    position_extend(position, position->ticks,
                    (struct probe){PROBE_PASS, trail->task, .address = code}, passes);
}

static bool add_step(void *trail, const struct sighting *event)
{
    array_push(&((struct trail *)trail)->steps,
               (struct step){event->code, event->stack_pointer, event->is_ours != 0});
    return true;
}

/* A search for the steps that lead up to the next event of `goal`. */
struct approach {
    struct inspector *inspector;
    struct trail *trail;
    struct probe goal;
    struct pause start; /* of the trail */
    struct map seen;    /* instructions */
};

/* Adds a probe for each instruction that has not been seen, and can follow one that has. */
static bool list_exits(struct approach *approach, probe_array *exits, struct error *error)
{
    struct copies *copies = &approach->inspector->copies;
    struct copy decoder;
    if (!copy_fork(copies, &approach->inspector->runner, &decoder, error)) {
        return false;
    }
    uint64_t *addresses = (uint64_t *)copies->shared->data;
    const size_t capacity = INSPECTION_DATA_BYTES / sizeof *addresses;
    size_t count = 0;
    MAP_EACH (entry, &approach->seen) {
        addresses[count] = entry->key;
        count += count + 1 < capacity;
    }
    copies->shared->size = count;
    const bool has_answered = copy_order(copies, &decoder, ORDER_SUCCESSORS, error);
    copy_end(&decoder);
    count = has_answered ? smaller(copies->shared->data_size / sizeof *addresses, capacity) : 0;
    struct map listed = {0};
    for (size_t at = 0; at < count && exits->count < INSPECTION_PROBES_MAX; at++) {
        const uint64_t address = addresses[at];
        if (map_get(&approach->seen, address).number == 0 &&
            map_get(&listed, address).number == 0) {
            map_put(&listed, address, MAP_NUMBER(1));
            array_push(exits,
                       (struct probe){PROBE_PASS, approach->trail->task, address, .goal = 1});
        }
    }
    map_free(&listed);
    return has_answered;
}

/* Moves the trail's start to its end, and from there at full speed to the first instruction that is
 * new, unless the goal comes first. The runner is left at the start. */
static bool leave_loop(struct approach *approach, bool *has_left, struct error *error)
{
    struct inspector *inspector = approach->inspector;
    struct trail *trail = approach->trail;
    ARRAY_EACH (step, &trail->steps) {
        map_put(&approach->seen, step->code, MAP_NUMBER(1));
    }
    extend_to_last_step(&trail->start, trail);
    SCOPED(array_release) probe_array probes = {0};
    array_push(&probes, approach->goal);
    if (!list_exits(approach, &probes, error) ||
        !travel_on(inspector, &probes, trail->start.ticks + 1, (struct listener){0}, error)) {
        return false;
    }
    const struct pause *pause = &inspector->runner.pause;
    *has_left =
        pause->place == PAUSE_AT_INSTRUCTION && inspector->copies.shared->counts[0].is_here == 0;
    if (!*has_left) {
        return travel_to(inspector, &trail->start, error);
    }
    const uint64_t code = pause->registers.general[REGISTER_CODE_POINTER];
    map_put(&approach->seen, code, MAP_NUMBER(1));
    position_extend(&trail->start, pause->ticks,
                    (struct probe){PROBE_PASS, trail->task, .address = code}, 1);
    return true;
}

/* Fills the trail with the last steps before the goal. Its start may move closer to it. */
static bool approach_goal(struct approach *approach, struct error *error)
{
    struct inspector *inspector = approach->inspector;
    struct trail *trail = approach->trail;
    const struct probe_count *counts = inspector->copies.shared->counts;
    struct probe probes[] = {approach->goal,
                             {PROBE_STEP, trail->task, .goal = FIRST_STEP_BUDGET, .is_logged = 1}};
    if (!travel_to(inspector, &trail->start, error)) {
        return false;
    }
    for (;;) {
        approach->start = inspector->runner.pause;
        trail->steps.count = 0;
        if (approach->start.ticks != trail->start.ticks) {
            return true;
        }
        if (!travel_on(inspector, &(probe_array){probes, .count = ARRAY_LENGTH(probes)},
                       trail->start.ticks + 1, (struct listener){add_step, trail}, error)) {
            return false;
        }
        if (counts[0].is_here != 0 || inspector->runner.pause.place != PAUSE_AT_INSTRUCTION ||
            trail->steps.count == 0) {
            trail->steps.count = left_of(trail->steps.count, counts[1].is_here != 0);
            return true;
        }
        bool has_left = false;
        if (!leave_loop(approach, &has_left, error)) {
            return false;
        }
        probes[1].goal *= has_left ? 1 : 4;
        if (probes[1].goal > STEP_BUDGET_MAX) {
            return error_set(
                error,
                "cannot step back into a loop that ran for over %d instructions; set a "
                "breakpoint before it, and continue backwards",
                STEP_BUDGET_MAX);
        }
    }
}

static bool is_wanted(const struct trail *trail, struct step step, uint64_t stack_pointer)
{
    return step.stack_pointer >= stack_pointer && (trail->task != 0 || !step.is_ours);
}

/* Moves to the trail's last step that is wanted, if it has one. */
static bool follow_trail(struct inspector *inspector, uint64_t stack_pointer, bool *has_moved,
                         struct error *error)
{
    struct trail *trail = &inspector->trail;
    while (trail->steps.count > 0 && !is_wanted(trail, array_last(&trail->steps), stack_pointer)) {
        trail->steps.count--;
    }
    const size_t count = trail->steps.count;
    if (count == 0) {
        return true;
    }
    SCOPED(position_free) struct position position = {0};
    position_assign(&position, &trail->start);
    extend_to_last_step(&position, trail);
    *has_moved = travel_move(inspector, &position, error);
    trail->steps.count = *has_moved ? count - 1 : 0;
    return *has_moved;
}

/* From the end of the trail's start, back over one event of its last leg. */
static bool retrace_leg(struct inspector *inspector, uint64_t stack_pointer, bool *has_moved,
                        struct error *error)
{
    struct trail *trail = &inspector->trail;
    probe_array *legs = &trail->start.legs;
    struct approach approach = {inspector, trail, .goal = array_last(legs)};
    approach.goal.goal = 1;
    legs->count -= --array_last(legs).goal == 0;
    const bool has_trail = approach_goal(&approach, error);
    map_free(&approach.seen);
    if (!has_trail || !follow_trail(inspector, stack_pointer, has_moved, error)) {
        trail->steps.count = 0;
        return false;
    }
    const struct pause *start = &approach.start;
    const struct step step = {0, start->registers.general[REGISTER_STACK_POINTER],
                              start->is_ours != 0};
    if (!*has_moved && start->place == PAUSE_AT_INSTRUCTION &&
        (trail->task == 0 || start->task == trail->task) && is_wanted(trail, step, stack_pointer)) {
        *has_moved = travel_move(inspector, &trail->start, error);
        return *has_moved;
    }
    return true;
}

bool step_back(struct inspector *inspector, const struct position *from, uint64_t task,
               uint64_t stack_pointer, bool *has_moved, struct error *error)
{
    struct trail *trail = &inspector->trail;
    *has_moved = false;
    if (from == &inspector->position && trail->task == task &&
        !follow_trail(inspector, stack_pointer, has_moved, error)) {
        return false;
    }
    if (*has_moved) {
        return true;
    }
    trail->task = task;
    trail->steps.count = 0;
    position_assign(&trail->start, from);
    while (!*has_moved) {
        if (trail->start.legs.count == 0 && task == 0) {
            *has_moved = travel_move(inspector, &trail->start, error);
            return *has_moved;
        }
        if (trail->start.legs.count == 0) {
            struct probe turn = {PROBE_TURN, .task = task};
            const struct probe *found = NULL;
            if (!step_back_to_event(inspector, &(probe_array){&turn, .count = 1}, &trail->start,
                                    &found, error)) {
                return false;
            }
            if (found == NULL) {
                return true;
            }
            if (trail->start.legs.count == 0) {
                position_extend(&trail->start, trail->start.ticks - 1, turn, 1);
            }
        }
        if (!retrace_leg(inspector, stack_pointer, has_moved, error)) {
            return false;
        }
    }
    return true;
}
