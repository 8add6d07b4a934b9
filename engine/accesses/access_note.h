/* Shows accesses in a trace. */
#pragma once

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
