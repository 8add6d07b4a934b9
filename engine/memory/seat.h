/* Puts a guest's memory and thread pointer in place for its code to run. */
#pragma once

#include "engine/platform/frame.h"

struct seat;

/* The main thread's, of the program under test. Its callbacks run in its space. */
extern struct seat *seat_home;

void seat_change(struct seat *seat);

static inline void seat_take(struct seat *seat)
{
    if (seat != seat_current) {
        seat_change(seat);
    }
}

/* Before a callback that may come after any process's tick. */
static inline void seat_go_home(void)
{
    if (seat_current != seat_home && seat_current->space != seat_home->space) {
        seat_change(seat_home);
    }
}

/* Takes a seat that was current before, even if its thread had ended by then. */
void seat_return_to(struct seat *seat);

/* For a thread that has ended. Its memory may be gone. */
void seat_leave(const struct seat *seat);

/* Takes the home seat, whose space is shown, whatever the last run has left of the current one. */
void seat_reset(void);
