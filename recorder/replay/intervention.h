/* Turns what a user wants to happen to a message, or after a tick, into pins to try in turn. Those
 * that the test's own settings may allow come first, and an injection last. */
#pragma once

#include "formats/settings/scenario.h"
#include "recorder/replay/messages.h"

struct edit;

struct means {
    struct pin pin;
    uint64_t tick; /* the run stays as it was before this one */
};

struct intervention {
    size_t count;
    struct means means[3];
    /* If the first is to land before the second; otherwise NULL. */
    const char *first, *second;
    bool delays;
};

/* For an edit with a `message` or a `fault`. Strings go into the pool. */
bool intervention_plan(struct intervention *intervention, struct trace *trace,
                       const struct edit *edit, struct pool *pool, struct error *error);
/* Whether a pin of the recorded run settles what the means does, and so must go. */
bool intervention_replaces(const struct means *means, const struct pin *pin);
/* Checks a run that followed the pin of a means. */
bool intervention_check(const struct intervention *intervention, struct trace *edited,
                        struct pool *pool, struct error *error);

/* An edit of a message renumbers others and changes which meet, so pins cannot say where messages
 * overtake. This says whether they should do so freely from decision `first` on: if a delay
 * changes, or if most did before. If so, it appends a pin for each that followed another instead.
 */
bool intervention_frees_overtaking(struct trace *trace, uint64_t first, bool delays,
                                   pin_array *follows, struct pool *pool);
