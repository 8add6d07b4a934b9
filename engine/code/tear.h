/* Preempting a thread in the middle of one instruction, as another core can. An update with no lock
 * prefix, such as an optimised `counter++`, has then read and not yet written. A copy, by `rep
 * movs` or by a call of memcpy, is half made. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

struct instruction;

struct tear {
    enum tear_kind {
        TEAR_NONE,
        TEAR_UPDATE,
        TEAR_REPEAT,
        TEAR_CALL
    } kind;
    char *target;
    const char *source; /* of a copy */
    size_t size;        /* of the update, or of the part of the copy that is made first */
    uint64_t value;     /* that the update has read */
};

/* How the instruction, about to run with these registers, could be torn. `callee` may be NULL. */
struct tear tear_find(const struct instruction *instruction, const char *callee,
                      const greg_t *registers);

/* Does the first half. The registers are then fit for a signal's handler to see and to return to.
 */
void tear_begin(struct tear *tear, const struct instruction *instruction, greg_t *registers);

/* The instruction must run next, and does the rest. */
void tear_finish(const struct tear *tear);
