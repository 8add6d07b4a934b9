/* Race points: the calls that -fsanitize=thread puts before each memory access, and in place of
 * each atomic operation, answered here and not by its runtime. One task runs at a time, so every
 * access is sequentially consistent and the memory orders mean nothing. */
#include "engine/core/address.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/preempt.h"
#include "engine/memory/coverage.h"
#include "engine/memory/sanitizer.h"
#include "engine/platform/symbols.h"

#include <inttypes.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum access {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_UPDATE
};

/* A global that was about to be written. Its new value is shown once that has happened. */
static struct {
    const void *address;
    size_t size;
} unshown;

/* The address is the program's, so a bad one must fault as its own access would. */
__attribute__((no_sanitize("undefined"))) static uint64_t value_at(const void *address, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, address, size < sizeof value ? size : sizeof value);
    return value;
}

/* Its type is not known. Small numbers are likely to be integers, and large ones pointers. */
static const char *value_text(const void *address, size_t size)
{
    const size_t spare_bits = size < 8 ? 64 - 8 * size : 0;
    const uint64_t bits = value_at(address, size);
    const int64_t number = (int64_t)(bits << spare_bits) >> spare_bits;
    struct text *text = scratch_text();
    if (size > 8) {
        text_format(text, "%zu bytes", size);
    } else if (size == 8 && (symbols_is_global((const void *)bits) || bits >> 44 != 0) &&
               bits >> 47 == 0) {
        text_append(text, "&");
        address_describe((const void *)bits, text);
    } else {
        text_format(text, "%" PRId64, number);
    }
    return text->bytes;
}

static void show_write(void)
{
    if (unshown.address != NULL) {
        emit_set(SECTION_WATCH, emit_label(address_text(unshown.address)), 0, "%s",
                 value_text(unshown.address, unshown.size));
        unshown.address = NULL;
    }
}

static void emit_access(enum access access, const void *address, size_t size)
{
    show_write();
    if (access == ACCESS_WRITE) {
        emit_event(EVENT_NOTE, NULL, run_tick(), "write %s", address_text(address));
    } else {
        emit_event(EVENT_NOTE, NULL, run_tick(), "%s %s: %s",
                   access == ACCESS_READ ? "read" : "update", address_text(address),
                   value_text(address, size));
    }
    if (access != ACCESS_READ && size <= 8 && symbols_is_global(address)) {
        unshown.address = address;
        unshown.size = size;
        scheduler_call_after_ticks(show_write);
    }
}

static inline void meet(bt_site site, enum access access, const volatile void *place, size_t size)
{
    const void *address = (const void *)place;
    const bool is_point = run.phase == PHASE_TASK &&
                          (scheduler_current()->is_thread || every_task_races != NULL) &&
                          !(coverage_is_on() && coverage_is_counter(address));
    if (is_point) {
        run.site = site;
        preempt();
    }
    /* ASan never sees an atomic operation, and gcc cannot put its checks beside these calls. */
    if (sanitizer_checks_addresses()) {
        sanitizer_check(address, size, access != ACCESS_READ);
    }
    if (is_point) {
        preempt_note(address, access != ACCESS_WRITE,
                     access == ACCESS_WRITE ? 0 : value_at(address, size));
        if (emit_is_on() && run.node->task_count > 1 && !run.is_in_grace) {
            emit_access(access, address, size);
        }
    }
}

#define MEET(...) meet(SITE_OF_CALLER, __VA_ARGS__)

static inline void note_order(int order)
{
    static bool has_weak_order;
    /* The bits above are hints to the processor. */
    if ((order & 0xffff) != __ATOMIC_SEQ_CST && !has_weak_order && run.phase == PHASE_TASK &&
        (scheduler_current()->is_thread || every_task_races != NULL)) {
        has_weak_order = true;
        tally_add(TALLY_CAVEAT, "weak memory orders taken as seq_cst");
    }
}

#define MEET_ATOMIC(access) (MEET(access, place, sizeof *place), note_order(order))

INTERPOSER void __tsan_init(void)
{
    preempt_note_instrumented();
}

#define IGNORED(function, ...)                                                                     \
    INTERPOSER void __tsan_##function(__VA_ARGS__)                                                 \
    {                                                                                              \
    }

IGNORED(func_entry, void *caller)
IGNORED(func_exit, void)
IGNORED(atomic_signal_fence, int order)
IGNORED(vptr_update, void **place, void *table)
IGNORED(vptr_read, void **place)
IGNORED(ignore_thread_begin, void)
IGNORED(ignore_thread_end, void)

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
    PLAIN(unaligned_read##size, ACCESS_READ, size)                                                 \
    PLAIN(unaligned_write##size, ACCESS_WRITE, size)

PLAIN_OF_SIZE(1)
PLAIN_OF_SIZE(2)
PLAIN_OF_SIZE(4)
PLAIN_OF_SIZE(8)
PLAIN_OF_SIZE(16)

INTERPOSER void __tsan_read_range(void *address, long size)
{
    if (size > 0) {
        MEET(ACCESS_READ, address, (size_t)size);
    }
}

INTERPOSER void __tsan_write_range(void *address, long size)
{
    if (size > 0) {
        MEET(ACCESS_WRITE, address, (size_t)size);
    }
}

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
