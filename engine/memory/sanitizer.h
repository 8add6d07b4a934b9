/* ASan and UBSan in the program under test. The library finds out at start-up whether they are
 * there, and without them each of these costs one test of a constant. */
#pragma once

#include "engine/memory/sanitizer_runtime.h"
#include "engine/memory/stack.h"

static inline bool sanitizer_checks_addresses(void)
{
    return __builtin_expect(asan_start != NULL, 0);
}

/* Before the snapshot, once the loaded objects have been added to it. Ends the process if the
 * program was linked in a way that cannot work. */
void sanitizer_start(void);

/* Whether the code belongs to a sanitizer's runtime. */
bool sanitizer_owns(const void *code);

/* The rest are only for when sanitizer_checks_addresses(). */

/* Just before a switch. `from` is NULL if it is not a task's stack. */
void sanitizer_switch(struct stack *from, const struct stack *to, size_t stack_bytes);
/* Forgets the variables of a task that ended without returning. */
void sanitizer_clear(const struct stack *stack);
/* Reports an access that the engine makes for the program, if it is a bad one. */
void sanitizer_check(const void *address, size_t size, bool is_write);

/* A report leaves the runtime locked. If an observer call causes one the run goes on, so the
 * runtime is marked before each observer call, and put back to the mark if that is abandoned. */
void sanitizer_mark(void);
/* Also forgets the variables of the abandoned frames below this one. */
void sanitizer_return_to_mark(const char *frame);
