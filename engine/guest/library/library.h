/* libbacktick: what a test program links. Beside the stubs of backtick.h it has the parts of libc
 * that a test needs to differ: a heap whose order follows the seed, and a generator for each node.
 */
#pragma once

#include "engine/protocol/gate.h"

#include <stdbool.h>
#include <stddef.h>

extern struct heap_places heap_places;

/* Zeroed, and never from the run's heap, whose later addresses would depend on it. */
void *heap_allocate_apart(size_t size);

/* Leaves stdout and stderr without a buffer for good, so that a trace has output at its tick. */
void streams_start(void);
int streams_flush(void);
bool streams_have_buffers(void);
void streams_note_flags(void);
void streams_put_back_flags(void);
