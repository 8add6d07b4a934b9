/* A run's stdout and stderr, which go into the trace at the tick that wrote them. */
#pragma once

#include <stddef.h>

/* Before the snapshot. */
void output_start(void);
void output_write(int descriptor, const char *bytes, size_t size);
/* After a run's last tick: records what the program's own streams still hold. */
void output_finish(void);
