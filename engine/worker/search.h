/* The loop of runs that serves a job. */
#pragma once

#include "engine/protocol/channel.h"

/* Each runs until the job ends, and reports on it. */
enum job_end search_start(void);
enum job_end search_continue(void);

/* In a run whose body is done: waits for what is still owed, and passes. */
_Noreturn void search_finish_test(void);
