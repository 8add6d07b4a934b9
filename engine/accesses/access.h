/* What becomes of an access that instrumented code reports: it may be a scheduling point, and it is
 * checked for races and for memory errors. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

#include <stdbool.h>
#include <stddef.h>

/* Whether the running task's access to the address is one that threads may race on. */
bool access_is_between_threads(const void *address);

/* Whether the running process may go on after a bad access, or matter if it does not. */
bool access_may_survive_fault(void);

/* An atomic operation at run.site begins with its point. If it is between threads, it ends once it
 * has acquired what it does, and before it releases. An update that has failed ends as a load. */
void access_begin_atomic(struct operation operation);
void access_end_atomic(struct operation operation);

/* Gives the spin detector and the trace an access that is about to be made. */
void access_watch(struct operation operation, bool had_company);

/* A write of a whole block, which is about to be freed. */
void access_free(bt_site site, const void *address, size_t size);

/* The memory begins a new life, so nothing that has been done to it races with what will be. */
void access_forget(const void *address, size_t size);
