/* What C++ calls around the first use of a function's static variable. Its own library would wait
 * on a futex, or take a second task for a recursive call. */
#include "engine/kernel/lock.h"
#include "engine/platform/region.h"

#include <sys/single_threaded.h>

/* The ABI gives only the first byte a meaning: the variable is ready. */
int guard_acquire(const char *guard) __asm__("__cxa_guard_acquire");
void guard_release(char *guard) __asm__("__cxa_guard_release");
void guard_abort(const char *guard) __asm__("__cxa_guard_abort");

static const char kind[] = "static variable's guard";

/* While this is set, shared_ptr and others count references without atomics. */
__attribute__((constructor(101))) static void expect_threads(void)
{
    __libc_single_threaded = 0;
}

INTERPOSER int guard_acquire(const char *guard)
{
    if (*guard == 0 && THREAD_ENTER()) {
        struct lock *lock = lock_of(guard, kind);
        while (lock->holds > 0) {
            lock_wait(lock, BT_FOREVER);
        }
        if (*guard == 0) {
            lock_take(lock, false);
        }
    }
    return *guard == 0;
}

INTERPOSER void guard_abort(const char *guard)
{
    if (run.phase >= PHASE_ATOMIC) {
        struct lock *lock = lock_of(guard, kind);
        lock_give_up(lock, thread_current());
        task_wake_all(&lock->waiters);
    }
}

INTERPOSER void guard_release(char *guard)
{
    *guard = 1;
    guard_abort(guard);
}
