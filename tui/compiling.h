/* What the commands that compile have in common. */
#pragma once

#include "recorder/program/compile.h"
#include "tui/command.h"

#define COMPILING_FLAGS                                                                            \
    {"races", 0, NULL, "make memory accesses scheduling points in every task, not only pthreads"}, \
    {                                                                                              \
        "no-races", 0, NULL, "make none of them scheduling points"                                 \
    }

/* Fills in all but the output. */
bool compiling_read(const struct arguments *arguments, struct compilation *compilation,
                    struct error *error);
/* Whether anything was said about how to compile. */
bool compiling_has_flags(const struct arguments *arguments);

/* For a struct command that takes C files, and then flags for the compiler. */
#define COMPILING_OPERANDS .operands_min = 1, .operands_max = SIZE_MAX, .passes_words_on = true
