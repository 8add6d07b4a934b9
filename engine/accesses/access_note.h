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

/* Only in a recording. If the write is to a global, that is shown in the state from now on. */
void access_note_follow(struct operation operation);
