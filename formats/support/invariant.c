#include "formats/support/invariant.h"

#include "engine/base/invariant.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool has_seed;
static uint64_t seed_in_use;

void invariant_note_seed(uint64_t seed)
{
    has_seed = true;
    seed_in_use = seed;
}

void invariant_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "backtick: " INVARIANT_FORMAT, condition, file, line);
    if (has_seed) {
        fprintf(stderr, " (seed %" PRIu64 ")", seed_in_use);
    }
    fputc('\n', stderr);
    /* The debugger gives the terminal back on SIGABRT, and a core dump helps with the report. */
    abort();
}
