/* The folder that one invocation of `run` leaves: its plan, results, traces and scripts. */
#pragma once

#include "recorder/suite/session.h"

/* As store_reserve, inside the session's bundle, which is made when it is first needed. The runs of
 * `backtick plan` are no search, so they make no bundle. Returns a path in the report's pool, or
 * NULL. */
const char *bundle_reserve_trace(struct session *session, const char *stem, struct error *error);

/* Writes a script beside each failure's trace, then plan.json, and results.json last of all. */
bool bundle_finish(struct session *session, struct error *error);
