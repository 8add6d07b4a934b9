/* What only a pass over a whole trace can tell: where its notable ticks are, and who takes part.
 * The pass is made a slice at a time, so that nobody has to wait for it. */
#pragma once

#include "formats/support/pool.h"
#include "formats/trace/trace.h"

/* From least to most notable. */
enum landmark {
    LANDMARK_UNKNOWN, /* not surveyed yet */
    LANDMARK_NONE,
    LANDMARK_DEPARTURE,
    LANDMARK_CRASH,   /* of a node */
    LANDMARK_FAILURE, /* the last tick of a run that failed, or ended in an error */
    LANDMARK_COUNT
};

enum {
    SURVEY_BUCKETS = 4096,
    SURVEY_NAMES_MAX = 256,
};

typedef ARRAY(const char *) name_array;

/* A zeroed survey has seen nothing. */
struct survey {
    uint64_t ticks_seen;
    uint8_t buckets[SURVEY_BUCKETS]; /* the greatest landmark in each equal share of the run */
    /* `test` first, then in natural order. Tasks are only collected while there is one node. */
    name_array nodes, tasks;
    struct pool pool;
};

enum landmark survey_landmark(const struct trace *trace, const struct trace_tick *tick);
/* Surveys up to `count` more ticks. After an error the survey counts as finished. */
bool survey_advance(struct survey *survey, struct trace *trace, uint64_t count,
                    struct error *error);
/* Adds the names in a tick that the survey may not have reached. */
void survey_note_names(struct survey *survey, const struct trace_tick *tick);
/* The greatest landmark among ticks [begin, end), to the nearest bucket. */
enum landmark survey_range(const struct survey *survey, const struct trace *trace, uint64_t begin,
                           uint64_t end);
/* A tick such that those from `tick` up to it are known to hold no landmark; at least `tick`. */
uint64_t survey_clear_until(const struct survey *survey, const struct trace *trace, uint64_t tick);
void survey_free(struct survey *survey);
