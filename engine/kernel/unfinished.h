/* The calls into libc that a thread is in the middle of, found by unwinding its stack. There can be
 * several, since libc calls the program back, and a signal's handler may interrupt it. */
#pragma once

#include "engine/base/array.h"

#include <stdint.h>

struct call;
struct frame;
struct thread;

enum {
    UNFINISHED_KEPT_REGISTERS = 6
};

struct unfinished_call {
    uintptr_t *return_address; /* by which libc will leave it */
    /* Where libc goes on once the function that it has called returns. */
    uintptr_t next, stack_pointer, kept[UNFINISHED_KEPT_REGISTERS];
};

struct unfinished_calls {
    /* The same as above, of the one that is making the system call; or NULL. */
    uintptr_t *return_address;
    ARRAY(struct unfinished_call) others; /* innermost first */
};

/* For a thread in a system call, or with NULL one whose task has stopped or is ending itself. Its
 * seat must be taken. Calls on the engine's stack are left out of `others`. */
struct unfinished_calls unfinished_find(const struct thread *thread, const struct call *call);

/* The frame of a return to libc, with the result 0. */
struct frame unfinished_frame(const struct unfinished_call *call);
