/* Learns what becomes of pins, from runs that count for nothing else. */
#pragma once

#include "formats/results/report.h"
#include "recorder/worker/worker.h"

struct pin_result {
    enum pin_fate fate;
    bool rival_is_unknown;
    uint64_t verbs;     /* as in RECORD_FATE */
    const char *reason; /* if it was prevented */
    const char *meant;  /* if it is unknown for a slip in an act: the act that was seen */
};

/* Zero it and set `pool`, which gets the strings. */
struct pin_survey {
    struct pool *pool;
    ARRAY(struct pin_result) pins;
    struct tallies names;    /* that any run used */
    bool has_acts;           /* the names of acts are among them */
    struct job_ending exact; /* of the run that had the plain answer to all but the pins */
};

/* `request` gives the test, the scenario, the pins and the way to cancel. A fate is that of the
 * exact run, except that a pin is unknown only if a search never sees its name either. */
bool pin_survey_make(struct pin_survey *survey, struct worker *worker, struct request request,
                     struct error *error);
/* For a pin whose fate is unknown: the name that is missing, the nearest, and those that exist. */
void pin_survey_explain_unknown(const struct pin_survey *survey, const struct pin *pin,
                                const struct pin_result *result, struct error *explanation);
/* Whether a prevented pin begins with a slip for a verb that its point offers. */
bool pin_is_misspelt(const struct pin *pin, const struct pin_result *result,
                     struct error *explanation);
void pin_survey_free(struct pin_survey *survey);
