/* The places where another thread may run, although this one has not asked for it. */
#pragma once

#include "engine/threads/thread.h"

/* A scheduling point at run.site, where the plain answer is to keep running. */
void preempt(void);
/* One that is needed only where memory accesses are not points themselves. */
void preempt_unless_instrumented(void);

/* Tells the search for spin-waits what the thread has just done at run.site. */
void preempt_note(const void *address, bool is_read, uint64_t value);

enum race_points preempt_race_points(void);
/* Some of the program was compiled with them. */
void preempt_note_instrumented(void);

/* Threads have no timing guarantee: from now on time may pass while they are ready. */
void preempt_offer_stalls(void);

/* The linker defines it for --races. Otherwise tasks from bt_spawn stay cooperative, so that
 * threads in one test of a file do not change what its other tests mean. */
extern const char every_task_races[] __asm__("bt_every_task_races")
    __attribute__((weak, visibility("default")));
