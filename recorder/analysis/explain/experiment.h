/* Tries variations of a failing run, unrecorded, in one warm worker and within a budget. Shrinking
 * and explaining are both made of these. */
#pragma once

#include "formats/results/failure_key.h"
#include "formats/support/pool.h"
#include "recorder/replay/audit.h"
#include "recorder/replay/replay.h"
#include "recorder/support/amount.h"

struct effort {
    /* In ticks. A run also pays for its pins and for being started, so that work tracks time and
     * yet is the same on every machine. */
    uint64_t work;
    double seconds; /* the last resort, for ticks that are slow */
    struct cancel cancel;
    /* Gets a line of progress ten times a second, with `cancel.context`. May be NULL. */
    void (*show)(void *context, const char *line);
};

enum experiment_stop {
    EXPERIMENT_GOING,
    EXPERIMENT_SPENT,
    EXPERIMENT_LATE,
    EXPERIMENT_CANCELLED
};

/* It must not move. */
struct experiment {
    struct worker worker;
    struct effort effort;
    struct finished_run original; /* without hashes */
    pick_array picks;             /* the original's */
    struct failure_key failure;   /* the original's, with its site as the worker spells it */
    struct pool pool;             /* for that */
    struct text status;           /* what `effort.show` gets */
    bool has_servers;             /* the original runs executables as nodes */
    uint64_t work_done, runs;
    double deadline, next_show;
    enum experiment_stop stop;
};

struct attempt {
    const uint64_t *prefix;
    uint64_t prefix_count;
    const pin_array *pins; /* may be NULL */
    uint64_t ticks_max;    /* unless 0, a longer run is abandoned */
    uint64_t fuzz_run;     /* unless 0, which run of a fuzz answers in place of the plain answer */
    const struct scenario *scenario; /* in place of the original's; may be NULL */
    bool *followed;                  /* gets a value for each pin; may be NULL */
    /* A message overtakes whenever its delay lets it. A duplicate or a loss renumbers later
     * messages, so without one the pins of overtakings may name the wrong ones. */
    bool overtakes_freely;
    /* Gets each RECORD_DECISION with its point's name, which makes the run dearer. May be NULL. */
    void (*hear_decision)(void *context, const char *point, const struct record *record);
    void *context;
};

enum finding {
    FINDING_UNKNOWN, /* the run was abandoned, or never made */
    FINDING_SAME,    /* a failure of the same kind, at the same place */
    FINDING_PASSES,
    FINDING_OTHER,
    FINDING_COUNT
};

struct observation {
    enum finding finding;
    uint64_t departures; /* any axis that is not at its first value counts as one */
    struct job_ending ending;
};

/* Fails unless the trace is of a failure that the program still has. If the experiment stops first,
 * that goes unchecked. Call experiment_close whatever the result. */
bool experiment_open(struct experiment *experiment, struct trace *trace,
                     const struct program *program, struct effort effort, struct error *error);
void experiment_close(struct experiment *experiment);

/* Shows progress when it is due. Returns false once the experiment has stopped for any reason. */
bool experiment_goes_on(struct experiment *experiment);
/* One run, with the plain answer wherever the attempt is silent. worker_picks has its picks. */
struct observation experiment_try(struct experiment *experiment, struct attempt attempt);
/* Repeats the original's first decisions and goes on at random, up to `runs` times. The seed's
 * draws stay. Returns how many runs were made. */
uint64_t experiment_sample(struct experiment *experiment, uint64_t decisions, uint64_t runs,
                           uint64_t *failures);
