/* Switching stacks, on Boost.Context's fcontext. */
#pragma once

#include <stddef.h>

struct context_transfer {
    void *from;
    void *data;
};

void *make_fcontext(void *top, size_t size, void (*start)(void));
struct context_transfer ontop_fcontext(void *to, void *data,
                                       struct context_transfer (*first)(struct context_transfer));

/* `start` must never return. */
static inline void *context_new(void *stack_top, void (*start)(void))
{
    return make_fcontext(stack_top, 0, start);
}

static inline struct context_transfer context_note_origin(struct context_transfer transfer)
{
    *(void **)transfer.data = transfer.from;
    return transfer;
}

/* Leaves the running context in `*from`. ontop_fcontext arrives by a return, where jump_fcontext
 * arrives by a jump, and so it keeps the processor's prediction of later returns in step. */
static inline void context_switch(void **from, void *to)
{
    ontop_fcontext(to, from, context_note_origin);
}

static inline _Noreturn void context_leave(void *to)
{
    void *abandoned = NULL;
    context_switch(&abandoned, to);
    __builtin_unreachable();
}
