/* Puts a guest's memory and thread pointer in place for its code to run. */
#pragma once

#include "engine/memory/space.h"
#include "engine/platform/frame.h"

#include <stddef.h>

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

/* Before the engine copies bytes that the program has handed it. */
static inline void seat_check_read(const void *start, size_t size)
{
    if (__builtin_expect(seat_current->space->check_read != NULL, 0)) {
        seat_current->space->check_read(start, size);
    }
}
