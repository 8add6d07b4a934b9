/* The header frame, which comes before the ticks, the frame of fingerprints, and the summary frame,
 * which says how the run ended. Parsed strings point into the input. */
#pragma once

#include "formats/support/error.h"
#include "formats/trace/layout.h"
#include "formats/trace/parts.h"

void summary_put_header(byte_array *out, const struct trace_header *header);
/* Call summary_free_header whatever the result. */
bool summary_get_header(struct input in, uint64_t format, struct trace_header *header,
                        struct error *error);
void summary_free_header(struct trace_header *header);

void summary_put_fingerprint(byte_array *out, const struct fingerprint *fingerprint);
bool summary_get_fingerprints(struct input in, fingerprint_array *fingerprints);

/* A summary is the totals, a RECORD_END, the end of the output as a string, and then any number of
 * RECORD_NOTE. */
void summary_put_end(byte_array *out, const struct record *end, struct site site);
void summary_put_note(byte_array *out, const struct trace_note *note);
/* The summary of a trace that is cut short after these totals. */
struct trace_summary summary_of_totals(const struct totals *totals);
/* The caller frees the notes whatever the result. */
bool summary_get(struct input in, uint64_t format, struct trace_summary *summary);
