/* From a trace to the pins that repeat it. */
#pragma once

#include "formats/script/script.h"
#include "formats/trace/trace.h"

/* The pin that repeats a decision. Its strings go into `pool`. */
struct pin export_pin(const struct trace_decision *decision, struct pool *pool);

/* Appends a pin for each departure and each changed draw from decision `first` on. With the trace's
 * scenario, and the plain answer to everything else, they repeat the run. */
bool export_departures(struct trace *trace, uint64_t first, pin_array *pins, struct pool *pool,
                       struct error *error);

/* The script that `backtick script` writes. Call script_free whatever the result. */
bool export_script(struct trace *trace, bool full, struct script *script, struct error *error);
