/* What one decision could have been. A subset or a permutation is several decisions in the trace,
 * and one here. */
#pragma once

#include "formats/support/pool.h"
#include "recorder/replay/rerun.h"

enum shape {
    SHAPE_LIST,        /* take one of the rows; if some options are not listed, or type a value */
    SHAPE_SUBSET,      /* each row is a lane, with options of its own */
    SHAPE_PERMUTATION, /* each row is an item, and they can be reordered */
};

struct alternative {
    const char *value;
    uint64_t pick;
    bool is_recorded;
    /* Of a lane; `value` is option `pick` of these. */
    ARRAY(const char *) options;
    /* How the run ends with this row taken: NULL until it is known. */
    const char *ending;
    enum verdict verdict;
};

struct alternatives {
    struct pool pool;
    struct trace *trace;
    enum shape shape;
    enum decision_kind kind;
    bool is_delay;    /* of a message */
    const char *name; /* count#1 */
    uint64_t decision, tick, option_count;
    ARRAY(struct alternative) rows;
    ARRAY(const char *) values; /* lent to the latest edit */
    struct rerun rerun;         /* of the first row whose ending is unknown */
};

/* Reads those of decision `index`. Call alternatives_free whatever the result. */
bool alternatives_read(struct alternatives *alternatives, struct trace *trace, uint64_t index,
                       struct error *error);
/* Whether a value that is in no row could be typed. */
bool alternatives_are_open(const struct alternatives *alternatives);
/* Gives a lane its next or previous option, or moves an item down or up. Returns where the row now
 * is. */
size_t alternatives_adjust(struct alternatives *alternatives, size_t row, bool forward);

/* The edit that takes `row` of a list, or else the rows as they stand. Appends its description. */
struct edit alternatives_edit(struct alternatives *alternatives, size_t row, struct text *label);

/* Whether the list is short enough to try every row, and one is still untried. */
bool alternatives_have_untried(const struct alternatives *alternatives);
/* Collects the rerun that has ended, if any, and starts the next. Never waits. Reruns use `program`
 * and write to `path`. */
void alternatives_try(struct alternatives *alternatives, const char *program, const char *path);
void alternatives_free(struct alternatives *alternatives);
