/* The loop of runs that serves a job. */
#pragma once

#include "engine/protocol/channel.h"

/* Comes after the boot. Ends the process if the program does not get as far as its tests. */
void search_find_tests(void);

/* Adds the counts of the runs since the last call to gcov's files. */
void search_write_coverage(void);

/* Each runs until the job ends, and reports on it. */
enum job_end search_list(void);
enum job_end search_start(void);
enum job_end search_continue(void);
