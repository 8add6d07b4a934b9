#include "recorder/analysis/explain/explain.h"

#include "formats/support/file.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/client_chain.h"
#include "recorder/analysis/explain/full_trace.h"
#include "recorder/analysis/explain/plain_words.h"
#include "recorder/analysis/explain/renumber.h"

#include <inttypes.h>
#include <math.h>

/* For each of the three questions: which departures are needed, which decision is decisive, and how
 * often random continuations fail. There is no limit in seconds, which would make the answer depend
 * on the machine. */
#define WORK UINT64_C(30000000)

enum {
    NEEDS_MAX = 200,
    OPTIONS_TRIED = 8,
    SAMPLES = 32,
    SAMPLE_RUNS_MOST = 100,
    SAMPLE_RUNS_LEAST = 4,
    /* Enough to narrow the steepest rise down to one tick in a run of a million. */
    REFINEMENTS = 16,
};

struct explainer {
    struct experiment experiment;
    struct trace *trace;
    struct explanation *explanation;
    uint64_t sample_runs;
};

static void begin_question(struct explainer *explainer)
{
    struct experiment *experiment = &explainer->experiment;
    if (experiment->stop == EXPERIMENT_SPENT) {
        explainer->explanation->is_cut_short = true;
        experiment->stop = EXPERIMENT_GOING;
    }
    experiment->work_done = 0;
}

static void say(struct experiment *experiment, const char *what, uint64_t tick)
{
    text_truncate(&experiment->status, 0);
    text_format(&experiment->status, "Explaining: %s tick %" PRIu64, what, tick);
}

static struct observation try(struct explainer *explainer, const struct indexed_decision *entry,
                              uint64_t pick)
{
    struct experiment *experiment = &explainer->experiment;
    return decision_index_try(&explainer->explanation->index, experiment, experiment->picks.items,
                              entry, pick);
}

static void find_needs(struct explainer *explainer)
{
    struct explanation *explanation = explainer->explanation;
    struct decision_index *index = &explanation->index;
    uint64_t left = trace_summary(explainer->trace)->departure_count;
    ARRAY_EACH (entry, &index->entries) {
        if (!entry->is_departure || left-- > NEEDS_MAX) {
            continue;
        }
        say(&explainer->experiment, "leaving out the departure at", entry->tick);
        const struct observation seen = try(explainer, entry, 0);
        const char *instead = seen.ending.message[0] == '\0' ? verdict_words[seen.ending.verdict]
                                                             : seen.ending.message;
        if (seen.finding != FINDING_UNKNOWN) {
            array_push(
                &explanation->needs,
                (struct need){entry, seen.finding, .instead = pool_string(&index->pool, instead)});
        }
    }
}

static bool record_last_run(struct explainer *explainer, struct scratch_trace *scratch,
                            struct error *error)
{
    const struct experiment *experiment = &explainer->experiment;
    struct finished_run run = experiment->original;
    run.picks = worker_picks(&experiment->worker);
    run.ending = (struct job_ending){.progress = experiment->worker.process.channel->progress};
    struct recording recording = run_repeat(&run);
    recording.request.cancel = experiment->effort.cancel;
    if (replay_is_same_build(explainer->trace, experiment->worker.program)) {
        recording.sibling = explainer->trace;
    }
    struct worker recorder = {.program = experiment->worker.program};
    struct job_ending ending;
    const bool recorded = recording_open(&recording, &recorder, scratch, &ending, error);
    worker_stop(&recorder);
    return recorded;
}

static int64_t count_draws(struct trace *trace, const char *point)
{
    int64_t count = 0;
    for (uint64_t index = 0; index < trace_summary(trace)->decision_count; index++) {
        const struct trace_decision *decision = trace_read_decision(trace, index, &error_ignored);
        count += decision != NULL && decision->kind == DECISION_RANDOM &&
                 strcmp(describe_as_pin(decision).name, point) == 0;
    }
    return count;
}

/* Moving the draws of a point that the departure leaves alone makes another run, which may fail by
 * chance. */
static bool has_moved_draws(void *context, const char *point, int distance)
{
    struct explainer *explainer = context;
    struct scratch_trace moved;
    if (!record_last_run(explainer, &moved, &error_ignored)) {
        return false;
    }
    const int64_t gain = count_draws(moved.trace, point) - count_draws(explainer->trace, point);
    scratch_trace_close(&moved);
    return gain == distance;
}

/* With other draws the same check may fail by chance, so the message must be the same too. */
static bool fails_alike(void *context, const pin_array *pins)
{
    struct explainer *explainer = context;
    const struct observation seen =
        experiment_try(&explainer->experiment, (struct attempt){.pins = pins});
    return seen.finding == FINDING_SAME &&
           strcmp(seen.ending.message, trace_summary(explainer->trace)->message) == 0;
}

static void excuse_movers_of_draws(struct explainer *explainer)
{
    struct explanation *explanation = explainer->explanation;
    ARRAY_EACH (need, &explanation->needs) {
        if (need->finding != FINDING_SAME &&
            renumber_draws(&explanation->index, need->entry,
                           (struct renumber_trial){fails_alike, explainer, has_moved_draws})) {
            *need = (struct need){need->entry, FINDING_SAME, .only_moves_draws = true};
        }
    }
}

static bool only_moves_draws(const struct explanation *explanation,
                             const struct indexed_decision *entry)
{
    ARRAY_EACH (need, &explanation->needs) {
        if (need->entry == entry) {
            return need->only_moves_draws;
        }
    }
    return false;
}

/* The plain answer comes first, and the rest are spread over the options. */
static bool find_passing_pick(struct explainer *explainer, const struct indexed_decision *entry)
{
    const uint64_t count = entry->option_count;
    const uint64_t tries = smaller(count, OPTIONS_TRIED);
    say(&explainer->experiment, "changing the decisions of", entry->tick);
    for (uint64_t at = 0; at < tries; at++) {
        const uint64_t pick = at * (count / tries);
        if (pick != entry->pick && try(explainer, entry, pick).finding == FINDING_PASSES) {
            explainer->explanation->decisive = entry;
            explainer->explanation->passing_pick = pick;
            return true;
        }
    }
    return false;
}

static bool find_decisive(struct explainer *explainer, bool disturbs)
{
    const struct decision_index *index = &explainer->explanation->index;
    bool has_excused = false;
    ARRAY_EACH (need, &explainer->explanation->needs) {
        has_excused |= need->only_moves_draws;
    }
    for (size_t at = index->entries.count;
         at-- > 0 && experiment_goes_on(&explainer->experiment);) {
        const struct indexed_decision *entry = &index->entries.items[at];
        /* To leave out a restart is to keep a node down, which is one more fault. */
        const bool is_disturbance = entry->kind == DECISION_RANDOM ||
                                    (entry->kind == DECISION_FAULT &&
                                     (entry->pick == 0 || pin_verb(&entry->pin) == OPTION_RESTART));
        /* A fault that is added may only move the draws too, and they are then the cause. */
        const bool is_excused = only_moves_draws(explainer->explanation, entry) ||
                                (entry->kind == DECISION_FAULT && entry->pick == 0 && has_excused);
        /* Among servers any other change moves all that follows, and passes only by luck. */
        const bool is_luck = explainer->experiment.has_servers && !entry->is_departure;
        if (is_disturbance == disturbs && !is_excused && !is_luck &&
            find_passing_pick(explainer, entry)) {
            return true;
        }
    }
    return false;
}

/* The twin is the passing run that differs in the decisive decision. It must be the last run. */
static bool record_twin(struct explainer *explainer, const char *path, struct error *error)
{
    struct explanation *explanation = explainer->explanation;
    struct scratch_trace twin;
    bool recorded = record_last_run(explainer, &twin, error);
    if (recorded) {
        const struct trace_decision *changed =
            trace_read_decision(twin.trace, explanation->decisive->index, error);
        struct text text = {0};
        if (changed != NULL) {
            describe_decision(changed, &text);
        }
        explanation->passing_text = pool_take(&explanation->index.pool, &text);
        plain_words_tell(twin.trace, explanation->decisive->index, &text);
        explanation->passing_words = pool_take(&explanation->index.pool, &text);
        recorded =
            changed != NULL && (path == NULL || file_copy(trace_path(twin.trace), path, error));
        scratch_trace_close(&twin);
    }
    return recorded;
}

static bool add_sample(struct explainer *explainer, uint64_t tick, struct error *error)
{
    struct explanation *explanation = explainer->explanation;
    const struct failure_sample *before = explanation_sample_at(explanation, tick);
    uint64_t decisions = 0;
    if (before != NULL && before->tick == tick) {
        return true;
    }
    if (!replay_count_decisions_before(explainer->trace, tick, &decisions, error)) {
        return false;
    }
    say(&explainer->experiment, "going on at random from", tick);
    struct failure_sample sample = {.tick = tick};
    sample.runs = experiment_sample(&explainer->experiment, decisions, explainer->sample_runs,
                                    &sample.failures);
    if (sample.runs > 0) {
        array_push(&explanation->samples, sample);
        struct failure_sample *place = &array_last(&explanation->samples);
        for (; place > explanation->samples.items && place[-1].tick > tick; place--) {
            place[0] = place[-1];
        }
        *place = sample;
    }
    return true;
}

/* Halfway up the steepest rise whose tick is not yet known, or 0 if no such rise is worth it. */
static uint64_t find_gap(const struct explanation *explanation)
{
    uint64_t tick = 0;
    int steepest = 15;
    for (size_t at = 1; at < explanation->samples.count; at++) {
        const struct failure_sample *after = &explanation->samples.items[at];
        const int rise = (int)sample_percent(after) - (int)sample_percent(after - 1);
        if (rise > steepest && after->tick > after[-1].tick + 1) {
            steepest = rise;
            tick = (after->tick + after[-1].tick) / 2;
        }
    }
    return tick;
}

static bool find_samples(struct explainer *explainer, struct error *error)
{
    const uint64_t ticks = trace_summary(explainer->trace)->tick_count;
    const uint64_t affordable = WORK / 2 / (SAMPLES + REFINEMENTS) / (ticks + 1);
    explainer->sample_runs = larger(smaller(affordable, SAMPLE_RUNS_MOST), SAMPLE_RUNS_LEAST);
    /* Coarse to fine, so that whatever the budget allows covers the whole run. */
    bool sampled = add_sample(explainer, 0, error) && add_sample(explainer, ticks, error);
    for (uint64_t stride = SAMPLES; stride > 1; stride /= 2) {
        for (uint64_t at = stride / 2; at < SAMPLES && experiment_goes_on(&explainer->experiment);
             at += stride) {
            sampled = sampled && add_sample(explainer, ticks * at / SAMPLES, error);
        }
    }
    for (int count = 0; count < REFINEMENTS && experiment_goes_on(&explainer->experiment);
         count++) {
        sampled = sampled && add_sample(explainer, find_gap(explainer->explanation), error);
    }
    return sampled;
}

static void find_chain(struct explainer *explainer)
{
    struct explanation *explanation = explainer->explanation;
    SCOPED(array_release) decision_array needed = {0};
    ARRAY_EACH (need, &explanation->needs) {
        if (need->finding != FINDING_SAME) {
            array_push(&needed, need->entry->index);
        }
    }
    if (explainer->experiment.has_servers) {
        client_chain_find(&explanation->chain, explainer->trace, &needed, &explanation->index.pool);
        return;
    }
    struct scratch_trace full;
    const bool has_full = full_trace_open(&full, &explainer->experiment, explainer->trace);
    chain_find(&explanation->chain, has_full ? full.trace : explainer->trace, &needed,
               &explanation->index.pool);
    explanation->lacks_accesses =
        !has_full && trace_header(explainer->trace)->scenario.race_points == RACE_POINTS_NOWHERE;
    if (has_full) {
        scratch_trace_close(&full);
    }
}

/* Asks the three questions. */
static bool answer(struct explainer *explainer, const char *twin_path, struct error *error)
{
    struct explanation *explanation = explainer->explanation;
    if (!decision_index_read(&explanation->index, explainer->trace, &explainer->experiment,
                             error)) {
        return false;
    }
    explanation->is_cut_short = !explanation->index.is_whole;
    if (explanation->index.is_whole) {
        find_needs(explainer);
        excuse_movers_of_draws(explainer);
        begin_question(explainer);
        if ((find_decisive(explainer, false) || find_decisive(explainer, true)) &&
            !record_twin(explainer, twin_path, error)) {
            return false;
        }
    }
    find_chain(explainer);
    begin_question(explainer);
    /* Servers are too slow for the thousands of runs that these take. */
    const bool sampled = explainer->experiment.has_servers || find_samples(explainer, error);
    begin_question(explainer);
    return sampled;
}

bool explain_run(struct trace *trace, const struct program *program, struct cancel cancel,
                 void (*show)(void *context, const char *line), const char *twin_path,
                 struct explanation *explanation, struct error *error)
{
    *explanation = (struct explanation){0};
    struct explainer explainer = {.trace = trace, .explanation = explanation};
    const struct effort effort = {WORK, INFINITY, cancel, show};
    const bool explained =
        experiment_open(&explainer.experiment, trace, program, effort, error) &&
        answer(&explainer, twin_path, error) &&
        (explainer.experiment.stop != EXPERIMENT_CANCELLED || error_set(error, "cancelled"));
    experiment_close(&explainer.experiment);
    return explained;
}

void explanation_free(struct explanation *explanation)
{
    decision_index_free(&explanation->index);
    array_free(&explanation->needs);
    array_free(&explanation->chain.links);
    array_free(&explanation->samples);
    *explanation = (struct explanation){0};
}

bool explanation_excuses(const struct explanation *explanation, uint64_t tick)
{
    bool excuses = false;
    ARRAY_EACH (need, &explanation->needs) {
        excuses |= need->only_moves_draws && need->entry->tick == tick;
    }
    return excuses;
}

const struct failure_sample *explanation_sample_at(const struct explanation *explanation,
                                                   uint64_t tick)
{
    const struct failure_sample *latest = NULL;
    ARRAY_EACH (sample, &explanation->samples) {
        latest = sample->tick <= tick ? sample : latest;
    }
    return latest;
}
