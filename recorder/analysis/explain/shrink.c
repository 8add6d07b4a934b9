#include "recorder/analysis/explain/shrink.h"

#include "formats/support/file.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/deletion.h"
#include "recorder/analysis/explain/reduce.h"
#include "recorder/analysis/explain/reduce_faults.h"
#include "recorder/analysis/explain/retime.h"
#include "recorder/analysis/explain/shrinker.h"
#include "recorder/analysis/explain/story.h"
#include "recorder/replay/export.h"
#include "recorder/replay/orderings.h"

#include <inttypes.h>

enum {
    ROUNDS_MAX = 64,
    /* With more than this, it is quicker to start from the plain run than to leave them out. */
    MANY_DEPARTURES = 100,
    /* Marking comes last, so it has this share of the effort set aside. */
    MARKING_SHARE = 8,
    STORY_SHARE = 2,
    STORY_ROUNDS_MAX = 3,
    /* However slow its runs, a story has time for a few: as long as this many recordings take. */
    STORY_RECORDINGS = 4,
    MARKS_MAX = 64,
    /* A run that keeps more departures than this may only have been a poor place to start. */
    FEW_DEPARTURES = 3,
    OTHER_STARTS_MAX = 3,
    OTHER_START_TRIES = 500,
    /* A run may grow by this share and these ticks, to be rid of a departure. */
    GROWTH_SHARE = 4,
    GROWTH_TICKS = 50,
    /* Retiming comes early if the effort would pay for this many runs. */
    RETIMING_RUNS_PLENTY = 4000,
    /* It gives up after this many rounds without a gain, and one more for each so much effort. */
    IDLE_ROUNDS_LEAST = 2,
    WORK_PER_IDLE_ROUND = 50000000,
    SHORTER_START_SHARE = 16,
    /* Set aside for clearing away the changes that made no difference. */
    TIDYING_SHARE = 8,
};

/* Without the message, since a simpler run may put other values in it. */
static struct failure_key key_of(const struct trace_summary *summary)
{
    return (struct failure_key){summary->verdict, summary->failure, summary->site, NULL};
}

/* In a fresh process, which also checks what the experiment's worker reported. */
static bool record_best(struct shrinker *shrinker, struct scratch_trace *scratch,
                        struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    struct finished_run run = reducer->experiment.original;
    run.picks = reducer->picks.items;
    run.ending = reducer->best.ending;
    struct recording recording = run_repeat(&run);
    recording.sibling = shrinker->sibling;
    recording.marks = shrinker->marks;
    struct job_ending ending;
    if (!recording_open(&recording, &shrinker->recorder, scratch, &ending, error)) {
        return false;
    }
    reducer->experiment.work_done += ending.progress.run_ticks * WORK_PER_RECORDED_TICK;
    const struct trace_summary *summary = trace_summary(scratch->trace);
    if (summary->tick_count == run.ending.progress.run_ticks &&
        (shrinker->sibling == NULL
             ? summary->failure == run.ending.failure
             : failure_is_same(key_of(summary), key_of(trace_summary(shrinker->original))))) {
        return true;
    }
    scratch_trace_close(scratch);
    return error_set(error, "the simpler run did not fail the same way when it was recorded");
}

/* Pins that were made for one run fit another badly: some no longer apply, and one may stand for
 * many departures. Reading them afresh from a recording gives one pin for each. */
static bool index_best(struct shrinker *shrinker, struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    bool indexed = true;
    if (reducer->has_changed) {
        struct scratch_trace scratch;
        if (!record_best(shrinker, &scratch, error)) {
            return false;
        }
        indexed = decision_index_read(&reducer->index, scratch.trace, &reducer->experiment, error);
        scratch_trace_close(&scratch);
    } else if (!reducer->index.is_whole) {
        indexed =
            decision_index_read(&reducer->index, shrinker->original, &reducer->experiment, error);
    }
    reducer->has_changed = false;
    reduce_adopt_index(reducer);
    return indexed;
}

/* Whether the experiment can afford to record the best run, and still do something with it. */
static bool can_index(struct reducer *reducer)
{
    struct experiment *experiment = &reducer->experiment;
    const uint64_t work = reducer->best.ending.progress.run_ticks * WORK_PER_RECORDED_TICK;
    if (experiment_goes_on(experiment) &&
        (experiment->work_done + work >= experiment->effort.work ||
         reducer->best.departures > DECISION_INDEX_PINS_MAX)) {
        experiment->stop = EXPERIMENT_SPENT;
    }
    return experiment->stop == EXPERIMENT_GOING;
}

/* Each is tried only once those before it no longer help. Changing draws makes a run brittle. */
enum pass {
    PASS_PINS,
    PASS_HANGERS,
    PASS_STRETCHES,
    PASS_DRAWS,
    PASS_COUNT
};

static void make_pass(struct reducer *reducer, enum pass pass)
{
    if (pass == PASS_PINS) {
        reduce_pins(reducer);
        reduce_departures(reducer);
    } else if (pass == PASS_HANGERS) {
        delete_hangers(reducer);
    } else if (pass == PASS_STRETCHES) {
        delete_stretches(reducer);
    } else {
        reduce_draws(reducer);
    }
}

/* Begins with `first`, and makes none from `end` on. */
static bool make_passes(struct shrinker *shrinker, enum pass first, enum pass end,
                        struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    enum pass pass = first;
    for (int round = 0; round < ROUNDS_MAX && pass < end && can_index(reducer); round++) {
        if (!index_best(shrinker, error)) {
            return false;
        }
        const struct observation before = reducer->best;
        make_pass(reducer, pass);
        pass = reduce_is_better(&reducer->best, &before) ? PASS_PINS : pass + 1;
    }
    return true;
}

static bool search(struct shrinker *shrinker, enum pass end, struct error *error)
{
    reduce_tail(&shrinker->reducer);
    reduce_afresh(&shrinker->reducer);
    return make_passes(shrinker, PASS_PINS, end, error);
}

/* The best run, as it was before a step that may turn out not to pay. */
struct fallback {
    struct observation best;
    pick_array picks;
};

static struct fallback fallback_take(const struct reducer *reducer)
{
    struct fallback fallback = {.best = reducer->best};
    array_append(&fallback.picks, &reducer->picks);
    return fallback;
}

/* Returns whether the step has paid, and if not, undoes it. Frees the fallback. */
static bool fallback_settle(struct fallback fallback, struct reducer *reducer,
                            bool (*is_better)(const struct observation *,
                                              const struct observation *))
{
    const bool has_paid = is_better(&reducer->best, &fallback.best);
    if (has_paid || picks_are_same(&reducer->picks, &fallback.picks)) {
        array_free(&fallback.picks);
    } else {
        array_free(&reducer->picks);
        reducer->picks = fallback.picks;
        reducer->best = fallback.best;
        reducer->has_changed = true;
    }
    return has_paid;
}

/* Shrinks other runs that fail in the same way, and keeps the best of all. */
static bool search_from_other_starts(struct shrinker *shrinker, struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    struct experiment *experiment = &reducer->experiment;
    bool searched = true;
    for (uint64_t run = 1, starts = 0;
         searched && run <= OTHER_START_TRIES && starts < OTHER_STARTS_MAX &&
         reducer->best.departures > FEW_DEPARTURES &&
         experiment->work_done < experiment->effort.work / 2 && experiment_goes_on(experiment);
         run++) {
        const struct fallback fallback = fallback_take(reducer);
        const bool has_started = reduce_start_over(reducer, run, 0);
        starts += has_started;
        searched = !has_started || search(shrinker, PASS_COUNT, error);
        fallback_settle(fallback, reducer, reduce_is_better);
    }
    return searched;
}

/* A run may owe its length to something that no small change removes, such as a deadline of the
 * test's. Another that fails in the same way may not. */
static bool seek_shorter_start(struct shrinker *shrinker, struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    struct experiment *experiment = &reducer->experiment;
    const uint64_t work_end = experiment->work_done + experiment->effort.work / SHORTER_START_SHARE;
    bool searched = true;
    for (uint64_t run = 1; searched && run <= OTHER_START_TRIES * OTHER_STARTS_MAX &&
                           experiment->work_done < work_end && experiment_goes_on(experiment);
         run++) {
        const struct fallback fallback = fallback_take(reducer);
        const uint64_t ticks = reducer->best.ending.progress.run_ticks;
        searched = !reduce_start_over(reducer, run, ticks - ticks / GROWTH_SHARE) ||
                   search(shrinker, PASS_HANGERS, error);
        fallback_settle(fallback, reducer, retime_is_better);
    }
    return searched;
}

/* A round is judged only once its needless departures are out, since a fault that merely silences a
 * node also saves ticks. */
static bool retime_in_rounds(struct shrinker *shrinker, struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    const uint64_t patience =
        IDLE_ROUNDS_LEAST + reducer->experiment.effort.work / WORK_PER_IDLE_ROUND;
    bool made = true;
    for (uint64_t round = 1, idle = 0;
         made && idle < patience && retime_applies(reducer) && can_index(reducer); round++) {
        if (!index_best(shrinker, error)) {
            return false;
        }
        const struct fallback fallback = fallback_take(reducer);
        retime(reducer, round);
        made = !reducer->has_changed || make_passes(shrinker, PASS_PINS, PASS_HANGERS, error);
        idle = fallback_settle(fallback, reducer, retime_is_better) ? 0 : idle + 1;
    }
    return made;
}

static bool shorten(struct shrinker *shrinker, struct shrink_outcome *outcome, struct error *error)
{
    struct experiment *experiment = &shrinker->reducer.experiment;
    const struct effort whole = experiment->effort;
    const double deadline = experiment->deadline;
    experiment->effort.work -= whole.work / TIDYING_SHARE;
    experiment->deadline -= whole.seconds / TIDYING_SHARE;
    const bool shortened = seek_shorter_start(shrinker, error) && retime_in_rounds(shrinker, error);
    outcome->stop = experiment->stop;
    experiment->effort = whole;
    experiment->deadline = deadline;
    if (experiment->stop != EXPERIMENT_CANCELLED) {
        experiment->stop = EXPERIMENT_GOING;
    }
    return shortened && make_passes(shrinker, PASS_PINS, PASS_COUNT, error);
}

/* Marks the plain decisions that the failure depends on, for a script to pin. The absence of a
 * fault needs no mark, since no edit of the program makes a fault plain. */
static bool mark(struct shrinker *shrinker, struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    struct experiment *experiment = &reducer->experiment;
    if (!can_index(reducer) || !index_best(shrinker, error)) {
        return experiment->stop != EXPERIMENT_GOING;
    }
    struct trace_marks *marks = &shrinker->marks;
    for (size_t at = reducer->index.entries.count; at-- > 0 && marks->needed.count < MARKS_MAX;) {
        const struct indexed_decision *entry = &reducer->index.entries.items[at];
        if (entry->pick != 0 || entry->kind == DECISION_RANDOM || entry->kind == DECISION_FAULT ||
            entry->is_among_threads) {
            continue;
        }
        const enum finding finding =
            decision_index_try(&reducer->index, experiment, reducer->picks.items, entry,
                               entry->rival_option)
                .finding;
        if (finding == FINDING_PASSES || finding == FINDING_OTHER) {
            array_push(&marks->needed, entry->index);
        }
    }
    marks->exist = experiment->stop == EXPERIMENT_GOING || marks->needed.count > 0;
    return true;
}

void shrinker_renew(struct experiment *experiment, struct effort whole, uint64_t share)
{
    if (experiment->stop != EXPERIMENT_CANCELLED) {
        experiment->stop = EXPERIMENT_GOING;
        experiment->effort.work = experiment->work_done + whole.work / share;
        const double now = worker_clock();
        experiment->deadline = (experiment->deadline > now ? experiment->deadline : now) +
                               whole.seconds / (double)share;
    }
}

static bool find_story(struct shrinker *shrinker, struct error *error)
{
    struct experiment *experiment = &shrinker->reducer.experiment;
    const double start = worker_clock();
    struct scratch_trace scratch;
    if (!record_best(shrinker, &scratch, error)) {
        return false;
    }
    experiment->deadline += (1 + STORY_RECORDINGS) * (worker_clock() - start);
    const bool found =
        story_find(experiment, scratch.trace, &shrinker->marks, &shrinker->pool, error);
    scratch_trace_close(&scratch);
    return found;
}

/* A story may lead to a better run, which then needs marks and a story of its own. */
static bool mark_and_tell(struct shrinker *shrinker, bool has_threads, struct effort whole,
                          struct error *error)
{
    struct experiment *experiment = &shrinker->reducer.experiment;
    struct trace_marks *marks = &shrinker->marks;
    for (int round = 1;; round++) {
        shrinker_renew(experiment, whole, MARKING_SHARE);
        if (!mark(shrinker, error)) {
            return false;
        }
        if (!has_threads || experiment->stop == EXPERIMENT_CANCELLED) {
            return true;
        }
        shrinker_renew(experiment, whole, STORY_SHARE);
        const uint64_t work_before = experiment->work_done;
        if (!find_story(shrinker, error)) {
            return false;
        }
        const bool was_cheap = experiment->work_done - work_before < whole.work / MARKING_SHARE;
        const bool is_tangled =
            shrinker->reducer.best.departures > marks->pins.count + FEW_DEPARTURES;
        if (round == STORY_ROUNDS_MAX || !marks->has_pins || !(was_cheap || is_tangled)) {
            return true;
        }
        if (is_tangled) {
            shrinker_renew(experiment, whole, STORY_SHARE);
        }
        if (!reduce_to_story(&shrinker->reducer, &marks->pins)) {
            return true;
        }
        if (is_tangled && !make_passes(shrinker, PASS_PINS, PASS_COUNT, error)) {
            return false;
        }
        marks->exist = marks->has_pins = false;
        marks->needed.count = marks->pins.count = 0;
    }
}

static bool search_and_shorten(struct shrinker *shrinker, struct shrink_outcome *outcome,
                               struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    struct experiment *experiment = &reducer->experiment;
    if (!search(shrinker, PASS_DRAWS, error)) {
        return false;
    }
    /* Retiming would only undo what lowering draws and other starts had spent its effort on. */
    const bool retimes_early =
        retime_applies(reducer) &&
        reducer->best.ending.progress.run_ticks <= experiment->effort.work / RETIMING_RUNS_PLENTY;
    if (!retimes_early && !make_passes(shrinker, PASS_DRAWS, PASS_COUNT, error)) {
        return false;
    }
    outcome->stop = experiment->stop;
    if (!retimes_early && !search_from_other_starts(shrinker, error)) {
        return false;
    }
    return experiment->stop != EXPERIMENT_GOING || !retime_applies(reducer) ||
           shorten(shrinker, outcome, error);
}

/* Makes the best run's departures its story. */
static bool pin_departures(struct shrinker *shrinker, struct error *error)
{
    struct scratch_trace scratch;
    if (!record_best(shrinker, &scratch, error)) {
        return false;
    }
    struct trace_marks *marks = &shrinker->marks;
    marks->exist = marks->has_pins =
        export_for_servers(scratch.trace, &marks->pins, &shrinker->pool, error);
    scratch_trace_close(&scratch);
    return marks->has_pins;
}

static void reduce_faults(struct reducer *reducer)
{
    reduce_to_faults(reducer);
    reduce_pins(reducer);
    reduce_partitions(reducer);
    reduce_to_landmarks(reducer);
}

/* Nearly any change to a run of servers moves all that follows, so neither retiming nor marking
 * would find anything but luck. */
static bool search_among_servers(struct shrinker *shrinker, struct shrink_outcome *outcome,
                                 struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    struct experiment *experiment = &reducer->experiment;
    if (!index_best(shrinker, error)) {
        return false;
    }
    reduce_faults(reducer);
    if (reducer->best.departures > FEW_DEPARTURES) {
        reduce_afresh(reducer);
        if (!make_passes(shrinker, PASS_PINS, PASS_DRAWS, error) ||
            (can_index(reducer) && !index_best(shrinker, error))) {
            return false;
        }
        reduce_faults(reducer);
    }
    outcome->stop = experiment->stop;
    return experiment->stop == EXPERIMENT_CANCELLED || pin_departures(shrinker, error);
}

static bool search_and_mark(struct shrinker *shrinker, struct shrink_outcome *outcome,
                            struct error *error)
{
    struct reducer *reducer = &shrinker->reducer;
    const struct effort whole = reducer->experiment.effort;
    const bool has_threads = orderings_exist(shrinker->original);
    const bool has_many = reducer->best.departures > MANY_DEPARTURES;
    if (has_threads && has_many) {
        shrink_to_holds(shrinker);
    }
    /* Otherwise the departures are what makes the run hard to read, and are worth any length. */
    if (!has_threads && !has_many) {
        const uint64_t ticks = reducer->best.ending.progress.run_ticks;
        reducer->ticks_most = ticks + ticks / GROWTH_SHARE + GROWTH_TICKS;
    }
    return search_and_shorten(shrinker, outcome, error) &&
           mark_and_tell(shrinker, has_threads, whole, error);
}

static bool save(struct shrinker *shrinker, const char *path, struct shrink_outcome *outcome,
                 struct error *error)
{
    const pick_array *before = &shrinker->reducer.experiment.picks;
    const pick_array *after = &shrinker->reducer.picks;
    outcome->runs = shrinker->reducer.experiment.runs;
    outcome->is_simpler = !picks_are_same(before, after);
    if (!outcome->is_simpler && !shrinker->marks.exist && !shrinker->marks.has_pins) {
        const char *from = trace_path(shrinker->original);
        return file_is_same(from, path) || file_copy(from, path, error);
    }
    struct scratch_trace scratch;
    if (!record_best(shrinker, &scratch, error)) {
        return false;
    }
    const bool saved = file_copy(trace_path(scratch.trace), path, error);
    scratch_trace_close(&scratch);
    return saved;
}

static void start_from_original(struct reducer *reducer)
{
    const struct experiment *experiment = &reducer->experiment;
    reducer->best = (struct observation){FINDING_SAME, 0, experiment->original.ending};
    ARRAY_EACH (pick, &experiment->picks) {
        array_push(&reducer->picks, *pick);
        reducer->best.departures += *pick != 0;
    }
    reducer->best.departures =
        left_of(reducer->best.departures, reducer->best.ending.progress.run_exempt);
}

bool shrinker_run(struct shrinker *shrinker, struct trace *trace, const struct program *program,
                  struct effort effort, struct shrink_outcome *outcome, struct error *error)
{
    shrinker->original = trace;
    shrinker->recorder.program = program;
    if (!experiment_open(&shrinker->reducer.experiment, trace, program, effort, error)) {
        return false;
    }
    start_from_original(&shrinker->reducer);
    return (shrinker->reducer.experiment.has_servers ? search_among_servers
                                                     : search_and_mark)(shrinker, outcome, error);
}

void shrinker_close(struct shrinker *shrinker)
{
    struct reducer *reducer = &shrinker->reducer;
    experiment_close(&reducer->experiment);
    worker_stop(&shrinker->recorder);
    decision_index_free(&reducer->index);
    array_free(&reducer->picks);
    array_free(&reducer->departures);
    array_free(&reducer->draws);
    array_free(&reducer->candidate);
    array_free(&shrinker->marks.needed);
    array_free(&shrinker->marks.pins);
    pool_free(&shrinker->pool);
}

bool shrink_run(struct trace *trace, const struct program *program, struct effort effort,
                const char *path, struct shrink_outcome *outcome, struct error *error)
{
    *outcome = (struct shrink_outcome){0};
    if (shrink_hang(trace, program, effort, path, outcome)) {
        return true;
    }
    *outcome = (struct shrink_outcome){0};
    struct shrinker shrinker = {.sibling = replay_is_same_build(trace, program) ? trace : NULL};
    const bool shrunk = shrinker_run(&shrinker, trace, program, effort, outcome, error) &&
                        save(&shrinker, path, outcome, error);

    shrinker_close(&shrinker);
    return shrunk;
}

void shrink_describe(const struct trace_summary *before, const struct trace_summary *after,
                     struct shrink_outcome outcome, struct text *out)
{
    static const char *const stops[] = {[EXPERIMENT_GOING] = "",
                                        [EXPERIMENT_SPENT] = ", as far as its budget went",
                                        [EXPERIMENT_LATE] = ", as far as its time allowed",
                                        [EXPERIMENT_CANCELLED] = ", until it was interrupted"};
    if (outcome.is_simpler && before->departure_count == after->departure_count &&
        before->tick_count == after->tick_count) {
        text_format(out, "shrunk to plainer values%s", stops[outcome.stop]);
        return;
    }
    text_append(out, outcome.is_simpler ? "shrunk from " : "found nothing simpler than ");
    describe_count(before->departure_count, "departure", out);
    text_append(out, " and ");
    describe_count(before->tick_count, "tick", out);
    if (outcome.is_simpler) {
        text_format(out, " to %" PRIu64 " and %" PRIu64, after->departure_count, after->tick_count);
    }
    text_append(out, stops[outcome.stop]);
}
