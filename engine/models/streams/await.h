/* Waiting for a stream's items, and for its end. */
#pragma once

/* Ends the run if this task's last wait for an end makes a push unsound. */
void await_check_push(void);
