/* The part of the gate (gate.h) by which instrumented code reports its plain accesses.
 *
 * Shadow memory has a *summary* for each granule of eight bytes: a stamp, which stands for one
 * thread between two of its synchronisations, and the bytes that it has accessed and written in
 * that time. To repeat such an access tells the engine nothing, so the guest skips the call. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

enum {
    GRANULE_BYTES = 8,
    SHADOW_PAGE_SHIFT = 12,
    SHADOW_PAGE_GRANULES = (1 << SHADOW_PAGE_SHIFT) / GRANULE_BYTES,
    /* In a summary, the bytes accessed come first. */
    SUMMARY_WRITTEN_SHIFT = 8,
    SUMMARY_STAMP_SHIFT = 16,
    SHADOW_CACHE_PAGES = 4096,
    UNCOUNTED_SITES = 256,
};

struct gate_accesses {
    /* How many more accesses may skip the call. Unless it is above 0, the rest means nothing. */
    int64_t allowance;
    uint64_t whole_summary; /* of a granule that the running thread has written all of */
    /* Unless 0, the true one, while the other matches nothing. An access that it lets skip the call
     * goes to gate_access_skipped. */
    uint64_t hidden_summary;
    /* By page number, modulo their count. */
    struct shadow_cache_entry {
        uintptr_t tag; /* shadow_cache_tag, or 0 */
        const uint64_t *summaries;
    } cache[SHADOW_CACHE_PAGES];
    bt_site uncounted[UNCOUNTED_SITES]; /* some that need not call gate_access_skipped */
};

static inline size_t uncounted_place(bt_site site)
{
    return (uintptr_t)site / 4 % UNCOUNTED_SITES;
}

/* Of an access to a page. It is never 0, and that of one which is not aligned matches no page's. */
static inline uintptr_t shadow_cache_tag(uintptr_t address, size_t alignment)
{
    return ~(address & (UINTPTR_MAX << SHADOW_PAGE_SHIFT | (alignment - 1)));
}

/* The bits of a summary that an access sets. It must lie within one granule. */
static inline uint64_t summary_bits(uintptr_t address, size_t size, bool writes)
{
    const uint64_t bytes = ((UINT64_C(1) << size) - 1) << address % GRANULE_BYTES;
    return writes ? bytes | bytes << SUMMARY_WRITTEN_SHIFT : bytes;
}

static inline bool summary_covers(uint64_t summary, uint64_t whole_summary, uint64_t bits)
{
    return ((summary ^ whole_summary) & (UINT64_MAX << SUMMARY_STAMP_SHIFT | bits)) == 0;
}

void gate_is_instrumented(void);
/* Comes before the access, which may have any size. */
void gate_access(bt_site site, enum operation_kind kind, const volatile void *address, size_t size);

/* Only counts it, unless a script has named it. */
void gate_access_skipped(bt_site site, enum operation_kind kind, const volatile void *address,
                         size_t size);

/* ThreadSanitizer's annotations. */
enum annotation {
    ANNOTATION_ACQUIRE,
    ANNOTATION_RELEASE,
    ANNOTATION_BENIGN_RACE,
    ANNOTATION_BEGIN_IGNORING,
    ANNOTATION_END_IGNORING,
};
void gate_annotate(enum annotation annotation, const volatile void *address, size_t size);

#define GATE_ACCESS_CALLS(X)                                                                       \
    X(gate_is_instrumented) X(gate_access) X(gate_access_skipped) X(gate_annotate)
