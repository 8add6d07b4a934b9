#include "recorder/analysis/explain/experiment.h"

#include "engine/base/hash.h"
#include "recorder/worker/catalog.h"

enum {
    /* What handing a job over and loading a pin take, as a number of ticks that take as long. */
    WORK_PER_JOB = 200,
    WORK_PER_PIN = 4,
    WORK_PER_PROCESS = 20000,
    WORK_PER_HANG = 10000000, /* waiting for the watchdog */
    SHOWS_PER_SECOND = 10,
};

struct listener {
    const pin_array *pins;
    ARRAY(uint64_t) strings;
    uint64_t place, draws_followed;
};

static void listen(void *context, const struct record *record)
{
    struct listener *listener = context;
    if (record->type == RECORD_STRING) {
        array_push(&listener->strings, hash_string(record->text, 0));
    } else if (record->type == RECORD_END && record->end.site - 1 < listener->strings.count) {
        listener->place = listener->strings.items[record->end.site - 1];
    } else if (record->type == RECORD_FATE && record->fate.fate == PIN_FOLLOWED &&
               listener->pins != NULL && record->fate.pin < listener->pins->count) {
        listener->draws_followed += pin_is_draw(&listener->pins->items[record->fate.pin]);
    }
}

static bool is_interrupted(void *context)
{
    struct lab *lab = context;
    const struct effort *effort = &lab->effort;
    const double now = worker_clock();
    if (lab->stop == LAB_GOING && now >= lab->next_show) {
        lab->next_show = now + 1.0 / SHOWS_PER_SECOND;
        if (effort->show != NULL) {
            effort->show(effort->cancel.context, text_string(&lab->status));
        }
        lab->stop = now >= lab->deadline ? LAB_LATE : LAB_GOING;
    }
    if (lab->stop == LAB_GOING && cancel_is_requested(effort->cancel)) {
        lab->stop = LAB_CANCELLED;
    }
    return lab->stop != LAB_GOING;
}

bool lab_goes_on(struct lab *lab)
{
    if (lab->stop == LAB_GOING && lab->work_done >= lab->effort.work) {
        lab->stop = LAB_SPENT;
    }
    return !is_interrupted(lab);
}

static bool give(struct lab *lab, struct request request, struct ending *ending)
{
    request.scenario = &lab->original.scenario;
    request.job.test = lab->original.test;
    request.job.tick_limit = UINT64_MAX;
    request.cancel = (struct cancel){is_interrupted, lab};
    struct error ignored;
    const bool ran = lab_goes_on(lab) && worker_run(&lab->worker, &request, ending, &ignored) &&
                     !ending->cancelled;
    lab->work_done += ran && ending->died ? WORK_PER_PROCESS : WORK_PER_JOB;
    lab->work_done += ran && ending->hung ? WORK_PER_HANG : 0;
    return ran;
}

static struct observation observe(struct lab *lab, struct attempt attempt, uint64_t *place)
{
    struct listener listener = {.pins = attempt.pins};
    const struct request request = {
        .job = {.kind = JOB_START,
                .flags = JOB_KEEPS_SEED,
                .strategy = attempt.fuzz_run == 0 ? STRATEGY_PLAIN : STRATEGY_FUZZ,
                .first_run = attempt.fuzz_run,
                .run_limit = 1,
                .prefix_count = attempt.prefix_count,
                .kill_after_ticks = attempt.ticks_max},
        .pins = attempt.pins,
        .prefix = attempt.prefix,
        .listen = listen,
        .context = &listener,
    };
    struct observation seen = {.finding = FINDING_UNKNOWN};
    const bool ran = give(lab, request, &seen.ending);
    array_free(&listener.strings);
    if (!ran) {
        return seen;
    }
    const struct progress *progress = &seen.ending.progress;
    lab->runs++;
    lab->work_done += progress->run_ticks + progress->run_decisions / 2 +
                      (attempt.pins == NULL ? 0 : attempt.pins->count * WORK_PER_PIN);
    const uint64_t *picks = worker_picks(&lab->worker);
    for (uint64_t at = 0; at < progress->run_decisions; at++) {
        seen.departures += picks[at] != 0;
    }
    seen.departures -=
        listener.draws_followed < seen.departures ? listener.draws_followed : seen.departures;
    *place = seen.ending.died ? hash_string(seen.ending.message, 0) : listener.place;
    if (attempt.ticks_max == 0 || progress->run_ticks < attempt.ticks_max) {
        seen.finding = seen.ending.verdict == VERDICT_PASS ? FINDING_PASSES : FINDING_OTHER;
    }
    return seen;
}

static bool fails_alike(const struct lab *lab, const struct ending *ending)
{
    return ending->verdict == VERDICT_FAIL && ending->failure == lab->original.ending.failure;
}

struct observation lab_try(struct lab *lab, struct attempt attempt)
{
    uint64_t place = 0;
    struct observation seen = observe(lab, attempt, &place);
    if (seen.finding == FINDING_OTHER && fails_alike(lab, &seen.ending) && place == lab->place) {
        seen.finding = FINDING_SAME;
    }
    return seen;
}

uint64_t lab_sample(struct lab *lab, uint64_t decisions, uint64_t runs, uint64_t *failures)
{
    struct request request = {.job = {.kind = JOB_START,
                                      .flags = JOB_KEEPS_SEED | JOB_KEEPS_GOING,
                                      .strategy = STRATEGY_FUZZ,
                                      .run_limit = runs,
                                      .prefix_count = decisions},
                              .prefix = lab->picks.items};
    struct progress done = {0};
    for (struct ending ending = {0}; done.runs < runs && !ending.died && !ending.hung;) {
        if (!give(lab, request, &ending) || ending.progress.runs <= done.runs) {
            break;
        }
        done = ending.progress;
        request.job.kind = JOB_CONTINUE;
    }
    lab->runs += done.runs;
    lab->work_done += done.ticks;
    *failures = done.failed_runs;
    return done.runs;
}

bool lab_open(struct lab *lab, struct trace *trace, const struct program *program,
              struct effort effort, struct error *error)
{
    const double now = worker_clock();
    *lab = (struct lab){.worker = {.program = program},
                        .effort = effort,
                        .deadline = now + effort.seconds,
                        .next_show = now + 1.0 / SHOWS_PER_SECOND};
    text_append(&lab->status, "Repeating the run");
    const struct trace_summary *summary = trace_summary(trace);
    if (summary->verdict != VERDICT_FAIL) {
        return error_set(error, "the run did not fail: its verdict is '%s'",
                         verdict_words[summary->verdict]);
    }
    if (!replay_read_run(trace, &lab->picks, &lab->original, error) ||
        !catalog_index_of(&lab->worker, &lab->original.scenario, &lab->original.test, error)) {
        return false;
    }
    const struct observation seen = observe(
        lab, (struct attempt){lab->picks.items, .prefix_count = lab->picks.count}, &lab->place);
    if (seen.finding == FINDING_UNKNOWN && lab->stop != LAB_GOING) {
        return true;
    }
    /* However long the run is, something else gets tried. */
    lab->work_done = 0;
    lab->original.ending.hung = seen.ending.hung;
    lab->original.ending.unoffered_faults = seen.ending.unoffered_faults;
    lab->original.ending.progress.run_faults = seen.ending.progress.run_faults;
    return (fails_alike(lab, &seen.ending) &&
            seen.ending.progress.run_ticks == summary->tick_count &&
            seen.ending.progress.run_decisions == summary->decision_count) ||
           error_set(error,
                     "%s does not repeat the failure; 'backtick replay' says where they part",
                     program_name(program));
}

void lab_close(struct lab *lab)
{
    worker_stop(&lab->worker);
    array_free(&lab->picks);
    text_free(&lab->status);
}
