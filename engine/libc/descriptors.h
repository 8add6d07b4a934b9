/* The descriptors that a run can use: the standard three, and a few devices. */
#pragma once

/* Before the snapshot: notes the real descriptors that are to last. */
void descriptors_start(void);
/* Closes every other real one, so that each run's bt_allow is given the same numbers. */
void descriptors_close_real(void);
