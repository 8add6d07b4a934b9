/* Runs a script: its exact schedule first, and then the schedules around it. */
#pragma once

#include "formats/script/script.h"
#include "recorder/suite/session.h"

/* Fills in the trial's result. A script that cannot be followed is that result's `error`. */
bool rehearsal_run(struct trial *trial, const struct script *script, struct error *error);
