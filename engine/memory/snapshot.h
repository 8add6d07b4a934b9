/* The memory that every run starts from: the first guest's as its boot left it, and the engine's
 * own ordinary statics and arenas at that moment. */
#pragma once

#include <stdbool.h>

struct space;

/* The fault handler must be in place. */
void snapshot_take(struct space *space);
void snapshot_restore(void);

/* For the fault handler: if this was the first write to a page, the engine's or a guest's, lets it
 * go ahead. */
bool snapshot_admit(const void *address);
