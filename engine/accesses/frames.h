/* Which parts of the stacks are dead.
 *
 * Memory is dead if a walk of its stack finds it below every frame of the program's. That trusts no
 * count of calls and returns, so longjmp, exceptions and coroutines cannot mislead it. But a dead
 * frame is soon covered by the next, for which see frames_watch.h. */
#pragma once

#include "engine/protocol/operation.h"

#include <stdint.h>

struct dead_memory {
    const char *thread;
    uintptr_t function; /* code in the one whose frame it was, or 0 if that is not known */
    bool has_thread_ended, is_thread_local;
};

/* Of an access that the running task is about to make, outside the heap. The guest tests a plain
 * one against its own stack pointer, and only then asks for the second. */
bool frames_is_dead(struct operation operation, struct dead_memory *dead);
bool frames_is_own_dead(const void *address, struct dead_memory *dead);

/* Lines of detail: the functions that the memory was, or may have been, a variable of. */
void frames_emit_owners(const struct dead_memory *dead, uintptr_t address);
