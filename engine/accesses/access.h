/* What becomes of an access that instrumented code reports: it may be a scheduling point, and it is
 * checked for races and for memory errors. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

#include <stdbool.h>
#include <stddef.h>

/* An atomic operation at run.site is these two, with the point in the first. The second comes once
 * the operation has acquired what it does, and before it releases. Its kind may be a load where the
 * first's was an update. The first returns false if the thread is not preempted, and the second is
 * then not called. */
bool access_begin_atomic(struct operation operation);
void access_end_atomic(struct operation operation);

/* A write of a whole block, which is about to be freed. */
void access_free(bt_site site, const void *address, size_t size);

/* The memory begins a new life, so nothing that has been done to it races with what will be. */
void access_forget(const void *address, size_t size);
