/* What every program that knows nothing of backtick finds in its environment, on every machine. */
#pragma once

#include <stdint.h>

/* Where every wall clock starts: 2025-01-01 00:00:00 UTC. */
#define NODE_EPOCH_SECONDS INT64_C(1735689600)

/* The home folder does not exist, so that no run depends on the user's own settings. */
static const char *const fixed_variables[] = {"HOME=/nonexistent", "LC_ALL=C", "LOGNAME=user",
                                              "TMPDIR=/tmp",       "TZ=UTC0",  "USER=user"};
