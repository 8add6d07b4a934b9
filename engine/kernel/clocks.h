/* libc's clocks, in virtual time. */
#pragma once

#include "engine/include/backtick.h"

#include <time.h>

/* Before the snapshot. */
void clocks_start(void);
bool clocks_is_wall_clock(clockid_t clock);

/* As the running node sees it. False if there is no such clock. */
bool clocks_read(clockid_t clock, bt_time *time);
/* Whether this run has asked the time. */
bool clocks_were_read(void);
/* BT_FOREVER if it is too long to count, and negative if it is not valid. */
bt_time clocks_duration_of(const struct timespec *time);
