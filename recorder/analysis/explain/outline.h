/* The decisions of a run, taken straight from the worker's records. A decision index says more, but
 * needs a trace and a fresh process, which a search cannot afford at every step. */
#pragma once

#include "formats/support/pool.h"
#include "recorder/analysis/explain/experiment.h"

enum dial_kind {
    DIAL_DRAW,     /* of the program's */
    DIAL_DELAY,    /* of a message */
    DIAL_GAP,      /* the point after a tick, at which any offered fault can strike */
    DIAL_OPTION,   /* any other decision that had a choice, but not of the schedule */
    DIAL_ORDERING, /* a pin of the schedule, which the run followed */
};

/* One thing about a run that can be changed. */
struct dial {
    enum dial_kind kind;
    bool is_pinned;
    struct pin pin;  /* of a draw or a delay, its value may be NULL and so stand for `drawn` */
    uint64_t family; /* a key, shared by the decisions of one point or of like tasks */
    uint64_t drawn;  /* a delay's is in nanoseconds above the least, and is not read from the run */
    uint64_t option_count;
    /* Unless it is a draw or a delay: the first options, each ended by a NUL. */
    const char *options;
    size_t options_size;
};
typedef ARRAY(struct dial) dial_array;

/* A zeroed one is empty. */
struct outline {
    struct pool pool;
    dial_array dials; /* in the order of the run, and then the orderings */
};

/* Replaces the outline with that of the run of these pins, whose strings may be its own. It may be
 * incomplete if the experiment stops. */
void outline_read(struct outline *outline, struct experiment *experiment, const pin_array *pins);
void outline_free(struct outline *outline);

/* Replaces `pins` with those of the dials. New strings come from `pool`. */
void dials_to_pins(const dial_array *dials, pin_array *pins, struct pool *pool);

static inline bool dial_is_drawn(const struct dial *dial)
{
    return dial->kind == DIAL_DRAW || dial->kind == DIAL_DELAY;
}

static inline bool dial_is_departure(const struct dial *dial)
{
    return dial->is_pinned && !dial_is_drawn(dial);
}
