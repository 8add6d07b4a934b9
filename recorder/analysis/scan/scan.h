/* Finds ticks in a trace. A scan holds a bit for each tick at most, and can be cancelled. */
#pragma once

#include "recorder/analysis/scan/query.h"
#include "recorder/analysis/scan/survey.h"

#define NO_TICK UINT64_MAX

/* Some of a trace's ticks. A zeroed set stands for all of them. */
struct tick_set {
    ARRAY(uint64_t) words;
    uint64_t count;
};

/* Makes a zeroed set an empty one, for a run of that many ticks. */
void tick_set_start(struct tick_set *set, uint64_t tick_count);
/* Only for a set that has been started. */
void tick_set_put(struct tick_set *set, uint64_t tick, bool is_member);
bool tick_set_has(const struct tick_set *set, uint64_t tick);
/* The nearest member after or before `tick` and below `tick_count`, or NO_TICK. */
uint64_t tick_set_step(const struct tick_set *set, uint64_t tick_count, uint64_t tick,
                       bool forward);
void tick_set_free(struct tick_set *set);

/* Each function below returns false, with `error` set, if it was cancelled or could not read. */
struct scan {
    struct trace *trace;
    /* Polled every few thousand ticks, with the one that the scan has reached. May be NULL. */
    bool (*is_cancelled)(void *context, uint64_t tick);
    void *context;
    /* Lets a search for departures pass over what is known to hold none. May be NULL. */
    const struct survey *survey;
    struct error error;
    bool was_cancelled; /* as scan_goes_on found */
};

/* The poll for step `step` of work that reads no tick, so `is_cancelled` gets NO_TICK. Once false,
 * it stays so. */
bool scan_goes_on(struct scan *scan, uint64_t step);

/* trace_read_tick, with the poll. */
const struct trace_tick *scan_read_tick(struct scan *scan, uint64_t number);

/* Sets `found` to the first (or else last) member of `among` in [begin, end) that matches, or to
 * NO_TICK. */
bool scan_find(struct scan *scan, struct query *query, const struct tick_set *among, uint64_t begin,
               uint64_t end, bool first, uint64_t *found);
/* Sets `found` to the first tick at or after a virtual time, or to the last tick. */
bool scan_find_time(struct scan *scan, int64_t time_ns, uint64_t *found);

/* These fill an empty set. Call tick_set_free whatever the result. */
bool scan_select(struct scan *scan, struct query *query, struct tick_set *set);
/* Tick `last` and all that led to it: whatever woke one of these ticks, sent it a message or wrote
 * what it read, and the earlier ticks of its node. On the node `test`, which would take in
 * everything, only those of its task. */
bool scan_history(struct scan *scan, uint64_t last, struct tick_set *set);
