#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "recorder/analysis/explain/shrinker.h"

#include <stdlib.h>

enum {
    /* Of the times that a line is passed, those whose number is a power of this are tried alone. */
    PASSES_GROWTH = 3,
    EFFORT_SHARE = 4,
    /* A try of many holds has about this many lines, and this many holds at each. */
    LINES_HELD = 16,
    HOLDS_PER_LINE = 24,
    /* The sample that they come from has this many of a line's first passes, and then ever fewer.
     */
    PASSES_SAMPLED = 64,
    MANY_HOLDS_SHARE = 8,
    MANY_HOLDS_TRIES = 100,
};

/* One time at which the plain schedule lets a thread go on from a line, while another is ready. */
struct chance {
    struct pin hold;        /* lets the other run first */
    uint64_t line;          /* numbered in the order met, so that no path sways a sample */
    uint64_t number, total; /* of the chances at that line */
    uint64_t tick;
};
typedef ARRAY(struct chance) chance_array;

static bool is_tried_alone(uint64_t number)
{
    while (number % PASSES_GROWTH == 0) {
        number /= PASSES_GROWTH;
    }
    return number == 1;
}

static bool is_sampled(uint64_t line, uint64_t number)
{
    return hash_below(hash_at(hash_mix(line), number), number) < PASSES_SAMPLED;
}

/* Returns how many lines there are. */
static size_t read_chances(struct trace *trace, chance_array *chances, struct pool *pool)
{
    SCOPED(map_free) struct map stops = {0};
    SCOPED(map_free) struct map lines = {0};
    SCOPED(map_free) struct map totals = {0};
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick == NULL) {
            break;
        }
        const uint64_t actor = hash_string(tick->actor.name, 0);
        const uint64_t line = map_get(&stops, actor).number;
        const char *path = tick->site.path == NULL ? "" : tick->site.path;
        const uint64_t site = hash_string(path, tick->site.line);
        if (map_get(&lines, site).number == 0) {
            map_put(&lines, site, MAP_NUMBER(lines.count + 1));
        }
        map_put(&stops, actor, map_get(&lines, site));
        const struct trace_decision *turn = tick->decisions.items;
        if (line == 0 || tick->decisions.count == 0 || turn->kind != DECISION_SCHEDULE ||
            turn->option_count < 2) {
            continue;
        }
        const uint64_t count = map_get(&totals, line).number + 1;
        map_put(&totals, line, MAP_NUMBER(count));
        if (is_tried_alone(count) || is_sampled(line, count)) {
            const struct pin hold = {pool_string(pool, turn->rival.name), turn->rival.occurrence,
                                     .rival = pool_string(pool, turn->point),
                                     .rival_occurrence = turn->occurrence};
            array_push(chances, (struct chance){hold, line, count, .tick = number});
        }
    }
    ARRAY_EACH (chance, chances) {
        chance->total = map_get(&totals, chance->line).number;
    }
    return totals.count;
}

/* Every line has a try before any has a second, and rare lines come first: a window that is open
 * in every round of a loop would have been hit by the end of some time slice. */
static int compare_chances(const void *left, const void *right)
{
    const struct chance *ours = left;
    const struct chance *theirs = right;
    if (ours->number != theirs->number) {
        return ours->number < theirs->number ? -1 : 1;
    }
    if (ours->total != theirs->total) {
        return ours->total < theirs->total ? -1 : 1;
    }
    return (ours->tick > theirs->tick) - (ours->tick < theirs->tick);
}

static bool record_plain_run(struct shrinker *shrinker, struct scratch_trace *scratch)
{
    struct experiment *experiment = &shrinker->reducer.experiment;
    const uint64_t ticks_max = experiment->effort.work / EFFORT_SHARE / WORK_PER_RECORDED_TICK;
    const struct observation seen =
        experiment_try(experiment, (struct attempt){.ticks_max = ticks_max});
    if (seen.finding != FINDING_PASSES) {
        return false;
    }
    struct finished_run run = experiment->original;
    run.picks = worker_picks(&experiment->worker);
    run.ending = seen.ending;
    struct recording recording = run_repeat(&run);
    recording.request.cancel = experiment->effort.cancel;
    recording.sibling = shrinker->sibling;
    experiment->work_done += seen.ending.progress.run_ticks * WORK_PER_RECORDED_TICK;
    struct job_ending ending;
    return recording_open(&recording, &shrinker->recorder, scratch, &ending, &error_ignored);
}

static bool hold_once(struct reducer *reducer, const chance_array *chances, uint64_t work_max)
{
    struct experiment *experiment = &reducer->experiment;
    ARRAY_EACH (chance, chances) {
        const pin_array pins = {&chance->hold, .count = 1};
        if (experiment->work_done >= work_max || !experiment_goes_on(experiment)) {
            break;
        }
        if (is_tried_alone(chance->number) && reduce_to_pins(reducer, &pins)) {
            return true;
        }
    }
    return false;
}

/* A later pass stands for more that the sample left out, so holds are spread evenly over the run.
 */
static bool is_held(const struct chance *chance, size_t line_count, uint64_t attempt)
{
    const uint64_t bits = hash_at(hash_mix(chance->line), ~attempt);
    const uint64_t odds = HOLDS_PER_LINE * larger(chance->number, PASSES_SAMPLED) / PASSES_SAMPLED;
    return hash_below(bits, larger(line_count, (uint64_t)2 * LINES_HELD)) < LINES_HELD &&
           hash_below(hash_at(bits, chance->number), chance->total) < odds;
}

/* For a failure that needs several holds. Unlike the departures of a fuzz, these do not depend on
 * one another, so the needless ones are soon left out. */
static void hold_often(struct reducer *reducer, const chance_array *chances, size_t line_count)
{
    struct experiment *experiment = &reducer->experiment;
    const uint64_t work_max = experiment->work_done + experiment->effort.work / MANY_HOLDS_SHARE;
    pin_array *holds = &reducer->departures;
    for (uint64_t attempt = 0; attempt < MANY_HOLDS_TRIES && experiment->work_done < work_max &&
                               experiment_goes_on(experiment);
         attempt++) {
        holds->count = 0;
        ARRAY_EACH (chance, chances) {
            if (is_held(chance, line_count, attempt)) {
                array_push(holds, chance->hold);
            }
        }
        if (reduce_to_pins(reducer, holds)) {
            reduce_pins(reducer);
            break;
        }
    }
    holds->count = 0;
}

void shrink_to_holds(struct shrinker *shrinker)
{
    struct reducer *reducer = &shrinker->reducer;
    const uint64_t work_max =
        reducer->experiment.work_done + reducer->experiment.effort.work / EFFORT_SHARE;
    struct scratch_trace scratch;
    if (!record_plain_run(shrinker, &scratch)) {
        return;
    }
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) chance_array chances = {0};
    const size_t line_count = read_chances(scratch.trace, &chances, &pool);
    scratch_trace_close(&scratch);
    if (chances.count > 1) {
        qsort(chances.items, chances.count, sizeof *chances.items, compare_chances);
    }
    if (!hold_once(reducer, &chances, work_max)) {
        hold_often(reducer, &chances, line_count);
    }
}
