#include "recorder/replay/replay.h"

#include "recorder/program/trust.h"
#include "recorder/support/amount.h"

#include <stdio.h>

bool replay_open_program(struct trace *trace, const char *path, struct program *program,
                         struct error *error)
{
    return program_open(program, path == NULL ? trace_header(trace)->program : path,
                        trace_header(trace)->invocation, error) &&
           trust_check(program, error);
}

bool replay_is_same_build(struct trace *trace, const struct program *program)
{
    return strcmp(trace_header(trace)->build_id, program->file.build_id) == 0;
}

bool replay_read_picks(struct trace *trace, uint64_t count, pick_array *picks, struct error *error)
{
    for (uint64_t number = 0; picks->count < count; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, error);
        if (tick == NULL) {
            return false;
        }
        for (size_t at = 0; at < tick->decisions.count && picks->count < count; at++) {
            array_push(picks, tick->decisions.items[at].pick);
        }
    }
    return true;
}

/* A trace that was cut short is repeated like a run that was killed there. */
static struct job_ending ending_of(const struct trace_summary *summary)
{
    struct job_ending ending = {
        .progress = {.run_ticks = summary->tick_count, .run_decisions = summary->decision_count},
        .verdict = summary->verdict,
        .failure = summary->failure,
        .died =
            !summary->complete || strncmp(summary->message, WORKER_DIED, strlen(WORKER_DIED)) == 0,
    };
    snprintf(ending.message, sizeof ending.message, "%s", summary->message);
    return ending;
}

bool replay_read_run(struct trace *trace, pick_array *picks, struct finished_run *run,
                     struct error *error)
{
    const struct trace_summary *summary = trace_summary(trace);
    const bool was_read = replay_read_picks(trace, summary->decision_count, picks, error);
    *run = (struct finished_run){0, trace_header(trace)->scenario, picks->items, NULL,
                                 ending_of(summary)};
    return was_read;
}

bool replay_run(struct trace *trace, const struct program *program, struct mismatch *mismatch,
                struct error *error)
{
    *mismatch = (struct mismatch){0};
    struct worker worker = {.program = program};
    SCOPED(array_release) pick_array picks = {0};
    struct finished_run run;
    bool replayed = replay_read_run(trace, &picks, &run, error);
    const struct recording recording = run_repeat(&run);
    struct scratch_trace repeat;
    struct job_ending ending;
    replayed = replayed && recording_open(&recording, &worker, &repeat, &ending, error);
    if (replayed) {
        /* How far a killed or interrupted tick got is a matter of chance, so it is not compared. */
        const struct trace_summary *summary = trace_summary(trace);
        const uint64_t ticks = left_of(summary->tick_count, run.ending.died || ending.hung);
        replayed = compare_ticks(trace, repeat.trace, ticks, mismatch, error);
        if (replayed && summary->complete) {
            compare_ends(trace, repeat.trace, mismatch);
        }
        scratch_trace_close(&repeat);
    }
    worker_stop(&worker);
    return replayed;
}
