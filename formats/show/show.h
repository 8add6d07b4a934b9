/* A whole trace, written out for a person or for another tool. */
#pragma once

#include "formats/show/lines.h"
#include "formats/trace/trace.h"

/* Returns false at a damaged frame, having written what came before it. It stops early if the
 * stream fails, which is the caller's to notice. */
typedef bool show_format(struct trace *trace, struct lines *out, struct error *error);
show_format show_text, show_jsonl, show_perfetto, show_mermaid, show_pcap;

/* Visits every tick in order, until `out` fails. */
typedef void show_visitor(struct trace *trace, const struct trace_tick *tick, void *context);
bool show_ticks(struct trace *trace, show_visitor *visit, void *context, const struct lines *out,
                struct error *error);
/* The lines of one tick. The context is the `struct lines`. */
show_visitor show_jsonl_tick;

/* How many of a decision's options, from option 0 on, a format lists. */
uint64_t show_listed_count(const struct trace_decision *decision);
