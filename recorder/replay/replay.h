/* Runs the program of a trace again. */
#pragma once

#include "recorder/program/program.h"
#include "recorder/replay/audit.h"
#include "recorder/replay/compare.h"

typedef ARRAY(uint64_t) pick_array;

/* Opens the trace's command, with the program at `path` unless that is NULL. If the trace's folder
 * is not there, as on another machine, the current one takes its place. */
bool replay_find_program(struct trace *trace, const char *path, struct program *program,
                         struct error *error);
/* Whether it may be started without a question. To name a program vouches for that file, but not
 * for what a trace would give it. */
bool replay_check_trust(struct trace *trace, const struct program *program, bool was_named,
                        struct error *error);
bool replay_is_same_build(struct trace *trace, const struct program *program);
/* Adds a sentence for each file that is not as the run read it, the program first. */
void replay_list_changes(struct trace *trace, const struct program *program, word_array *changes,
                         struct pool *pool);
/* Appends the picks of the first `count` decisions. */
bool replay_read_picks(struct trace *trace, uint64_t count, pick_array *picks, struct error *error);
/* The trace's run, without hashes or the number of its test. It borrows the trace and `picks`. */
bool replay_read_run(struct trace *trace, pick_array *picks, struct finished_run *run,
                     struct error *error);

/* Repeats the run and checks every decision and event against the trace. Call mismatch_free
 * whatever the result. */
bool replay_run(struct trace *trace, const struct program *program, struct mismatch *mismatch,
                struct error *error);

/* As trace_read_tick, for a pass over a whole trace, which fails once an interrupt is overdue. */
const struct trace_tick *replay_read_tick(struct trace *trace, uint64_t number,
                                          struct error *error);

bool replay_count_decisions_before(struct trace *trace, uint64_t tick, uint64_t *count,
                                   struct error *error);
