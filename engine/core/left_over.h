/* The work that a run leaves undone when its body returns. */
#pragma once

/* Tallies each task that has not ended, and each timer that has not fired. */
void left_over_report(void);
