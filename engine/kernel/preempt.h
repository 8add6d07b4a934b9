/* The places where another thread may run, although this one has not asked for it. */
#pragma once

#include "engine/core/step.h"
#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"
#include "engine/protocol/words.h"

#include <stdbool.h>
#include <stdint.h>

/* A scheduling point at run.site, where the plain answer is to keep running. A call that lets
 * another thread go needs one after it too, since what follows may be libc's code, which has
 * none. */
void preempt(void);

/* The same, where only code that reports what it touches (core/step.h) can follow. */
void preempt_in_sight(void);

/* The same, before a known operation. */
void preempt_before(struct operation operation);

/* The same, except that the thread goes to the back of the ready set. */
void preempt_give_way(struct operation operation);

/* Whether the running thread looks like a spinner, so that its next access should be a point. */
bool preempt_is_due(void);

/* Whether the running task's accesses are checked for races, and may be points. */
bool preempt_sees_accesses(void);

/* Whether a signal's handler may run between any two accesses. */
bool preempt_races_with_timer(void);

/* Gives the spin detector the access that the thread has just made at run.site. */
void preempt_note(const void *address, bool is_read, uint64_t value);
/* How long a sleep or a timed wait lasts. In haste (idle.h) a thread wakes late, so that its short
 * naps can outlast another's long sleep. */
bt_time preempt_stretch(bt_time duration);

/* The thread is about to read a clock. If it keeps finding the same time it may be waiting for a
 * later one, and the clock is then like a variable that it polls. */
void preempt_note_clock_read(void);

/* Tallies what a search cannot see of tasks that are preempted. */
void preempt_report_blind_spots(bool had_threads);

enum race_points preempt_race_points(void);
/* Some of the program was compiled with them. */
void preempt_note_instrumented(void);

/* Threads have no timing guarantee: from now on time may pass while they are ready. */
void preempt_offer_stalls(void);

/* The running task has set a timer whose signal may come wherever it is. From now on it counts as a
 * thread, whose work takes time. */
void preempt_expect_signals(void);

/* The same, for a timer that a handler awaits and that is too short to be a watchdog. The thread
 * may then stall until it expires, at any point, even with no other thread on its node. */
void preempt_race_with_timer(void);
