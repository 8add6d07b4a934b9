/* The grace period: past the tick limit a run gets as many ticks again, on the plain schedule and
 * without faults. If it has still not ended, it is a hang only if it has stopped getting
 * anywhere. */
#pragma once

void grace_begin(void);
_Noreturn void grace_end(void);
