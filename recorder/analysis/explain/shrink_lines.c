#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "recorder/analysis/explain/shrinker.h"

#include <stdlib.h>

enum {
    /* Of the times that a line is passed, those whose number is a power of this are kept. */
    PASSES_GROWTH = 3,
    EFFORT_SHARE = 4,
};

/* One time at which the plain schedule lets a thread go on from a line, while another is ready. */
struct chance {
    struct pin hold;        /* lets the other run first */
    uint64_t line;          /* a key */
    uint64_t number, total; /* of the chances at that line */
    uint64_t tick;
};
typedef ARRAY(struct chance) chance_array;

static bool is_kept(uint64_t number)
{
    while (number % PASSES_GROWTH == 0) {
        number /= PASSES_GROWTH;
    }
    return number == 1;
}

static void read_chances(struct trace *trace, chance_array *chances, struct pool *pool)
{
    SCOPED(map_free) struct map stops = {0};
    SCOPED(map_free) struct map totals = {0};
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick == NULL) {
            break;
        }
        const uint64_t actor = hash_string(tick->actor.name, 0);
        const uint64_t line = map_get(&stops, actor).number;
        const char *path = tick->site.path == NULL ? "" : tick->site.path;
        map_put(&stops, actor, MAP_NUMBER(hash_string(path, tick->site.line) | 1));
        const struct trace_decision *turn = tick->decisions.items;
        if (line == 0 || tick->decisions.count == 0 || turn->kind != DECISION_SCHEDULE ||
            turn->option_count < 2) {
            continue;
        }
        const uint64_t count = map_get(&totals, line).number + 1;
        map_put(&totals, line, MAP_NUMBER(count));
        if (is_kept(count)) {
            const struct pin hold = {pool_string(pool, turn->rival.name), turn->rival.occurrence,
                                     .rival = pool_string(pool, turn->point),
                                     .rival_occurrence = turn->occurrence};
            array_push(chances, (struct chance){hold, line, count, .tick = number});
        }
    }
    ARRAY_EACH (chance, chances) {
        chance->total = map_get(&totals, chance->line).number;
    }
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

void shrink_to_one_line(struct shrinker *shrinker)
{
    struct experiment *experiment = &shrinker->reducer.experiment;
    const uint64_t work_max = experiment->work_done + experiment->effort.work / EFFORT_SHARE;
    struct scratch_trace scratch;
    if (!record_plain_run(shrinker, &scratch)) {
        return;
    }
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) chance_array chances = {0};
    read_chances(scratch.trace, &chances, &pool);
    scratch_trace_close(&scratch);
    if (chances.count > 1) {
        qsort(chances.items, chances.count, sizeof *chances.items, compare_chances);
    }
    ARRAY_EACH (chance, &chances) {
        const pin_array pins = {&chance->hold, .count = 1};
        if (experiment->work_done >= work_max || !experiment_goes_on(experiment) ||
            reduce_to_pins(&shrinker->reducer, &pins)) {
            return;
        }
    }
}
