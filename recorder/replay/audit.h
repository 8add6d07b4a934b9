/* Repeats a run in another worker, and says where the two part. */
#pragma once

#include "recorder/worker/recording.h"

/* A finished run: enough to repeat it and to check the repeat. */
struct finished_run {
    uint64_t test;
    struct scenario scenario;
    const uint64_t *picks;
    const uint32_t *hashes;
    struct job_ending ending;
};

/* What repeats it. It borrows from `run`. */
struct recording run_repeat(const struct finished_run *run);

/* A repeat that was killed from outside says nothing of the run, and is worth one more try. */
static inline bool run_repeat_was_lost(const struct finished_run *run,
                                       const struct job_ending *repeat)
{
    return repeat->killed && !run->ending.died;
}

/* Whether its last tick was given up for taking too long, which depends on the machine. */
static inline bool run_timed_out(const struct job_ending *ending)
{
    return ending->hung && ending->verdict == VERDICT_INCONCLUSIVE;
}

/* Checks the worker's last run, which ended with `repeat`, against `run`. If they differ, appends
 * the first tick that does, its task and both sides to `difference`, using the worker to learn
 * them. */
void audit_compare(const struct finished_run *run, struct worker *worker,
                   const struct job_ending *repeat, struct text *difference);

/* Repeats the run and compares. Fails only if the worker cannot be started. */
bool audit_run(const struct finished_run *run, struct worker *worker, struct cancel cancel,
               struct text *difference, struct error *error);
