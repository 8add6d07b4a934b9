/* Lines for a person to read. */
#pragma once

#include "engine/base/text.h"
#include "formats/trace/trace.h"

#include <stdio.h>

/* Prints one line and its newline. Whatever the arguments hold stays text (escape_for_terminal). */
PRINTF_LIKE(2, 3) void print_line(FILE *stream, const char *format, ...);
/* The parameters of the terminal's SGR sequence. */
#define COLOUR_BOLD "1"
/* NULL for anything but a verdict. */
const char *verdict_colour(enum verdict verdict);
/* As print_line to standard output, with `start` in colour if that is a terminal and NO_COLOR is
 * not set. `colour` may be NULL. */
void print_in_colour(const char *colour, const char *start, const char *rest);
/* How a recorded run ended, and where. */
void print_verdict(const struct trace_summary *summary);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static inline const char *leaves_word(uint64_t count)
{
    return count == 1 ? "leaf" : "leaves";
}
