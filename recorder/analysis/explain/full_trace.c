#include "recorder/analysis/explain/full_trace.h"

#include "formats/support/file.h"
#include "formats/support/interrupt.h"
#include "recorder/program/recipe.h"

#include <unistd.h>

enum {
    /* A longer run has more accesses than a recording will follow. */
    TICKS_MAX = 100000
};

static bool record_on(const struct program *program, const struct experiment *experiment,
                      struct trace *trace, struct scratch_trace *full)
{
    struct finished_run run = experiment->original;
    run.picks = experiment->picks.items;
    struct recording recording = run_repeat(&run);
    recording.request.job.flags |= JOB_FOLLOWS_MEMORY;
    recording.request.cancel = experiment->effort.cancel;
    struct worker recorder = {.program = program};
    struct job_ending ending;
    const bool is_open = recording_open(&recording, &recorder, full, &ending, &error_ignored);
    worker_stop(&recorder);
    if (!is_open) {
        return false;
    }
    const struct trace_summary *ours = trace_summary(full->trace);
    const struct trace_summary *theirs = trace_summary(trace);
    const bool is_alike = ours->tick_count == theirs->tick_count &&
                          ours->decision_count == theirs->decision_count &&
                          ours->verdict == theirs->verdict && ours->failure == theirs->failure &&
                          ours->site.line == theirs->site.line;
    if (!is_alike) {
        scratch_trace_close(full);
    }
    return is_alike;
}

static bool record_on_copy(const struct experiment *experiment, struct trace *trace,
                           struct scratch_trace *full)
{
    const struct program *program = experiment->worker.program;
    SCOPED(text_free) struct text path = {0};
    FILE *file = file_create_beside(program->path, &path);
    if (file == NULL) {
        return false;
    }
    interrupt_push_partial(path.bytes);
    struct program copy;
    const bool is_open = fclose(file) == 0 &&
                         recipe_copy_with_accesses(program->path, path.bytes) &&
                         program_open(&copy, path.bytes, program->invocation, &error_ignored) &&
                         record_on(&copy, experiment, trace, full);
    unlink(path.bytes);
    interrupt_pop_partial();
    return is_open;
}

bool full_trace_open(struct scratch_trace *full, struct experiment *experiment, struct trace *trace)
{
    /* A tick that never ends is slow to repeat. */
    if (trace_summary(trace)->tick_count > TICKS_MAX || experiment->original.ending.hung ||
        experiment->stop == EXPERIMENT_CANCELLED) {
        return false;
    }
    const struct trace_header *header = trace_header(trace);
    if (header->scenario.race_points == RACE_POINTS_NOWHERE && !header->invocation.is_exec) {
        return record_on_copy(experiment, trace, full);
    }
    return record_on(experiment->worker.program, experiment, trace, full);
}
