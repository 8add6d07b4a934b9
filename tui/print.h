/* Lines for a person to read. */
#pragma once

#include "engine/base/text.h"
#include "formats/trace/trace.h"

#include <stdio.h>

/* Prints one line and its newline. Whatever the arguments hold stays text (escape_for_terminal). */
PRINTF_LIKE(2, 3) void print_line(FILE *stream, const char *format, ...);
/* How a recorded run ended, and where. */
void print_verdict(FILE *stream, const struct trace_summary *summary);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
