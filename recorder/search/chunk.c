#include "recorder/search/chunk.h"

struct unit *unit_insert(struct unit **link, struct turn *turn)
{
    struct unit *unit = memory_resize(NULL, 0, sizeof *unit);
    *unit = (struct unit){*link, turn, .most_runs = UNIT_UNBOUNDED, .grain_options = 1};
    *link = unit;
    return unit;
}

void unit_remove(struct unit **link)
{
    struct unit *unit = *link;
    *link = unit->next;
    array_free(&unit->wheels);
    array_free(&unit->tallies);
    array_free(&unit->picks);
    array_free(&unit->hashes);
    memory_resize(unit, sizeof *unit, 0);
}

void unit_reset(struct unit *unit)
{
    unit->state = UNIT_WAITING;
    unit->tallies.count = 0;
    unit->stands = unit->ends_job = unit->has_logs = unit->is_cut = false;
}

struct unit *unit_cut_runs(struct unit *unit, uint64_t runs)
{
    if (runs >= unit->most_runs) {
        return NULL;
    }
    struct unit *rest = unit_insert(&unit->next, unit->turn);
    rest->first_run = unit->first_run + runs;
    if (unit->most_runs != UNIT_UNBOUNDED) {
        rest->most_runs = unit->most_runs - runs;
    }
    unit->most_runs = runs;
    return rest;
}

/* The outermost wheel that the job turned is the measure of what one job gets through. */
void unit_take_wheels(struct unit *rest, const struct unit *before, wheel_array *wheels)
{
    rest->wheels = *wheels;
    *wheels = (wheel_array){0};
    for (size_t depth = 0; depth < rest->wheels.count; depth++) {
        const uint64_t began = depth < before->wheels.count ? before->wheels.items[depth].pick : 0;
        if (rest->wheels.items[depth].pick > began) {
            rest->grain_depth = depth;
            rest->grain_options = rest->wheels.items[depth].pick - began;
            return;
        }
    }
}

/* The unit keeps `options` of the wheel at `depth`, the current one included, and stops turning
 * those outside it. */
static void cut_wheel(struct unit *unit, size_t depth, uint64_t options)
{
    wheel_array rest = {0};
    for (size_t at = 0; at <= depth; at++) {
        struct wheel *wheel = &unit->wheels.items[at];
        array_push(&rest, *wheel);
        wheel->end = wheel->pick + (at == depth ? options : 1);
    }
    array_last(&rest).pick += options - 1;
    while (rest.count > 0 && ++array_last(&rest).pick >= array_last(&rest).end) {
        rest.count--;
    }
    if (rest.count == 0) {
        array_free(&rest);
        return;
    }
    struct unit *next = unit_insert(&unit->next, unit->turn);
    next->wheels = rest;
    next->grain_depth = unit->grain_depth;
    next->grain_options = unit->grain_options;
}

/* Grains that one wheel does not have are made up by the options of those outside it. */
void unit_cut_grains(struct unit *unit, uint64_t grains)
{
    const bool reaches_grain = unit->grain_depth < unit->wheels.count;
    size_t depth = reaches_grain ? unit->grain_depth + 1 : unit->wheels.count;
    uint64_t options_in_grain = reaches_grain ? unit->grain_options : 1;
    while (depth-- > 0) {
        const struct wheel *wheel = &unit->wheels.items[depth];
        const uint64_t options = wheel->end - wheel->pick;
        const uint64_t available = (options - 1) / options_in_grain + 1;
        if (grains <= available) {
            cut_wheel(unit, depth, grains < available ? grains * options_in_grain : options);
            return;
        }
        grains -= available - 1;
        options_in_grain = 1;
    }
}

bool unit_halve(struct unit *unit)
{
    for (size_t depth = 0; depth < unit->wheels.count; depth++) {
        const struct wheel *wheel = &unit->wheels.items[depth];
        if (wheel->end - wheel->pick > 1) {
            cut_wheel(unit, depth, (wheel->end - wheel->pick) / 2);
            return true;
        }
    }
    return false;
}
