/* Runs the program of a trace again. */
#pragma once

#include "recorder/program/program.h"
#include "recorder/replay/audit.h"
#include "recorder/replay/compare.h"

typedef ARRAY(uint64_t) pick_array;

/* Opens the program at `path`, or if that is NULL the one that the trace names. Either must
 * pass trust_check. */
bool replay_open_program(struct trace *trace, const char *path, struct program *program,
                         struct error *error);
bool replay_is_same_build(struct trace *trace, const struct program *program);
/* Appends the picks of the first `count` decisions. */
bool replay_read_picks(struct trace *trace, uint64_t count, pick_array *picks, struct error *error);
/* The trace's run, without hashes or the number of its test. It borrows the trace and `picks`. */
bool replay_read_run(struct trace *trace, pick_array *picks, struct finished_run *run,
                     struct error *error);

/* Repeats the run and checks every decision and event against the trace. Call mismatch_free
 * whatever the result. */
bool replay_run(struct trace *trace, const struct program *program, struct mismatch *mismatch,
                struct error *error);
