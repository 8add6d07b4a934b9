/* The part of the gate (gate.h) by which instrumented code has its atomic operations done, and says
 * that it has been out of sight. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

/* What the running thread has done since sight_catch_up (core/sight.h). Thunks set these. */
struct gate_sight {
    bool has_left; /* it has run code whose accesses are not seen */
    bool has_printed, has_yielded;
    bool has_landed; /* its latest call through a pointer was to a function that is seen */
};

enum atomic_action {
    ATOMIC_LOAD,
    ATOMIC_STORE,
    ATOMIC_EXCHANGE,
    ATOMIC_ADD,
    ATOMIC_SUBTRACT,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_NAND,
    ATOMIC_COMPARE,
    ATOMIC_COMPARE_WEAKLY,
    ATOMIC_COMPARE_SOMEHOW, /* clang's, which is weak only if backtick_clang.h was not included */
};

typedef __uint128_t atomic_value __attribute__((aligned(8)));

struct atomic_call {
    atomic_value operand;
    atomic_value value; /* going in, what a comparison expects; coming out, what was read */
    volatile void *place;
    uint8_t size, action;
    uint8_t order, failure_order; /* __ATOMIC_RELAXED and its siblings */
    bool is_probed;               /* this is the second call */
    bool has_stored;
};

/* Does the operation. If a bad address would be more than a crash, it returns false after the
 * scheduling point, and the guest probes the address and calls again. */
bool gate_atomic(bt_site site, struct atomic_call *call);
void gate_atomic_fence(bt_site site, int order);

#define GATE_ATOMIC_CALLS(X) X(gate_atomic) X(gate_atomic_fence)
