/* Lines for a person to read. */
#pragma once

#include "engine/base/text.h"

#include <stdio.h>

/* Prints one line and its newline. Whatever the arguments hold stays text (escape_for_terminal). */
PRINTF_LIKE(2, 3) void print_line(FILE *stream, const char *format, ...);
