/* Vector clocks: which of the threads' steps come before which others, whatever the schedule.
 *
 * A thread's time is a *stamp*, which it draws anew from one counter after each release. Every
 * entry of a clock has two lanes. `known` follows only synchronisation that was seen, so what it
 * leaves unordered may be a race. `possible` adds all that may have happened out of sight, so what
 * it leaves unordered is one.
 *
 * Clocks are kept only in an instrumented program. Otherwise these functions do nothing. */
#pragma once

#include "engine/base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct actor;
struct name;

struct clock_entry {
    uint32_t known, possible;
};

/* By slot. A zeroed one is before everything. */
typedef ARRAY(struct clock_entry) vector_clock;

/* A moment of one thread. Threads take turns in a slot. */
struct epoch {
    uint32_t slot, stamp;
};

struct timeline {
    struct epoch now;
    uint32_t first_stamp;
    /* The latest stamp drawn when it last read an atomic that another thread had written, with
     * orders too weak to synchronise. */
    uint32_t weak_read_stamp;
    vector_clock clock; /* its own entry is `now` */
};

extern bool happens_before_is_on;

/* The running actor's. Only if clocks are kept. */
struct timeline *timeline_current(void);

/* The greatest stamp so far in this run. */
uint32_t happens_before_latest_stamp(void);

static inline bool timeline_knows(const struct timeline *timeline, struct epoch epoch)
{
    return epoch.slot == timeline->now.slot ||
           (epoch.slot < timeline->clock.count &&
            timeline->clock.items[epoch.slot].known >= epoch.stamp);
}

static inline bool timeline_may_know(const struct timeline *timeline, struct epoch epoch)
{
    return epoch.slot == timeline->now.slot ||
           (epoch.slot < timeline->clock.count &&
            timeline->clock.items[epoch.slot].possible >= epoch.stamp);
}

void vector_clock_join(vector_clock *clock, const vector_clock *other);

/* All that the running actor has done so far comes before whatever acquires the clock later. */
void happens_before_release(vector_clock *clock);
void happens_before_acquire(const vector_clock *clock);

/* The same, with a clock for each address of the running guest. */
void happens_before_release_at(const void *object);
void happens_before_acquire_at(const void *object);

/* The running actor may have synchronised in any way with any other that has called this. */
void happens_before_fence_unseen(void);

/* The running actor has created this one; this one has ended; the running one has waited for that.
 */
void happens_before_fork(struct actor *child);
void happens_before_end(const struct actor *actor);
void happens_before_join(struct timeline *ended);
