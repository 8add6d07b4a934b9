/* What the tick list and the swim lanes share: a row for each listed tick. */
#pragma once

#include "tui/debugger/debugger.h"

/* The widths that the ticks in sight need. */
struct timeline {
    int number_width, time_width, actor_width;
};

/* Fills debugger->window with up to `height` ticks around the current one, and notes their names in
 * the survey. Appends the filter to the title. */
struct timeline timeline_scroll(struct debugger *debugger, int height, struct text *title);
/* Writes the signs, the number and the time. */
void timeline_start_row(struct debugger *debugger, const struct timeline *timeline,
                        const struct trace_tick *tick, struct pen *pen);
/* Writes what the tick did. A landmark keeps its own style. */
void timeline_describe(const struct trace *trace, const struct trace_tick *tick, enum style style,
                       struct pen *pen);
/* The same for a row of the list. A filtered one has what matched, and a folded one all of its
 * ticks, which moves the trace's current tick. */
void timeline_end_row(struct debugger *debugger, const struct trace_tick *tick, struct pen *pen);
void timeline_click(struct debugger *debugger, int row);

extern const struct hint timeline_hints[];
