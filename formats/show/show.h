/* A whole trace, written out for a person or for another tool. */
#pragma once

#include "formats/show/lines.h"
#include "formats/trace/trace.h"

/* A format is told the run from start to end. */
struct show_format {
    void (*begin)(struct trace *trace, struct lines *out);
    void (*tick)(struct trace *trace, const struct trace_tick *tick, struct lines *out);
    void (*end)(struct trace *trace, struct lines *out);
};

extern const struct show_format show_text, show_jsonl;

/* Returns false at a damaged frame, having written the ticks before it. It stops early if the
 * stream fails, which is the caller's to notice. */
bool show_trace(struct trace *trace, const struct show_format *format, FILE *stream,
                struct error *error);

/* How many of a decision's options, from option 0 on, a format lists. */
uint64_t show_listed_count(const struct trace_decision *decision);
