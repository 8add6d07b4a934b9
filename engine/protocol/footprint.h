/* What one step of a thread has done that another's could depend on. Two steps whose footprints do
 * not conflict give the same result in either order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum touch_flag {
    TOUCH_WRITES = 1,
    /* Of a lock, a semaphore or a thread's end. The first says that the call would wait for as long
     * as the object is held. The second says that it was, so no such call could have come just
     * before this one and got through. */
    TOUCH_WAITS = 2,
    TOUCH_FINDS_HELD = 4,
};

struct touch {
    uint64_t start;
    uint32_t size, flags;
};

enum {
    FOOTPRINT_TOUCHES_MAX = 6,
    /* In a full footprint a touch grows up to this size to take in another. */
    FOOTPRINT_STRETCH_MAX = 1 << 24,
};

/* A zeroed one conflicts only with one that `is_everything`. */
struct footprint {
    uint32_t count, is_everything;
    struct touch touches[FOOTPRINT_TOUCHES_MAX];
};

static inline bool touches_overlap(struct touch left, struct touch right)
{
    return left.start < right.start + right.size && right.start < left.start + left.size;
}

static inline bool touches_conflict(struct touch left, struct touch right)
{
    return ((left.flags | right.flags) & TOUCH_WRITES) != 0 && touches_overlap(left, right);
}

/* Whether the later could only come after the earlier, so that their order is no race. */
static inline bool touch_waited_for(struct touch later, struct touch earlier)
{
    return (later.flags & TOUCH_WAITS) != 0 && (earlier.flags & TOUCH_FINDS_HELD) != 0 &&
           later.start == earlier.start;
}

static inline bool footprints_conflict(const struct footprint *left, const struct footprint *right)
{
    bool conflicts = left->is_everything != 0 || right->is_everything != 0;
    for (uint32_t one = 0; one < left->count; one++) {
        for (uint32_t other = 0; other < right->count; other++) {
            conflicts |= touches_conflict(left->touches[one], right->touches[other]);
        }
    }
    return conflicts;
}

/* A step that frees many blocks would otherwise conflict with everything. */
static inline bool footprint_stretch(struct footprint *footprint, struct touch touch)
{
    for (uint32_t at = footprint->count; at-- > 0;) {
        struct touch *known = &footprint->touches[at];
        const uint64_t start = known->start < touch.start ? known->start : touch.start;
        const uint64_t known_end = known->start + known->size;
        const uint64_t end =
            known_end > touch.start + touch.size ? known_end : touch.start + touch.size;
        if (known->flags == TOUCH_WRITES && end - start <= FOOTPRINT_STRETCH_MAX) {
            *known = (struct touch){start, (uint32_t)(end - start), TOUCH_WRITES};
            return true;
        }
    }
    return false;
}

/* Of several touches of one object, the first says how the step found it. */
static inline void footprint_add(struct footprint *footprint, struct touch touch)
{
    for (uint32_t at = 0; at < footprint->count; at++) {
        struct touch *known = &footprint->touches[at];
        if (known->start == touch.start && known->size == touch.size) {
            known->flags |= touch.flags & TOUCH_WRITES;
            return;
        }
    }
    if (footprint->count < FOOTPRINT_TOUCHES_MAX) {
        footprint->touches[footprint->count++] = touch;
    } else if (!footprint_stretch(footprint, touch)) {
        footprint->is_everything = true;
    }
}

static inline void footprint_merge(struct footprint *into, const struct footprint *from)
{
    into->is_everything |= from->is_everything;
    for (uint32_t at = 0; at < from->count; at++) {
        footprint_add(into, from->touches[at]);
    }
}
