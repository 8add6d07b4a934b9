/* The decisions of a run that are worth changing, read once from its trace. */
#pragma once

#include "formats/support/pool.h"
#include "recorder/analysis/explain/experiment.h"

enum {
    DECISION_INDEX_PINS_MAX = 200000,
    /* Of the decisions that are not departures, those from this many before the end. */
    DECISION_INDEX_RECENT = 4096,
};

struct indexed_decision {
    uint64_t index, tick;
    enum decision_kind kind;
    uint64_t pick, option_count;
    uint64_t rival_option; /* of a plain `schedule` decision, the next oldest; or else 1 */
    bool is_departure;
    bool is_among_threads; /* a `schedule` decision between two of them */
    bool is_input;         /* a draw or a choice, but not a message's delay */
    /* A gap after a message between a client and a server. Its name says more than the count of a
     * heartbeat, and outlasts more changes. */
    bool is_landmark;
    uint64_t actor; /* a key for whose tick it was */
    struct pin pin;
    struct site site;
    size_t pins_before;
    /* Of a departure that chose among values, each plainer option from 0 up, as far as listed. */
    const char **plainer;
    size_t plainer_count;
};

/* A zeroed one is empty. */
struct decision_index {
    struct pool pool;
    /* Every pin's and landmark's, and the recent ones that had a choice, but no axis. */
    ARRAY(struct indexed_decision) entries;
    pin_array pins;           /* the departures and changed draws, which repeat the run */
    uint64_t last_overtaking; /* the index of that departure, or 0 */
    bool is_whole;            /* false if there were too many pins, or the experiment stopped */
};

bool decision_index_read(struct decision_index *index, struct trace *trace,
                         struct experiment *experiment, struct error *error);
void decision_index_free(struct decision_index *index);

/* Whether it is a gap: the point after a tick, at which any offered fault can strike. */
bool decision_follows_tick(const struct indexed_decision *entry);
/* The nearest gap before (-1) or after (1) an entry, or NULL. */
const struct indexed_decision *decision_index_next_gap(const struct decision_index *index,
                                                       const struct indexed_decision *entry,
                                                       int direction);

/* Runs the `picks` of the indexed run up to `entry`, takes `pick` there, and keeps the later pins
 * wherever they still apply. It leaves `picks` as they were. */
struct observation decision_index_try(const struct decision_index *index,
                                      struct experiment *experiment, uint64_t *picks,
                                      const struct indexed_decision *entry, uint64_t pick);
