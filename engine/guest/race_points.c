/* The calls that -fsanitize=thread puts before each plain access. */
#include "engine/guest/checked_access.h"
#include "engine/guest/interpose.h"
#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static inline bool has_seen(const void *place, size_t size, bool writes, const void *stack,
                            const uint64_t *whole_summary)
{
    const uintptr_t address = (uintptr_t)place;
    const uintptr_t page = address >> SHADOW_PAGE_SHIFT;
    const struct shadow_cache_entry *entry = &GATE->accesses.cache[page % SHADOW_CACHE_PAGES];
    if (__builtin_expect(
            entry->tag != shadow_cache_tag(address, size) || is_below_stack(stack, place), 0)) {
        return false;
    }
    const uint64_t *summary = &entry->summaries[address / GRANULE_BYTES % SHADOW_PAGE_GRANULES];
    const uint64_t bits =
        summary_bits(size < GRANULE_BYTES ? address : 0, MIN(size, GRANULE_BYTES), writes);
    return __builtin_expect(summary_covers(summary[0], *whole_summary, bits), 1) &&
           (size <= GRANULE_BYTES || summary_covers(summary[1], *whole_summary, bits));
}

/* It uses no stack, so what it decides leaves no mark in the guest's memory. */
static inline bool may_skip(const void *place, size_t size, bool writes, const void *stack)
{
    struct gate_accesses *accesses = &GATE->accesses;
    /* In no register, where it would hide that an endless loop repeats its state. */
    bool is_spent = false;
    __asm__("subq $1, %0" : "+m"(accesses->allowance), "=@ccle"(is_spent));
    return __builtin_expect(!is_spent, 1) &&
           has_seen(place, size, writes, stack, &accesses->whole_summary);
}

/* After may_skip has said no. */
static inline bool would_skip(const void *place, size_t size, bool writes, const void *stack)
{
    const struct gate_accesses *accesses = &GATE->accesses;
    return __builtin_expect(accesses->hidden_summary != 0, 0) && accesses->allowance > 0 &&
           has_seen(place, size, writes, stack, &accesses->hidden_summary);
}

__attribute__((noinline)) static void report_checked(bt_site site, enum operation_kind kind,
                                                     const volatile void *address, size_t size,
                                                     const void *stack)
{
    report_access(site, kind, address, size, stack);
    check_with_asan(site, kind, address, size);
}

__attribute__((noinline, cold)) static void check_only(bt_site site, enum operation_kind kind,
                                                       const volatile void *address, size_t size)
{
    check_with_asan(site, kind, address, size);
}

__attribute__((noinline, cold)) static void
count_and_check(bt_site site, enum operation_kind kind, const volatile void *address, size_t size)
{
    gate_access_skipped(site, kind, address, size);
    check_with_asan(site, kind, address, size);
}

#define MEET(...)                                                                                  \
    (asan_is_present() ? report_checked(SITE_OF_CALLER, __VA_ARGS__, STACK_OF_CALLER)              \
                       : report_access(SITE_OF_CALLER, __VA_ARGS__, STACK_OF_CALLER))

INTERPOSER void __tsan_init(void)
{
    /* Before libbacktick has found out that it is not in the simulation, there is no gate. */
    if (getauxval(GATE_AUXILIARY_TYPE) != 0) {
        gate_is_instrumented();
    }
}

#define PLAIN(function, kind, size)                                                                \
    INTERPOSER void __tsan_##function(void *address)                                               \
    {                                                                                              \
        if (may_skip(address, size, (kind) == OPERATION_WRITE, STACK_OF_CALLER)) {                 \
            if (asan_is_present()) {                                                               \
                check_only(SITE_OF_CALLER, kind, address, size);                                   \
            }                                                                                      \
        } else if (!would_skip(address, size, (kind) == OPERATION_WRITE, STACK_OF_CALLER)) {       \
            MEET(kind, address, size);                                                             \
        } else if (asan_is_present()) {                                                            \
            count_and_check(SITE_OF_CALLER, kind, address, size);                                  \
        } else if (GATE->accesses.uncounted[uncounted_place(SITE_OF_CALLER)] != SITE_OF_CALLER) {  \
            gate_access_skipped(SITE_OF_CALLER, kind, address, size);                              \
        }                                                                                          \
    }

#define PLAIN_OF_SIZE(size)                                                                        \
    PLAIN(read##size, OPERATION_READ, size)                                                        \
    PLAIN(write##size, OPERATION_WRITE, size)                                                      \
    PLAIN(read##size##_pc, OPERATION_READ, size)                                                   \
    PLAIN(write##size##_pc, OPERATION_WRITE, size)                                                 \
    PLAIN(volatile_read##size, OPERATION_READ, size)                                               \
    PLAIN(volatile_write##size, OPERATION_WRITE, size)                                             \
    PLAIN(unaligned_read##size, OPERATION_READ, size)                                              \
    PLAIN(unaligned_write##size, OPERATION_WRITE, size)

PLAIN_OF_SIZE(1)
PLAIN_OF_SIZE(2)
PLAIN_OF_SIZE(4)
PLAIN_OF_SIZE(8)
PLAIN_OF_SIZE(16)
PLAIN(vptr_read, OPERATION_READ, sizeof(void *))

/* A destructor stores its class's table, and most often finds that there already. */
INTERPOSER void __tsan_vptr_update(void **place, void *table)
{
    if (*place != table) {
        MEET(OPERATION_WRITE, place, sizeof table);
    }
}

#define RANGE(function, kind)                                                                      \
    INTERPOSER void __tsan_##function(void *address, long size)                                    \
    {                                                                                              \
        if (size > 0) {                                                                            \
            MEET(kind, address, (size_t)size);                                                     \
        }                                                                                          \
    }

RANGE(read_range, OPERATION_READ)
RANGE(write_range, OPERATION_WRITE)
RANGE(read_range_pc, OPERATION_READ)
RANGE(write_range_pc, OPERATION_WRITE)

/* Newer clangs call these for copies of whole structs. */
#define COPY(function)                                                                             \
    INTERPOSER void *__tsan_##function(void *target, const void *source, size_t size)              \
    {                                                                                              \
        if (size > 0) {                                                                            \
            MEET(OPERATION_READ, source, size);                                                    \
            MEET(OPERATION_WRITE, target, size);                                                   \
        }                                                                                          \
        return function(target, source, size);                                                     \
    }

COPY(memcpy)
COPY(memmove)

INTERPOSER void *__tsan_memset(void *target, int value, size_t size)
{
    if (size > 0) {
        MEET(OPERATION_WRITE, target, size);
    }
    return memset(target, value, size);
}

#define UNALIGNED(bits)                                                                            \
    INTERPOSER uint##bits##_t __sanitizer_unaligned_load##bits(const void *place)                  \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        MEET(OPERATION_READ, place, sizeof value);                                                 \
        memcpy(&value, place, sizeof value);                                                       \
        return value;                                                                              \
    }                                                                                              \
    INTERPOSER void __sanitizer_unaligned_store##bits(void *place, uint##bits##_t value)           \
    {                                                                                              \
        MEET(OPERATION_WRITE, place, sizeof value);                                                \
        memcpy(place, &value, sizeof value);                                                       \
    }

UNALIGNED(16)
UNALIGNED(32)
UNALIGNED(64)

/* NOLINTEND(misc-unused-parameters) */
