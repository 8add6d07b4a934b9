/* The one function that answers everything that could have gone another way. */
#pragma once

#include "engine/core/name.h"
#include "engine/protocol/record.h"

struct point {
    enum decision_kind kind;
    unsigned flags; /* enum decision_flag */
    uint64_t option_count;
    /* A `schedule` point has none of the rest: its options are the ready set. */
    struct name *name;
    bt_site site;
    uint64_t occurrence, part;
    bool is_answered; /* by a hook or by the leaf */
    uint64_t answer;
    uint64_t seeded; /* for `random`: the value of option 0 */
    /* Appends a verb and a value. `random` points need none. */
    void (*describe)(const struct point *point, uint64_t option, struct text *out);
    /* For a sampling search: an option from 64 random bits. NULL if all are equally likely. */
    uint64_t (*sample)(const struct point *point, uint64_t bits);
    /* For a fault: the rate that governs an option other than 0. NULL if none does. */
    enum rate (*rate_of)(const struct point *point, uint64_t option);
    /* Appends what is buffered, for a message. May be NULL. */
    void (*describe_buffer)(const struct point *point, struct text *out);
    const void *context;
};

/* Answers the decisions that the job's prefix, the hooks and the pins leave open. Only `pick` is
 * required. */
struct strategy_ops {
    /* Begins a search at the frames in the job's input, or with none at its start. */
    void (*load_state)(void);
    /* Writes the frames from which load_state would go on. */
    void (*save_state)(void);
    /* Prepares run `index` of the search. */
    void (*begin_run)(uint64_t index);
    /* Called only with two options or more, and never for `random`. Zero is the plain answer. */
    uint64_t (*pick)(const struct point *point);
    /* Called when the body has returned. It may still end the run. */
    void (*finish_body)(void);
    /* After a run: whether there is another. */
    bool (*has_more)(void);
};

/* Call it for each job, whose rates it reads. */
void decide_with(const struct strategy_ops *strategy);
/* Tells the strategy that the body has returned. */
void decide_finish_body(void);
uint64_t decide(const struct point *point);

/* A `random` decision: the next value, below `bound`, of the name's own stream. */
uint64_t decide_draw(struct name *name, bt_site site, uint64_t bound);
/* The seed of a stream whose values are not decisions. Notes that the run depends on its seed. */
uint64_t decide_stream_seed(uint64_t key);

void point_describe(const struct point *point, uint64_t option, struct text *out);

/* For a point's `sample`: true with that chance, from 0 to 1. */
static inline bool decide_chance(uint64_t bits, double chance)
{
    return (double)(bits >> 11) * 0x1p-53 < chance;
}
