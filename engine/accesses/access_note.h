/* Shows accesses in a trace. */
#pragma once

#include "engine/core/trace_emit.h"
#include "engine/protocol/operation.h"

#include <stdint.h>

/* Its first eight bytes at most. A bad address faults as the program's own access would. */
uint64_t access_value(struct operation operation);

/* As a number or a pointer, in scratch space. */
const char *access_value_text(struct operation operation);

/* Only in a recording, before the access. Its memory must be readable. */
void access_note_emit(struct operation operation);

/* The same for one that gets no event. Like any other, a write to a global puts that in the state
 * from now on. */
void access_note_pass(struct operation operation, bool had_company);

static inline bool access_note_follows_all(void)
{
    return emit_is_on() && (job.flags & JOB_FOLLOWS_MEMORY) != 0;
}

/* Stands in for both of those while that holds. It shows each write, and each read that may carry
 * a value from one tick to another. Returns false once the run has had too many. */
bool access_note_follow(struct operation operation, bool is_threads);
