/* The system calls that wait for nothing but time. */
#pragma once

#include "engine/kernel/clocks.h"

/* Returns 0, or -CALL_INTERRUPTED for a signal. With a deadline that has come, it yields. */
long sleeps_until(struct deadline deadline);

/* Writes the time that is left until a deadline to a guest's timespec. */
void sleeps_tell_time_left(bt_time deadline, long left);
