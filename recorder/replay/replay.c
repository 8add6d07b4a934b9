#include "recorder/replay/replay.h"

#include "formats/support/file.h"
#include "formats/support/interrupt.h"
#include "recorder/program/fingerprint.h"
#include "recorder/program/trust.h"
#include "recorder/support/amount.h"

#include <stdio.h>
#include <unistd.h>

bool replay_find_program(struct trace *trace, const char *path, struct program *program,
                         struct error *error)
{
    const struct trace_header *header = trace_header(trace);
    struct invocation invocation = header->invocation;
    if (invocation.folder != NULL && access(invocation.folder, X_OK) != 0) {
        invocation.folder = NULL;
    }
    if (invocation.is_cluster) {
        return program_open_driver(program, invocation, error);
    }
    if (!program_open(program, path == NULL ? header->program : path, invocation, error)) {
        return path == NULL &&
               error_prefix(error, "cannot run the trace's program (name another with --program)");
    }
    SCOPED(text_free) struct text input = {0};
    invocation_locate_input(&invocation, &input);
    return program_check_input(text_string(&input), error) ||
           error_prefix(error, "the run's standard input");
}

bool replay_check_trust(struct trace *trace, const struct program *program, bool was_named,
                        struct error *error)
{
    if (!was_named) {
        return trust_check(program, error);
    }
    const struct invocation *invocation = &program->invocation;
    return invocation_is_bare(invocation) || invocation_is_standard(invocation, program->path) ||
           trust_check_invocation(trace_header(trace)->program, invocation, error) ||
           trust_check_invocation(program->path, invocation, error);
}

static bool has_same_build_id(struct trace *trace, const struct program *program)
{
    return strcmp(trace_header(trace)->build_id, program->file.build_id) == 0;
}

/* Where the current folder stands in for the trace's, so do the files in it. */
static const char *relocate(const struct trace_header *header, const struct program *program,
                            const char *path)
{
    const char *folder = header->invocation.folder;
    return folder != NULL && program->invocation.folder == NULL ? file_path_from(folder, path)
                                                                : path;
}

void replay_list_changes(struct trace *trace, const struct program *program, word_array *changes,
                         struct pool *pool)
{
    const struct trace_header *header = trace_header(trace);
    const bool is_rebuilt = !has_same_build_id(trace, program);
    if (is_rebuilt) {
        array_push(
            changes,
            pool_format(pool,
                        "%s has changed since the trace was recorded (build id %.12s, was %.12s)",
                        program_name(program), program->file.build_id, header->build_id));
    }
    ARRAY_EACH (file, trace_fingerprints(trace)) {
        const bool is_program = strcmp(file->path, header->program) == 0;
        const char *path = is_program ? program->path : relocate(header, program, file->path);
        SCOPED(text_free) struct text change = {0};
        if (!(is_program && is_rebuilt) && fingerprint_describe_change(file, path, &change)) {
            array_push(changes, pool_format(pool, "%s %s", path, text_string(&change)));
        }
    }
}

/* Under `exec` the code under test may be in any file that the program loads or starts. */
bool replay_is_same_build(struct trace *trace, const struct program *program)
{
    if (!program->invocation.is_exec) {
        return has_same_build_id(trace, program);
    }
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) word_array changes = {0};
    replay_list_changes(trace, program, &changes, &pool);
    return changes.count == 0;
}

const struct trace_tick *replay_read_tick(struct trace *trace, uint64_t number, struct error *error)
{
    enum {
        QUICK_TICKS = 1 << 16
    };
    if (number > QUICK_TICKS && interrupt_is_overdue()) {
        error_set(error, "interrupted");
        return NULL;
    }
    return trace_read_tick(trace, number, error);
}

bool replay_count_decisions_before(struct trace *trace, uint64_t tick, uint64_t *count,
                                   struct error *error)
{
    uint64_t high = trace_summary(trace)->decision_count;
    for (*count = 0; *count < high;) {
        const uint64_t middle = *count + (high - *count) / 2;
        const struct trace_decision *decision = trace_read_decision(trace, middle, error);
        if (decision == NULL) {
            return false;
        }
        if (decision->tick < tick) {
            *count = middle + 1;
        } else {
            high = middle;
        }
    }
    return true;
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
