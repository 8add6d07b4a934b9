/* Accesses to memory that the program does not own: a freed block, what lies beside a block, a
 * frame that has returned, and the stack of a thread that has ended. Each of these fails the run,
 * and returns only if the failure is ignored. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

struct block;

/* The running task is about to do this, at run.site, with no point in between. */
void memory_errors_check(struct operation operation);

/* For free or realloc of an address in a block that is freed, or that is not the block's start. */
void memory_errors_fail_free(bt_site site, const char *verb, const struct block *block,
                             uintptr_t address);
