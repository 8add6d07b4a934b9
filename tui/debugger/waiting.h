/* Work that runs the program and keeps the keys meanwhile, except for Esc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct waiting {
    int64_t next_look_ms;
    int64_t notice_due_ms; /* when the bottom line is to say so; 0 for never */
    bool is_cancelled;
};

/* For work that is mostly too quick to be worth a word on the screen. */
struct waiting waiting_with_notice(void);
/* For a `struct cancel`. Once it has said yes, it always does. */
bool waiting_is_cancelled(void *waiting);
