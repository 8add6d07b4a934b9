/* The two ways in which an inspected worker gets control back from a guest: breakpoints, and
 * withholding the right to execute, which finds a guest's next instruction however it is reached.
 *
 * Neither is known to memory/pages.h, so both must be undone before any mapping changes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct area;

/* Comes first in each copy of the worker. */
void traps_start(void);

/* Reads the worker's own memory, and returns how much of it is there. */
size_t traps_read(uintptr_t address, void *bytes, size_t size);
/* Whatever its protection. */
void traps_write(uintptr_t address, uint8_t byte);

/* The area of whichever space is really mapped there, or NULL. */
const struct area *traps_shown_area(uintptr_t address);

/* Lifts and forgets all breakpoints; and adds one, not yet planted. */
void traps_clear(void);
void traps_add(uintptr_t address, uint64_t module); /* as in a probe */
/* Plants those whose code is mapped, and lifts the one at `except`. Returns whether there is one.
 */
bool traps_plant(uintptr_t except);
/* Returns whether any was planted. */
bool traps_lift(void);
bool traps_is_planted(uintptr_t address);
/* Plants one more, which lasts until the others are next planted or lifted. */
void traps_plant_once(uintptr_t address);

void traps_withhold_code(void);
void traps_release_code(void);
bool traps_is_withheld(uintptr_t address);
