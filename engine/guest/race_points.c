/* The calls that -fsanitize=thread puts before each memory access, and in place of each atomic
 * operation. One task runs at a time, so every access is sequentially consistent and the memory
 * orders mean nothing. */
#include "engine/guest/interpose.h"
#include "engine/guest/sanitizer_runtime.h"
#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#include <string.h>
#include <sys/auxv.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* ASan never sees an atomic operation, and gcc cannot put its checks beside these calls. */
__attribute__((noinline)) static void meet_checked(bt_site site, enum memory_access access,
                                                   const volatile void *address, size_t size)
{
    gate_access(site, access, address, size);
    const void *bad = asan_find_poison((const void *)address, size);
    if (bad != NULL) {
        asan_report((const void *)((uintptr_t)site & ~SITE_ADDRESS_TAG), __builtin_frame_address(0),
                    &bad, bad, access != ACCESS_READ, size, 0);
    }
}

#define MEET(...) (asan_is_present() ? meet_checked : gate_access)(SITE_OF_CALLER, __VA_ARGS__)

static inline void note_order(int order)
{
    /* The bits above are hints to the processor. */
    if ((order & 0xffff) != __ATOMIC_SEQ_CST) {
        gate_weak_order();
    }
}

#define MEET_ATOMIC(access) (note_order(order), MEET(access, place, sizeof *place))

INTERPOSER void __tsan_init(void)
{
    /* Before libbacktick has found out that it is not in the simulation, there is no gate. */
    if (getauxval(GATE_AUXILIARY_TYPE) != 0) {
        gate_is_instrumented();
    }
}

INTERPOSER void __tsan_atomic_thread_fence(int order)
{
    note_order(order);
}

#define PLAIN(function, access, size)                                                              \
    INTERPOSER void __tsan_##function(void *address)                                               \
    {                                                                                              \
        MEET(access, address, size);                                                               \
    }

#define PLAIN_OF_SIZE(size)                                                                        \
    PLAIN(read##size, ACCESS_READ, size)                                                           \
    PLAIN(write##size, ACCESS_WRITE, size)                                                         \
    PLAIN(read##size##_pc, ACCESS_READ, size)                                                      \
    PLAIN(write##size##_pc, ACCESS_WRITE, size)                                                    \
    PLAIN(volatile_read##size, ACCESS_READ, size)                                                  \
    PLAIN(volatile_write##size, ACCESS_WRITE, size)                                                \
    PLAIN(unaligned_read##size, ACCESS_READ, size)                                                 \
    PLAIN(unaligned_write##size, ACCESS_WRITE, size)

PLAIN_OF_SIZE(1)
PLAIN_OF_SIZE(2)
PLAIN_OF_SIZE(4)
PLAIN_OF_SIZE(8)
PLAIN_OF_SIZE(16)

#define RANGE(function, access)                                                                    \
    INTERPOSER void __tsan_##function(void *address, long size)                                    \
    {                                                                                              \
        if (size > 0) {                                                                            \
            MEET(access, address, (size_t)size);                                                   \
        }                                                                                          \
    }

RANGE(read_range, ACCESS_READ)
RANGE(write_range, ACCESS_WRITE)
RANGE(read_range_pc, ACCESS_READ)
RANGE(write_range_pc, ACCESS_WRITE)

/* Newer clangs call these for copies of whole structs. */
#define BLOCK(function, source_type)                                                               \
    INTERPOSER void *__tsan_##function(void *target, source_type source, size_t size)              \
    {                                                                                              \
        if (size > 0) {                                                                            \
            MEET(ACCESS_WRITE, target, size);                                                      \
        }                                                                                          \
        return function(target, source, size);                                                     \
    }

BLOCK(memcpy, const void *)
BLOCK(memmove, const void *)
BLOCK(memset, int)

#define UNALIGNED(bits)                                                                            \
    INTERPOSER uint##bits##_t __sanitizer_unaligned_load##bits(const void *place)                  \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        MEET(ACCESS_READ, place, sizeof value);                                                    \
        memcpy(&value, place, sizeof value);                                                       \
        return value;                                                                              \
    }                                                                                              \
    INTERPOSER void __sanitizer_unaligned_store##bits(void *place, uint##bits##_t value)           \
    {                                                                                              \
        MEET(ACCESS_WRITE, place, sizeof value);                                                   \
        memcpy(place, &value, sizeof value);                                                       \
    }

UNALIGNED(16)
UNALIGNED(32)
UNALIGNED(64)

#define UPDATE(bits, type, function, result)                                                       \
    INTERPOSER type __tsan_atomic##bits##_##function(volatile type *place, type operand,           \
                                                     int order)                                    \
    {                                                                                              \
        MEET_ATOMIC(ACCESS_UPDATE);                                                                \
        const type old = *place;                                                                   \
        *place = (type)(result);                                                                   \
        return old;                                                                                \
    }

#define COMPARE(bits, type, function)                                                              \
    INTERPOSER int __tsan_atomic##bits##_##function(volatile type *place, type *expected,          \
                                                    type wanted, int order, int failure_order)     \
    {                                                                                              \
        MEET_ATOMIC(ACCESS_UPDATE);                                                                \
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
        MEET_ATOMIC(ACCESS_READ);                                                                  \
        return *place;                                                                             \
    }                                                                                              \
    INTERPOSER void __tsan_atomic##bits##_store(volatile type *place, type value, int order)       \
    {                                                                                              \
        MEET_ATOMIC(ACCESS_WRITE);                                                                 \
        *place = value;                                                                            \
    }                                                                                              \
    INTERPOSER type __tsan_atomic##bits##_compare_exchange_val(                                    \
        volatile type *place, type expected, type wanted, int order, int failure_order)            \
    {                                                                                              \
        MEET_ATOMIC(ACCESS_UPDATE);                                                                \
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
