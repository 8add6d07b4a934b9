/* What a thread does at a scheduling point. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum operation_kind {
    OPERATION_UNKNOWN,
    OPERATION_COMPUTE, /* goes on with accesses that are not shared */
    /* Plain accesses. */
    OPERATION_READ,
    OPERATION_WRITE,
    OPERATION_FREE,
    /* Atomic ones. */
    OPERATION_LOAD,
    OPERATION_STORE,
    OPERATION_UPDATE,
    OPERATION_FENCE,
    /* On a lock, a semaphore, a barrier or a condition. */
    OPERATION_LOCK,
    OPERATION_SHARE,
    OPERATION_UNLOCK,
    OPERATION_WAIT,
    OPERATION_SIGNAL,
    OPERATION_INSPECT,
    OPERATION_DESTROY,
    OPERATION_JOIN,        /* its object is the thread's handle */
    OPERATION_INSTRUCTION, /* its object is the instruction */
    OPERATION_CALL, /* a system call or exit; its object is the engine's own text of the name */
    OPERATION_KIND_COUNT
};

struct operation {
    enum operation_kind kind;
    const void *object; /* in the thread's own address space */
    size_t size;        /* of an access */
};

static inline bool operation_is_plain(enum operation_kind kind)
{
    return kind >= OPERATION_READ && kind <= OPERATION_FREE;
}

static inline bool operation_is_atomic(enum operation_kind kind)
{
    return kind >= OPERATION_LOAD && kind <= OPERATION_UPDATE;
}

/* Of an access. */
static inline bool operation_writes(enum operation_kind kind)
{
    return kind != OPERATION_READ && kind != OPERATION_LOAD;
}
