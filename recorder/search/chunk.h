/* A stretch of one leaf's runs, which any worker can make: a range of a fuzz, or of the odometer of
 * an exhaustive search. */
#pragma once

#include "recorder/worker/worker.h"

#define UNIT_UNBOUNDED UINT64_MAX

enum unit_state {
    UNIT_WAITING,
    UNIT_RUNNING,
    UNIT_DONE
};

struct turn;

struct unit {
    struct unit *next;
    struct turn *turn;
    enum unit_state state;
    uint64_t first_run; /* of the turn; an exhaustive unit learns it only when it comes first */
    uint64_t most_runs;
    wheel_array wheels;
    /* A unit that turns the wheel at this depth by this many options should be about one job. */
    size_t grain_depth;
    uint64_t grain_options;
    bool opens_turn;

    /* Of the job that ran it. */
    uint64_t slice;
    bool is_exact; /* it knew all that its turn had spent */
    bool stands;   /* running it again would teach nothing */
    bool ends_job, has_logs;
    bool is_cut;             /* it has more runs, which no later unit covers */
    ARRAY(uint64_t) tallies; /* records */
    ARRAY(uint64_t) picks;
    ARRAY(uint32_t) hashes;
    struct ending ending;
};

/* Puts a new, unbounded unit at `*link`. */
struct unit *unit_insert(struct unit **link, struct turn *turn);
/* Takes the unit at `*link` out of its list, and frees it. */
void unit_remove(struct unit **link);
/* Forgets what it found, so that it is run again. */
void unit_reset(struct unit *unit);

/* Bounds the unit at `runs`, and puts the rest after it. Returns the rest, or NULL if none. */
struct unit *unit_cut_runs(struct unit *unit, uint64_t runs);
/* Gives the rest of a unit the wheels that a job handed back, and leaves `wheels` empty. */
void unit_take_wheels(struct unit *rest, const struct unit *before, wheel_array *wheels);
/* Keeps about `grains` of an unbounded unit with wheels, and puts the rest, if any, after it. */
void unit_cut_grains(struct unit *unit, uint64_t grains);
/* Cuts it at its outermost wheel with two options or more. Returns false if there is none. */
bool unit_halve(struct unit *unit);
