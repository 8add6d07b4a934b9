/* The engine's stacks, on which tasks that are not threads also run the program's code: at fixed
 * addresses, guarded, and all zero when a run begins. */
#pragma once

#include "engine/base/array.h"

#include <stddef.h>

struct stack {
    char *top;
    char *reached; /* the lowest address that is accessible; a fault below it moves it down */
    struct stack *next_free;

    size_t generation; /* its user counts it up whenever the variables on it die */
};

void stack_start(size_t stack_bytes, size_t count_max);

/* The stacks of a snapshot. It must be persistent. A zeroed one has none. */
struct saved_stacks {
    ARRAY(struct stack) all;
    ARRAY(char) bytes; /* of each in turn, from `reached` to `top` */
    struct stack *free;
};

/* No code may be running on any. */
void stack_save(struct saved_stacks *saved);
/* Puts those back, and wipes and frees the others that the last run used. */
void stack_reset(const struct saved_stacks *saved);

/* After a reset that left none in use: gives the kernel back the mappings of all but a few. */
void stack_trim(void);

struct stack *stack_acquire(void);
/* Code may go on running on the stack until the next one is acquired. */
void stack_release(struct stack *stack);

enum stack_fault {
    STACK_ELSEWHERE,
    STACK_GREW,
    STACK_OVERFLOWED
};
/* For the fault handler. */
enum stack_fault stack_admit(const void *address);
/* The stack that an address lies in, or NULL. */
struct stack *stack_holding(const void *address);
