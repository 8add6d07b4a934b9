/* What one function does that its hooks do not report, and where control can go from there.
 *
 * A compiler puts each hook just before its access. So an access is taken to be assembly, or a copy
 * that was expanded in line, if no path brings it a hook and none shows that its address is of the
 * stack or of a constant. That is a guess. A wrong one costs a needless fence, or misses one. */
#pragma once

#include "engine/base/array.h"
#include "engine/code/functions.h"

#include <stdbool.h>
#include <stdint.h>

/* What may have run since the last direct call. */
enum aftermath {
    AFTER_HIDDEN = 1,   /* a locked instruction, a fence, a system call or an access with no hook */
    AFTER_POINTER = 2,  /* a call through a pointer */
    AFTER_POINTERS = 4, /* two or more, so where the last has landed does not tell all */
};

enum hook {
    HOOK_NONE,
    HOOK_ENTRY,
    HOOK_EXIT,
    HOOK_READ,
    HOOK_WRITE,
    HOOK_WIDE_WRITE, /* which may take several instructions */
    HOOK_OTHER,
};

/* An instruction, with what has been worked out about it. */
struct flow_step {
    const struct instruction *instruction;
    struct callee callee; /* of a call, or of a jump out of the function */
    enum hook hook;
    bool departs; /* to a callee that is known, even if not by name */
    bool is_hidden;
    uint32_t before; /* enum aftermath */
};

typedef ARRAY(struct flow_step) flow_step_array;

/* Valid until the next call. */
const flow_step_array *sight_flow_trace(struct elf_file *elf, const struct function *function);

static inline bool flow_step_calls_pointer(const struct flow_step *step)
{
    return step->instruction->flow == FLOW_CALL && !step->departs;
}
