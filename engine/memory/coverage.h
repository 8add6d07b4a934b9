/* gcov's counters in the executable under test. They alone are carried from one run to the next. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct space;

/* At the snapshot, given its space. */
void coverage_start(const struct space *space);
bool coverage_is_on(void);
bool coverage_is_counter(const void *address);

/* Blanks the counters in a copy of the page at `start`. */
void coverage_mask(uintptr_t start, char *bytes);

/* Takes them from the executable's memory, which must be shown; and puts them back there. */
void coverage_keep(void);
void coverage_put_back(void);

/* Returns the executable's function that adds the counts to gcov's files, and forgets them. NULL if
 * there are none. They must have been put back. */
void (*coverage_take(void))(void);
