/* What every kind of timer is built on.
 *
 * One that repeats rings once, and then only counts until its owner collects. Linux does the same,
 * and so a timer that nobody listens to neither keeps the clock running nor hides a deadlock. */
#pragma once

#include "engine/base/list.h"
#include "engine/core/clock.h"
#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Embed one, zeroed but for the first two. */
struct countdown {
    clockid_t clock;
    /* Under the rules of an alarm. With NULL it only counts. */
    void (*ring)(struct countdown *countdown);

    bool is_set, has_rung; /* and not been collected */
    bt_time deadline, interval;
    struct alarm alarm;

    /* While it is set for a reading of a wall clock: that clock's node, and its skew. */
    const bt_node *node;
    bt_time skew;
    struct list_link link;
};

struct countdown_setting {
    bt_time value; /* 0 stops it */
    bt_time interval;
};

/* Fails the call being served if the guest's itimerspec is not valid. */
struct countdown_setting countdown_read(long address);
/* Writes a guest's itimerspec, unless the address is 0. */
void countdown_write(struct countdown_setting setting, long address);

/* The value is a duration from now, or if `is_absolute` a reading of its clock. */
void countdown_set(struct countdown *countdown, struct countdown_setting setting, bool is_absolute);
void countdown_stop(struct countdown *countdown);

/* The time until it next expires. */
struct countdown_setting countdown_get(const struct countdown *countdown);

/* It must have rung. Returns how often it has expired since, and lets it ring again. */
uint64_t countdown_collect(struct countdown *countdown);

/* Shows in the trace, in place of the call being served, how it has just been set. */
void countdown_note(const struct countdown *countdown, const char *label);
