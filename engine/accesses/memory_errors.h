/* Accesses to memory that the program does not own. */
#pragma once

#include "engine/protocol/operation.h"

/* The running task is about to make this access, at run.site. */
static inline void memory_errors_check(struct operation operation)
{
    (void)operation;
}
