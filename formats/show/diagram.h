/* The end of a run as a sequence diagram, for Mermaid and for SVG. A lane is a node, or a task if
 * the run has only the test's own node. It is a plain window and not the failure's causal history,
 * because the task that wins a race through memory leaves no causal link to the one that loses. */
#pragma once

#include "formats/support/pool.h"
#include "formats/trace/trace.h"

/* Together these keep the worst diagram under the 50,000 characters that Mermaid accepts. */
enum {
    DIAGRAM_ROWS_MAX = 60,
    DIAGRAM_LANES_MAX = 10, /* any more share a further one */
    DIAGRAM_TEXT_MAX = 80,  /* bytes, before escaping */
};

enum diagram_kind {
    DIAGRAM_NOTE,
    DIAGRAM_DEPARTURE,
    DIAGRAM_FAULT,
    /* The rest are arrows. */
    DIAGRAM_DELIVERY,
    DIAGRAM_LOSS,
    DIAGRAM_IN_FLIGHT, /* still, when the run ended */
    DIAGRAM_WAKE,
    DIAGRAM_KIND_COUNT
};

struct diagram_row {
    enum diagram_kind kind;
    uint64_t tick;
    int64_t time_ns;
    size_t from, to; /* lanes; the same in a note */
    const char *text;
};

/* Every string is in the pool, cut short and passed through escape_for_page. */
struct diagram {
    struct pool pool;
    ARRAY(const char *) lanes; /* at least one */
    ARRAY(struct diagram_row) rows;
    const char *title, *verdict;
    const char *window; /* what is shown and what is left out */
};

/* Call diagram_free whatever the result. */
bool diagram_build(struct diagram *diagram, struct trace *trace, struct error *error);
void diagram_free(struct diagram *diagram);
/* Appends an <svg> element, whose classes the page must style. */
void diagram_write_svg(const struct diagram *diagram, struct text *out);

/* The same for the send of a message and for its delivery. */
uint64_t diagram_message_key(const struct trace_event *event, const char *receiver);
