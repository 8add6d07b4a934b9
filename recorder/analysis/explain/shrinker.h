/* What shrink.c shares with shrink_hang.c and shrink_lines.c. */
#pragma once

#include "recorder/analysis/explain/reduce.h"
#include "recorder/analysis/explain/shrink.h"

enum {
    /* Writing and reading a tick cost this many times as much as running it. */
    WORK_PER_RECORDED_TICK = 10
};

/* Zero it, and set `sibling` as in struct recording. It must not move. */
struct shrinker {
    struct reducer reducer;
    struct trace *original;
    struct trace *sibling;
    struct worker recorder;
    struct trace_marks marks;
    struct pool pool; /* for their pins */
};

/* Leaves the best run in the shrinker. Call shrinker_close whatever the result. */
bool shrinker_run(struct shrinker *shrinker, struct trace *trace, const struct program *program,
                  struct effort effort, struct shrink_outcome *outcome, struct error *error);
void shrinker_close(struct shrinker *shrinker);

/* Gives the experiment a share of the effort that it began with, whatever it has spent. */
void shrinker_renew(struct experiment *experiment, struct effort whole, uint64_t share);

/* In a long run most departures only steer a thread to the line where it must be held up, and none
 * can go alone. This starts from the plain run instead, and holds up one thread at one line, or
 * failing that, threads at many. */
void shrink_to_holds(struct shrinker *shrinker);

/* A hang that ends at the limit of ticks makes every try as long as a run can be. So the start of
 * the run is shrunk under a far lower limit, and only the result is run in full. Returns false if
 * that comes to nothing. */
bool shrink_hang(struct trace *trace, const struct program *program, struct effort effort,
                 const char *path, struct shrink_outcome *outcome);
