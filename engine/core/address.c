#include "engine/core/address.h"

#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/memory/stack.h"
#include "engine/platform/region.h"
#include "engine/platform/symbols.h"

static const char *owner_of(const struct stack *stack)
{
    TASKS_EACH (task) {
        if (task->actor.stack == stack) {
            return task->actor.name->text;
        }
    }
    return "an ended task";
}

void address_describe(const void *address, struct text *out)
{
    if (symbols_describe_global(address, out)) {
        return;
    }
    const struct stack *stack = stack_holding(address);
    if (stack != NULL) {
        text_format(out, "stack of %s-0x%tx", owner_of(stack), stack->top - (const char *)address);
    } else if (region_holds(REGION_HEAP, address)) {
        text_format(out, "heap+0x%tx", (const char *)address - region_start(REGION_HEAP));
    } else {
        /* A library may lie elsewhere in another process, but only by whole pages. */
        text_format(out, "memory ending 0x%03zx", (uintptr_t)address % PAGE_BYTES);
    }
}

const char *address_text(const void *address)
{
    struct text *text = scratch_text();
    address_describe(address, text);
    return text->bytes;
}
