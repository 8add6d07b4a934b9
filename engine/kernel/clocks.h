/* The kernel's clocks, in virtual time. */
#pragma once

#include "engine/include/backtick.h"

#include <stdbool.h>
#include <sys/time.h>
#include <time.h>

bool clocks_is_wall_clock(clockid_t clock);

/* As the running node sees it. False if there is no such clock. */
bool clocks_read(clockid_t clock, bt_time *time);

/* Whether this run has asked the time. */
bool clocks_were_read(void);

/* The program is about to read one. Time may pass, and others may run. */
void clocks_let_time_pass(void);

/* BT_FOREVER if it is too long to count, and negative if it is not valid. */
bt_time clocks_duration_of(const struct timespec *time);
struct timespec clocks_timespec_of(bt_time time);
struct timeval clocks_timeval_of(bt_time time);

/* For a wait. */
struct deadline {
    bt_time time;
    unsigned flags;
};

/* When a clock will read a time that is valid. */
struct deadline clocks_deadline_of(clockid_t clock, bt_time then);

/* These take the address of a guest's timespec, or 0 for never, and fail the call being served if
 * it is not valid: a duration from now, and a reading of a clock. */
bt_time clocks_deadline_after(long timeout);
struct deadline clocks_deadline_at(clockid_t clock, long time);

/* What the monotonic clocks show. */
bt_time clocks_uptime(void);
