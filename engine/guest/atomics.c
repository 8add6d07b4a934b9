/* The calls that -fsanitize=thread puts in place of each atomic operation. */
#include "engine/guest/checked_access.h"
#include "engine/guest/interpose.h"
#include "engine/protocol/gate.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* A fault here goes to the program's handler, and a report of ASan's comes before the damage. */
__attribute__((noinline)) static void probe(bt_site site, struct atomic_call *call)
{
    const bool writes = call->action != ATOMIC_LOAD;
    if (asan_is_present()) {
        check_with_asan(site, writes ? OPERATION_UPDATE : OPERATION_LOAD, call->place, call->size);
    }
    volatile char *byte = call->place;
    if (writes) {
        __asm__ volatile("orb $0, %0" : "+m"(*byte));
    } else {
        (void)*byte;
    }
    call->is_probed = true;
    gate_atomic(site, call);
}

/* The bits above an order's lowest are hints to the processor, which this drops. */
#define PERFORM(action, operand, expected, failure_order)                                          \
    struct atomic_call call = {operand, expected,       (volatile void *)place,   sizeof *place,   \
                               action,  (uint8_t)order, (uint8_t)(failure_order), false,           \
                               false};                                                             \
    if (!gate_atomic(SITE_OF_CALLER, &call)) {                                                     \
        probe(SITE_OF_CALLER, &call);                                                              \
    }

INTERPOSER void __tsan_atomic_thread_fence(int order)
{
    gate_atomic_fence(SITE_OF_CALLER, (uint8_t)order);
}

/* For backtick_clang.h. The size is 8 at most. */
INTERPOSER bool __tsan_weak_exchange(volatile void *place, void *expected, const void *desired,
                                     size_t size, int order, int failure_order)
{
    struct atomic_call call = {.place = place,
                               .size = (uint8_t)size,
                               .action = ATOMIC_COMPARE_WEAKLY,
                               .order = (uint8_t)order,
                               .failure_order = (uint8_t)failure_order};
    memcpy(&call.operand, desired, size);
    memcpy(&call.value, expected, size);
    if (!gate_atomic(SITE_OF_CALLER, &call)) {
        probe(SITE_OF_CALLER, &call);
    }
    if (!call.has_stored) {
        memcpy(expected, &call.value, size);
    }
    return call.has_stored;
}

#define UPDATE(bits, type, function, action)                                                       \
    INTERPOSER type __tsan_atomic##bits##_##function(volatile type *place, type operand,           \
                                                     int order)                                    \
    {                                                                                              \
        PERFORM(action, operand, 0, order)                                                         \
        return (type)call.value;                                                                   \
    }

#define COMPARE(bits, type, function, action)                                                      \
    INTERPOSER int __tsan_atomic##bits##_##function(volatile type *place, type *expected,          \
                                                    type wanted, int order, int failure_order)     \
    {                                                                                              \
        PERFORM(action, wanted, *expected, failure_order)                                          \
        if (!call.has_stored) {                                                                    \
            *expected = (type)call.value;                                                          \
        }                                                                                          \
        return call.has_stored;                                                                    \
    }

#define ATOMICS(bits, type)                                                                        \
    INTERPOSER type __tsan_atomic##bits##_load(const volatile type *place, int order)              \
    {                                                                                              \
        PERFORM(ATOMIC_LOAD, 0, 0, order)                                                          \
        return (type)call.value;                                                                   \
    }                                                                                              \
    INTERPOSER void __tsan_atomic##bits##_store(volatile type *place, type value, int order){      \
        PERFORM(ATOMIC_STORE, value, 0, order)} INTERPOSER type                                    \
        __tsan_atomic##bits##_compare_exchange_val(volatile type *place, type expected,            \
                                                   type wanted, int order, int failure_order)      \
    {                                                                                              \
        PERFORM(ATOMIC_COMPARE_SOMEHOW, wanted, expected, failure_order)                           \
        return (type)call.value;                                                                   \
    }                                                                                              \
    COMPARE(bits, type, compare_exchange_strong, ATOMIC_COMPARE)                                   \
    COMPARE(bits, type, compare_exchange_weak, ATOMIC_COMPARE_WEAKLY)                              \
    UPDATE(bits, type, exchange, ATOMIC_EXCHANGE)                                                  \
    UPDATE(bits, type, fetch_add, ATOMIC_ADD)                                                      \
    UPDATE(bits, type, fetch_sub, ATOMIC_SUBTRACT)                                                 \
    UPDATE(bits, type, fetch_and, ATOMIC_AND)                                                      \
    UPDATE(bits, type, fetch_or, ATOMIC_OR)                                                        \
    UPDATE(bits, type, fetch_xor, ATOMIC_XOR)                                                      \
    UPDATE(bits, type, fetch_nand, ATOMIC_NAND)

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)
ATOMICS(128, __uint128_t)
