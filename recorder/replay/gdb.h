/* Repeats a recorded run inside gdb. */
#pragma once

#include "formats/trace/trace.h"
#include "recorder/program/program.h"

struct gdb_visit {
    uint64_t tick;
    /* For gdb, after our own. */
    const char *const *flags;
    size_t flag_count;
};

/* Checks that the program repeats the run. Then gives the terminal to gdb, stopped at the first of
 * the user's code from that tick on, and waits until it quits. */
bool gdb_run(struct trace *trace, const struct program *program, struct gdb_visit visit,
             struct error *error);
