#include "recorder/analysis/explain/experiment.h"

#include "recorder/worker/catalog.h"

enum {
    /* What handing a job over and loading a pin take, as a number of ticks that take as long. */
    WORK_PER_JOB = 200,
    WORK_PER_PIN = 4,
    WORK_PER_HEARD_TICK = 6, /* in place of 1, for a run that emits its records */
    /* A server's tick has many system calls, and its run starts and resets processes. */
    WORK_PER_SERVER_TICK = 30,
    WORK_PER_SERVER_RUN = 30000,
    WORK_PER_PROCESS = 20000,
    WORK_PER_HANG = 10000000, /* waiting for the watchdog */
    SHOWS_PER_SECOND = 10,
};

struct listener {
    const struct attempt *attempt;
    struct pool *pool;
    ARRAY(const char *) strings;
    const char *site;
};

static void listen(void *context, const struct record *record)
{
    struct listener *listener = context;
    const struct attempt *attempt = listener->attempt;
    if (record->type == RECORD_STRING) {
        array_push(&listener->strings, pool_string(listener->pool, record->text));
    } else if (record->type == RECORD_END && record->end.site - 1 < listener->strings.count) {
        listener->site = listener->strings.items[record->end.site - 1];
    } else if (record->type == RECORD_DECISION && attempt->hear_decision != NULL &&
               record->decision.point - 1 < listener->strings.count) {
        attempt->hear_decision(attempt->context,
                               listener->strings.items[record->decision.point - 1], record);
    } else if (record->type == RECORD_FATE && record->fate.fate == PIN_FOLLOWED &&
               attempt->followed != NULL && record->fate.pin < attempt->pins->count) {
        attempt->followed[record->fate.pin] = true;
    }
}

static bool is_interrupted(void *context)
{
    struct experiment *experiment = context;
    const struct effort *effort = &experiment->effort;
    const double now = worker_clock();
    if (experiment->stop == EXPERIMENT_GOING && now >= experiment->next_show) {
        experiment->next_show = now + 1.0 / SHOWS_PER_SECOND;
        if (effort->show != NULL) {
            effort->show(effort->cancel.context, text_string(&experiment->status));
        }
        experiment->stop = now >= experiment->deadline ? EXPERIMENT_LATE : EXPERIMENT_GOING;
    }
    if (experiment->stop == EXPERIMENT_GOING && cancel_is_requested(effort->cancel)) {
        experiment->stop = EXPERIMENT_CANCELLED;
    }
    return experiment->stop != EXPERIMENT_GOING;
}

bool experiment_goes_on(struct experiment *experiment)
{
    if (experiment->stop == EXPERIMENT_GOING && experiment->work_done >= experiment->effort.work) {
        experiment->stop = EXPERIMENT_SPENT;
    }
    return !is_interrupted(experiment);
}

static bool give(struct experiment *experiment, struct request request, struct job_ending *ending)
{
    request.scenario = request.scenario != NULL ? request.scenario : &experiment->original.scenario;
    request.job.test = experiment->original.test;
    request.job.tick_limit = UINT64_MAX;
    request.cancel = (struct cancel){is_interrupted, experiment};
    const bool ran = experiment_goes_on(experiment) &&
                     worker_run(&experiment->worker, &request, ending, &error_ignored) &&
                     !ending->cancelled;
    experiment->work_done += ran && ending->died ? WORK_PER_PROCESS : WORK_PER_JOB;
    experiment->work_done += ran && ending->hung ? WORK_PER_HANG : 0;
    return ran;
}

static uint64_t work_of_servers(const struct experiment *experiment, uint64_t runs, uint64_t ticks)
{
    return experiment->has_servers ? runs * WORK_PER_SERVER_RUN + ticks * WORK_PER_SERVER_TICK : 0;
}

/* If the run is made, sets `key` to how it ended, with strings from `pool`. */
static struct observation observe(struct experiment *experiment, struct attempt attempt,
                                  struct failure_key *key, struct pool *pool)
{
    struct listener listener = {&attempt, .pool = pool};
    const bool is_heard = attempt.hear_decision != NULL;
    for (size_t at = 0; attempt.followed != NULL && at < attempt.pins->count; at++) {
        attempt.followed[at] = false;
    }
    const struct request request = {
        .job = {.kind = JOB_START,
                .flags = JOB_KEEPS_SEED | (is_heard ? JOB_RECORDS : 0) |
                         (attempt.overtakes_freely ? JOB_OVERTAKES_FREELY : 0),
                .strategy = attempt.fuzz_run == 0 ? STRATEGY_PLAIN : STRATEGY_FUZZ,
                .first_run = attempt.fuzz_run,
                .run_limit = 1,
                .prefix_count = attempt.prefix_count,
                .kill_after_ticks = attempt.ticks_max},
        .scenario = attempt.scenario,
        .pins = attempt.pins,
        .prefix = attempt.prefix,
        .listen = listen,
        .context = &listener,
    };
    struct observation seen = {.finding = FINDING_UNKNOWN};
    const bool ran = give(experiment, request, &seen.ending);
    array_free(&listener.strings);
    if (!ran) {
        return seen;
    }
    const struct progress *progress = &seen.ending.progress;
    experiment->runs++;
    experiment->work_done += work_of_servers(experiment, 1, progress->run_ticks);
    experiment->work_done += progress->run_ticks * (is_heard ? WORK_PER_HEARD_TICK : 1) +
                             progress->unshared_ticks + progress->run_decisions / 2 +
                             (attempt.pins == NULL ? 0 : attempt.pins->count * WORK_PER_PIN);
    const uint64_t *picks = worker_picks(&experiment->worker);
    for (uint64_t at = 0; at < progress->run_decisions; at++) {
        seen.departures += picks[at] != 0;
    }
    seen.departures = left_of(seen.departures, progress->run_exempt);
    /* A lost process has no site, so only its message tells one death from another. */
    *key = (struct failure_key){seen.ending.verdict, .kind = seen.ending.failure};
    if (seen.ending.died) {
        key->message = pool_string(pool, seen.ending.message);
    } else {
        key->site.path = listener.site;
    }
    if (attempt.ticks_max == 0 || progress->run_ticks < attempt.ticks_max) {
        seen.finding = seen.ending.verdict == VERDICT_PASS ? FINDING_PASSES : FINDING_OTHER;
    }
    return seen;
}

struct observation experiment_try(struct experiment *experiment, struct attempt attempt)
{
    struct failure_key key = {0};
    SCOPED(pool_free) struct pool pool = {0};
    struct observation seen = observe(experiment, attempt, &key, &pool);
    if (seen.finding == FINDING_OTHER && failure_is_same(key, experiment->failure)) {
        seen.finding = FINDING_SAME;
    }
    return seen;
}

uint64_t experiment_sample(struct experiment *experiment, uint64_t decisions, uint64_t runs,
                           uint64_t *failures)
{
    struct request request = {.job = {.kind = JOB_START,
                                      .flags = JOB_KEEPS_SEED | JOB_KEEPS_GOING,
                                      .strategy = STRATEGY_FUZZ,
                                      .run_limit = runs,
                                      .prefix_count = decisions},
                              .prefix = experiment->picks.items};
    struct progress done = {0};
    for (struct job_ending ending = {0}; done.runs < runs && !ending.died && !ending.hung;) {
        if (!give(experiment, request, &ending) || ending.progress.runs <= done.runs) {
            break;
        }
        done = ending.progress;
        request.job.kind = JOB_CONTINUE;
    }
    experiment->runs += done.runs;
    experiment->work_done += done.ticks + work_of_servers(experiment, done.runs, done.ticks);
    *failures = done.failed_runs;
    return done.runs;
}

bool experiment_open(struct experiment *experiment, struct trace *trace,
                     const struct program *program, struct effort effort, struct error *error)
{
    const double now = worker_clock();
    *experiment = (struct experiment){.worker = {.program = program},
                                      .effort = effort,
                                      .deadline = now + effort.seconds,
                                      .next_show = now + 1.0 / SHOWS_PER_SECOND};
    text_append(&experiment->status, "Repeating the run");
    const struct trace_summary *summary = trace_summary(trace);
    if (summary->verdict != VERDICT_FAIL) {
        return error_set(error, "the run did not fail: its verdict is '%s'",
                         verdict_words[summary->verdict]);
    }
    if (!replay_read_run(trace, &experiment->picks, &experiment->original, error) ||
        !catalog_index_of(&experiment->worker, &experiment->original.scenario,
                          &experiment->original.test, error)) {
        return false;
    }
    experiment->failure = (struct failure_key){VERDICT_FAIL, .kind = summary->failure};
    const struct observation seen =
        observe(experiment,
                (struct attempt){experiment->picks.items, .prefix_count = experiment->picks.count},
                &experiment->failure, &experiment->pool);
    if (seen.finding == FINDING_UNKNOWN && experiment->stop != EXPERIMENT_GOING) {
        return true;
    }
    /* Repeating the original costs no work, so that even a very long run gets one attempt. */
    experiment->work_done = 0;
    experiment->has_servers = seen.ending.progress.had_servers != 0;
    experiment->original.ending.progress.run_exempt = seen.ending.progress.run_exempt;
    experiment->original.ending.hung = seen.ending.hung;
    experiment->original.ending.unoffered_faults = seen.ending.unoffered_faults;
    experiment->original.ending.progress.run_faults = seen.ending.progress.run_faults;
    return (seen.ending.verdict == VERDICT_FAIL && seen.ending.failure == summary->failure &&
            seen.ending.progress.run_ticks == summary->tick_count &&
            seen.ending.progress.run_decisions == summary->decision_count) ||
           error_set(error,
                     "%s does not repeat the failure; 'backtick replay' says where they part",
                     program_name(program));
}

void experiment_close(struct experiment *experiment)
{
    worker_stop(&experiment->worker);
    array_free(&experiment->picks);
    text_free(&experiment->status);
    pool_free(&experiment->pool);
}
