/* Learns a test's named choices from discovery runs. */
#pragma once

#include "formats/results/report.h"
#include "recorder/worker/worker.h"

/* An axis with a value. */
struct axis_value {
    uint32_t axis, pick;
};
typedef ARRAY(struct axis_value) axis_value_array;

/* Zero it and set `pool`, which gets the strings. Two branches of a test that give one name
 * different options make two axes. */
struct axes {
    struct pool *pool;
    ARRAY(struct axis) all; /* in the order first seen */
    struct map places;
    axis_value_array used; /* by the latest discovery run, in order */
};

/* Makes the request's run a discovery run, with the plain answer to whatever it leaves open. */
bool axes_discover(struct axes *axes, struct worker *worker, struct request request,
                   struct job_ending *ending, struct error *error);
/* The parts of that, for a job of several leaves. Empty `used` before each leaf's records. */
struct job axes_job(struct job base);
void axes_listen(void *context, const struct record *record); /* the context is the axes */

struct choice axes_choice(const struct axes *axes, struct axis_value step);
/* Fails, listing what there is, unless the axis has been seen and offers the value. */
bool axes_check_choice(const struct axes *axes, struct choice choice, struct error *error);
void axes_free(struct axes *axes);
