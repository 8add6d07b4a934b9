/* What the engine knows of each mutex, condition, semaphore and barrier, found by its address.
 *
 * libc's own code does the locking, and waits on a futex. The holders that are noted here only name
 * those who keep a thread waiting, find misuse, and say what to free when a task is killed. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/happens_before.h"
#include "engine/core/run.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/include/backtick.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/thread.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/words.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shim_services;
struct thread;

struct lock {
    struct blocker blocked_on;
    enum lock_kind kind;
    struct thread *owner;
    size_t holds;    /* the owner's, or with no owner the readers' */
    size_t intents;  /* at least as many as wait for it in libc */
    size_t refusals; /* of calls that would not wait, or not for long enough */
    size_t count;    /* of a semaphore, as its latest call ended */
    bool was_taken, is_destroyed, has_count;
    struct mutex_state mutex; /* as the latest call on it began */
    uint64_t freed_tick;
    vector_clock readers; /* what they have released, for a writer; or a barrier's arrivals */
    struct list waiters;  /* for those kinds that wait here, and not on a futex */
    uint64_t signals;     /* of a condition */
    ARRAY(struct thread *) arrivals; /* at a barrier, since it last opened */
};

struct lock *lock_of(const void *address, enum lock_kind kind);

/* "the mutex accounts+40", in scratch space. */
const char *lock_text(const struct lock *lock);

/* Appends those that the running thread holds. */
void lock_list_held(struct text *out);

/* Waits in `waiters`. */
enum wake lock_wait(struct lock *lock, struct deadline deadline);

/* Checks that a condition can be used, and notes how often it has been signalled. */
void condition_check(const struct lock *lock);

/* Checks that a barrier can be used. */
void barrier_check(const struct lock *lock);

/* Lets go of all that a thread which has been killed holds. It must be the one that acts. */
void lock_free_all(struct thread *thread, const struct shim_services *services);

/* Fails the run at the call: the program did what POSIX leaves undefined, to `object`. If that is
 * ignored it returns, and libc goes on as it would. */
#define LOCK_MISUSE(object, format, ...)                                                           \
    (lock_ignores_misuse(object)                                                                   \
         ? EMIT_NOTE("ignored: " format, __VA_ARGS__)                                              \
         : run_fail(run.site, FAILURE_MISUSE, "%s " format, run_actor_name(), __VA_ARGS__))
bool lock_ignores_misuse(const void *object);

/* Begins a call from the shim. It is false where there is no task to act for, in code that may only
 * read the simulation. */
static inline bool lock_enter(bt_site site)
{
    if (run.phase < PHASE_ATOMIC && !run.is_booting) {
        return false;
    }
    thread_set_site(site);
    return true;
}
