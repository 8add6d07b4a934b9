#include "formats/support/file.h"
#include "recorder/analysis/explain/shrinker.h"
#include "recorder/analysis/explain/story.h"
#include "recorder/replay/replay.h"
#include "recorder/worker/recording.h"

enum {
    /* Limits of ticks under which to look for a hang: this, and each so many times the last. */
    BRIEF_LIMIT_LEAST = 1 << 8,
    BRIEF_LIMIT_GROWTH = 8,
};

/* Records the run that begins with these picks and goes on plainly. Returns whether it hangs, and
 * then leaves the trace open. */
static bool record_hang(struct recording recording, const pick_array *picks,
                        const struct program *program, struct scratch_trace *scratch)
{
    recording.request.prefix = picks->items;
    recording.request.job = (struct job){.strategy = STRATEGY_PLAIN, .prefix_count = picks->count};
    /* What the grace period decides depends on where it begins. */
    for (uint64_t *count = &recording.request.job.prefix_count;
         *count > 0 && picks->items[*count - 1] == 0;) {
        --*count;
    }
    struct worker recorder = {.program = program};
    struct job_ending ending;
    const bool was_recorded =
        recording_open(&recording, &recorder, scratch, &ending, &error_ignored);
    worker_stop(&recorder);
    const bool hangs = was_recorded && ending.verdict == VERDICT_FAIL &&
                       ending.failure == FAILURE_HANG && !ending.hung;
    if (was_recorded && !hangs) {
        scratch_trace_close(scratch);
    }
    return hangs;
}

/* Makes the shrinker's best run, and its story, under the trace's own limits. */
static bool save_in_full(struct shrinker *shrinker, struct trace *trace, const char *path)
{
    struct experiment *experiment = &shrinker->reducer.experiment;
    const struct scenario *scenario = &trace_header(trace)->scenario;
    struct trace_marks *marks = &shrinker->marks;
    experiment->original.scenario.limits = scenario->limits;
    shrinker_renew(experiment, experiment->effort, 1);
    if (marks->has_pins && !story_hangs(experiment, &marks->pins)) {
        marks->has_pins = false;
        marks->pins.count = 0;
    }
    const struct recording recording = {{.scenario = scenario, .cancel = experiment->effort.cancel},
                                        .sibling = trace,
                                        .marks = *marks};
    struct scratch_trace scratch;
    if (experiment->stop == EXPERIMENT_CANCELLED ||
        shrinker->reducer.best.departures > trace_summary(trace)->departure_count ||
        !record_hang(recording, &shrinker->reducer.picks, shrinker->recorder.program, &scratch)) {
        return false;
    }
    const bool saved =

        file_copy(trace_path(scratch.trace), path, &error_ignored);
    scratch_trace_close(&scratch);
    return saved;
}

bool shrink_hang(struct trace *trace, const struct program *program, struct effort effort,
                 const char *path, struct shrink_outcome *outcome)
{
    struct scenario scenario = trace_header(trace)->scenario;
    const uint64_t limit = scenario.limits.of[LIMIT_TICKS];
    if (trace_summary(trace)->failure != FAILURE_HANG || trace_summary(trace)->tick_count < limit ||
        !replay_is_same_build(trace, program)) {
        return false;
    }
    for (uint64_t brief = BRIEF_LIMIT_LEAST; brief * BRIEF_LIMIT_GROWTH <= limit;
         brief *= BRIEF_LIMIT_GROWTH) {
        scenario.limits.of[LIMIT_TICKS] = brief;
        const struct recording recording = {{.scenario = &scenario, .cancel = effort.cancel},
                                            .sibling = trace};
        SCOPED(array_release) pick_array picks = {0};
        uint64_t count = 0;
        struct scratch_trace start;
        if (replay_count_decisions_before(trace, brief / 2, &count, &error_ignored) &&
            replay_read_picks(trace, count, &picks, &error_ignored) &&
            record_hang(recording, &picks, program, &start)) {
            struct shrinker shrinker = {.sibling = trace};
            const bool shrunk =
                shrinker_run(&shrinker, start.trace, program, effort, outcome, &error_ignored) &&
                save_in_full(&shrinker, trace, path);
            outcome->runs = shrinker.reducer.experiment.runs;
            outcome->is_simpler |=
                trace_summary(trace)->departure_count > shrinker.reducer.best.departures;
            shrinker_close(&shrinker);
            scratch_trace_close(&start);
            /* Under so low a limit, a run that is only busy may have been taken for a hang. */
            if (shrunk || cancel_is_requested(effort.cancel)) {
                return shrunk;
            }
        }
    }
    return false;
}
