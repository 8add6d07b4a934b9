/* The history that a run records, from C or through /dev/backtick, and its verdict. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Records a line of JSON that the running node has written. `life` rises when the node restarts. A
 * mistake ends the run. */
void run_history_record_line(const char *line, size_t size, uint64_t life);

/* For a run that is about to pass. Ends it unless its history, if it has one, is linearizable. */
void run_history_check(void);
