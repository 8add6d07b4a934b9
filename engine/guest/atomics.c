/* The calls that -fsanitize=thread puts in place of each atomic operation. */
#include "engine/guest/checked_access.h"
#include "engine/guest/interpose.h"
#include "engine/protocol/gate.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

__attribute__((noinline)) static void report_checked(bt_site site, enum operation_kind kind,
                                                     const volatile void *address, size_t size,
                                                     int order)
{
    gate_atomic(site, kind, address, size, order);
    check_with_asan(site, kind, address, size);
}

#define MEET_ATOMIC(kind)                                                                          \
    (asan_is_present() ? report_checked : gate_atomic)(SITE_OF_CALLER, kind, place, sizeof *place, \
                                                       order)

INTERPOSER void __tsan_atomic_thread_fence(int order)
{
    gate_atomic(SITE_OF_CALLER, OPERATION_FENCE, NULL, 0, order);
}

#define UPDATE(bits, type, function, result)                                                       \
    INTERPOSER type __tsan_atomic##bits##_##function(volatile type *place, type operand,           \
                                                     int order)                                    \
    {                                                                                              \
        MEET_ATOMIC(OPERATION_UPDATE);                                                             \
        const type old = *place;                                                                   \
        *place = (type)(result);                                                                   \
        return old;                                                                                \
    }

#define COMPARE(bits, type, function)                                                              \
    INTERPOSER int __tsan_atomic##bits##_##function(volatile type *place, type *expected,          \
                                                    type wanted, int order, int failure_order)     \
    {                                                                                              \
        MEET_ATOMIC(OPERATION_UPDATE);                                                             \
        const bool matches = *place == *expected;                                                  \
        if (matches) {                                                                             \
            *place = wanted;                                                                       \
        } else {                                                                                   \
            *expected = *place;                                                                    \
        }                                                                                          \
        return matches;                                                                            \
    }

#define ATOMICS(bits, type)                                                                        \
    INTERPOSER type __tsan_atomic##bits##_load(const volatile type *place, int order)              \
    {                                                                                              \
        MEET_ATOMIC(OPERATION_LOAD);                                                               \
        return *place;                                                                             \
    }                                                                                              \
    INTERPOSER void __tsan_atomic##bits##_store(volatile type *place, type value, int order)       \
    {                                                                                              \
        MEET_ATOMIC(OPERATION_STORE);                                                              \
        *place = value;                                                                            \
    }                                                                                              \
    INTERPOSER type __tsan_atomic##bits##_compare_exchange_val(                                    \
        volatile type *place, type expected, type wanted, int order, int failure_order)            \
    {                                                                                              \
        MEET_ATOMIC(OPERATION_UPDATE);                                                             \
        const type old = *place;                                                                   \
        *place = old == expected ? wanted : old;                                                   \
        return old;                                                                                \
    }                                                                                              \
    COMPARE(bits, type, compare_exchange_strong)                                                   \
    COMPARE(bits, type, compare_exchange_weak)                                                     \
    UPDATE(bits, type, exchange, operand)                                                          \
    UPDATE(bits, type, fetch_add, old + operand)                                                   \
    UPDATE(bits, type, fetch_sub, old - operand)                                                   \
    UPDATE(bits, type, fetch_and, old &operand)                                                    \
    UPDATE(bits, type, fetch_or, old | operand)                                                    \
    UPDATE(bits, type, fetch_xor, old ^ operand)                                                   \
    UPDATE(bits, type, fetch_nand, ~(old & operand))

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)
ATOMICS(128, __uint128_t)

/* NOLINTEND(misc-unused-parameters) */
