/* Thread-local variables for each task. If only libc has any, tasks share them, and the scheduler
 * just keeps errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before the snapshot. */
void tls_start(void);
bool tls_is_split(void);

/* A fresh set, for a task; only if they are split. */
void *tls_new(void);
/* Makes a set the current one. NULL is the process's own. */
void tls_enter(void *tls);
void tls_free(void *tls);
/* Adds the current set to a hash, apart from libc's variables. */
uint64_t tls_hash(uint64_t hash);

/* Those of the current set's C++ objects. */
void tls_run_destructors(void);
