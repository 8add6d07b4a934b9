/* What lies behind every mutex, condition, semaphore and barrier: an owner and a queue, found by
 * the object's address. The object itself holds only its settings, so static initialisers work. */
#pragma once

#include "engine/kernel/thread.h"

#include <time.h>

struct lock {
    struct blocker blocked_on;
    const char *kind; /* "mutex" */
    struct thread *owner;
    size_t holds; /* the owner's, or with no owner the readers' */
    bool owner_died;
    uint64_t freed_tick;
    struct list waiters;
};

struct lock *lock_of(const void *address, const char *kind);
/* For an object that is being destroyed, which nobody may be holding or waiting for. Returns 0, or
 * EBUSY after a misuse that is ignored. */
int lock_destroy(const void *address, const char *kind);
/* For one that is being initialised. */
int lock_forget(const void *address);
/* "the mutex accounts+40", in scratch space. */
const char *lock_text(const struct lock *lock);

/* Blocks until woken, or returns false at the deadline. */
bool lock_wait(struct lock *lock, bt_time deadline);
/* Which waiter wakes is a decision. There need not be one. */
void lock_wake_one(struct lock *lock);

/* `is_shared` is for readers. The lock must be available. */
void lock_take(struct lock *lock, bool is_shared);
bool lock_is_held_by(const struct lock *lock, const struct thread *thread);
/* Gives up one hold of the thread's. */
void lock_give_up(struct lock *lock, struct thread *thread);

/* The virtual time at which a clock will read `time`, or negative if either is not valid. NULL is
 * BT_FOREVER. */
bt_time lock_deadline(clockid_t clock, const struct timespec *time);
