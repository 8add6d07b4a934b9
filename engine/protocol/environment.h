/* What every program that knows nothing of backtick finds in its environment, on every machine. */
#pragma once

/* The home folder does not exist, so that no run depends on the user's own settings. */
static const char *const fixed_variables[] = {"HOME=/nonexistent", "LC_ALL=C", "LOGNAME=user",
                                              "TMPDIR=/tmp",       "TZ=UTC0",  "USER=user"};
