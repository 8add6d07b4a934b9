/* The process and the machine that a run seems to be on, which are the same everywhere. */
#pragma once

#include <stdbool.h>

enum {
    IDENTITY_DESCRIPTORS_MAX = 1024,
};

/* Whether this run has asked for its process id. */
bool identity_was_read(void);
