/* Thread-local variables for each task. If only libc has any, tasks share them, and the scheduler
 * just keeps errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before the snapshot. */
void locals_start(void);
bool locals_are_split(void);

/* A fresh set, for a task; only if they are split. */
void *locals_new(void);
/* Makes a set the current one. NULL is the process's own. */
void locals_enter(void *locals);
void locals_free(void *locals);
/* Adds the current set to a hash, apart from libc's variables. */
uint64_t locals_hash(uint64_t hash);

/* Those of the current set's C++ objects. */
void locals_run_destructors(void);
