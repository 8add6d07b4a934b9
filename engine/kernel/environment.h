/* The environment, kept so that its size moves nothing else that a run can see. */
#pragma once

/* Sets the time zone and the locale, and loads what libc would otherwise load on first use. */
void environment_settle(void);
/* Copies it to the heap, since the first stack is not put back between runs. It must be the last
 * allocation before the snapshot. */
void environment_move_to_heap(void);
