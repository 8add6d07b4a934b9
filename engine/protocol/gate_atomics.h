/* The part of the gate (gate.h) by which instrumented code reports its atomic operations. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

struct gate_sight {
    bool has_left; /* the running thread has run code whose accesses are not seen */
};

/* Comes before the operation, which the guest then does. */
void gate_atomic(bt_site site, enum operation_kind kind, const volatile void *address, size_t size,
                 int order);

#define GATE_ATOMIC_CALLS(X) X(gate_atomic)
