/* gcov's counters in the program under test. They alone are carried from one run to the next. */
#pragma once

#include <stdbool.h>

/* Before the snapshot. */
void coverage_start(void);
bool coverage_is_on(void);
bool coverage_is_counter(const void *address);

/* Calls `restore`, and keeps the counters as they were. */
void coverage_keep_across(void (*restore)(void));
/* Adds the counts since the last call to gcov's files. Outside a run. */
void coverage_write(void);
