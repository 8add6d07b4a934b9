/* Lets a person look at a recorded run in gdb. */
#pragma once

#include "formats/support/error.h"

#include <stddef.h>
#include <stdint.h>

struct program;
struct trace;

struct gdb_visit {
    uint64_t tick; /* to start at; and afterwards, where gdb stood when it left */
    /* For gdb, after our own. */
    const char *const *flags;
    size_t flag_count;
};

/* Gives the terminal to gdb, stopped at the first of the user's code from the tick on, and waits
 * until it quits. */
bool gdb_run(struct trace *trace, const struct program *program, struct gdb_visit *visit,
             struct error *error);

/* The same, for one gdb that someone else starts. It prints the address to connect to. */
bool gdb_serve(struct trace *trace, const struct program *program, uint64_t tick, uint16_t port,
               struct error *error);
