/* The machine that a run seems to be on, which is the same everywhere. */
#pragma once

#include <stdbool.h>

enum {
    IDENTITY_PROCESSOR_COUNT = 4,
    IDENTITY_MEMORY_PAGES = 4 << 20
};

/* Whether this run has asked for a process id. */
bool identity_was_read(void);
