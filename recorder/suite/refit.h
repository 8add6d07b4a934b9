/* Fits a stale script to the program as it is now. */
#pragma once

#include "formats/script/script.h"
#include "recorder/worker/worker.h"

struct dropped {
    const char *what, *reason; /* in the script's pool */
    uint32_t line;
};

struct refit {
    ARRAY(struct dropped) dropped;
    struct job_ending exact; /* of the schedule that is left */
    bool is_respelt;         /* its pins counted the ticks of threads, and now name their acts */
};

/* Takes out of the script the choices that the program no longer offers, and then pins until its
 * exact schedule follows all that are left. A script of format 1 for threads then
 * gets new pins, by acts. Fails if that run is an `error`, as it is with a step
 * that cannot be honoured. Zero `refit` first, and free its array whatever the result. */
bool refit_script(struct refit *refit, struct script *script, const struct program *program,
                  struct error *error);
