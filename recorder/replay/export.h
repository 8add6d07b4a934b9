/* From a trace to the pins that repeat it. */
#pragma once

#include "formats/script/script.h"
#include "formats/trace/trace.h"
#include "recorder/replay/orderings.h"

/* The pin that repeats a decision in the same build, by counts. If reports know the decision by an
 * act, its comment has their words. Its strings go into `pool`. */
struct pin export_pin(const struct trace_decision *decision, struct pool *pool);

/* Such a pin, as reports put it. */
void export_describe(const struct pin *pin, struct text *out);

/* Appends a pin for each departure and each changed draw from decision `first` on. With the trace's
 * scenario, and the plain answer to everything else, they repeat the run. */
bool export_departures(struct trace *trace, uint64_t first, pin_array *pins, struct pool *pool,
                       struct error *error);

/* For a run with threads: appends orderings of one kind, and among them the other decisions that
 * a script needs, in the order of the run. `marks` may be NULL. */
bool export_by_acts(struct trace *trace, enum ordering_kind kind, const struct trace_marks *marks,
                    pin_array *pins, struct pool *pool, struct error *error);

/* Appends the pins of a script, whether short or full. */
bool export_script_pins(struct trace *trace, bool full, pin_array *pins, struct pool *pool,
                        struct error *error);

/* The script that `backtick script` writes. Call script_free whatever the result. */
bool export_script(struct trace *trace, bool full, struct script *script, struct error *error);

/* A script's pins for a run of servers: only its departures and changed draws. Their threads take
 * thousands of turns, and no rebuild is to be outlasted. */
bool export_for_servers(struct trace *trace, pin_array *pins, struct pool *pool,
                        struct error *error);
