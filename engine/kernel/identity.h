/* The machine that a run seems to be on, which is the same everywhere. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct process;

#define IDENTITY_RELEASE "6.1.0"
#define IDENTITY_VERSION "backtick"

enum {
    IDENTITY_PROCESSOR_COUNT = 4,
    IDENTITY_CYCLES_PER_NANOSECOND = 3,
    IDENTITY_MEMORY_PAGES = 4 << 20,
    IDENTITY_FREE_PAGES = IDENTITY_MEMORY_PAGES / 2,
};

pid_t identity_parent_of(const struct process *process);

/* These two are of the running node. A session of 0 stands for any. */
bool identity_group_exists(pid_t group, pid_t session);
unsigned identity_thread_count(void);

/* Whether this run has asked for a process id. */
bool identity_was_read(void);
