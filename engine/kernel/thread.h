/* A task as pthreads see it. Any task gets this side when it first uses them. */
#pragma once

#include "engine/core/spin.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/platform/region.h"

struct thread {
    bt_task *task; /* NULL once it has ended */
    struct name *name;
    long number; /* in the order of creation, from 1; 0 for a task that was not made as a thread */
    void *(*start)(void *);
    int (*start_c11)(void *);
    void *argument, *result;
    bool is_detached, is_joined, was_woken_spuriously;
    bool wants_to_share; /* the rwlock that it waits for */
    struct list joiners;
    uint64_t last_tick;
    ARRAY(struct lock *) held;
    const void **specifics;
    void *cleanup; /* the innermost pthread_cleanup_push */
    uint64_t points_passed;
    uint64_t slice_start, section_start; /* in points; a section starts with its outermost lock */
    /* Of the deadline that lock_deadline last gave it. */
    bool waits_by_wall_clock;
    bt_time deadline_skew;

    struct spin_clock_reads clock_reads;
    struct spin_loop loop;
};

/* Begins an interposer. It is false where there is no task to act for: before the first run, and in
 * code that may only read the simulation. Locks then do nothing. */
#define THREAD_ENTER() (run.phase >= PHASE_ATOMIC && (run.site = SITE_OF_CALLER, true))

/* A slice's tick acts as one thread of its own. */
struct thread *thread_current(void);
const char *thread_name(const struct thread *thread);
/* Fails the run at the call: the program did what POSIX leaves undefined, to `object`. If that is
 * ignored it returns, and the caller goes on as glibc would. */
#define THREAD_MISUSE(object, format, ...)                                                         \
    (thread_ignores_misuse(object)                                                                 \
         ? EMIT_NOTE("ignored: " format, __VA_ARGS__)                                              \
         : run_fail(run.site, FAILURE_MISUSE, "%s " format, run_actor_name(), __VA_ARGS__))
bool thread_ignores_misuse(const void *object);

/* Turns a deadline from lock_deadline, or BT_FOREVER, into that of a wait. Returns the wait's
 * flags. */
unsigned thread_time_wait(bt_time *deadline);

/* Runs the destructors of the thread's keys. */
void keys_finish(struct thread *thread);
