/* The loop of runs that serves a job. */
#pragma once

#include "engine/protocol/channel.h"

/* Each runs until the job ends, and reports on it. */
enum job_end search_start(void);
enum job_end search_continue(void);
