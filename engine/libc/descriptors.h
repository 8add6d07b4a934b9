/* The descriptors that a run can use: the standard three, and a few devices. */
#pragma once

/* Before the snapshot: notes the real descriptors that are to last. */
void descriptors_start(void);
/* Closes every other real one and goes back to the first working folder and umask, so that each
 * run's bt_allow meets the same process. */
void descriptors_reset_real(void);
