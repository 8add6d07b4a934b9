/* A ticket lock, for backtick to prove with three threads.
 *
 *     backtick run ticket_lock.c --mode exhaustive    passes, and is complete */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int next, serving;
static int total;

static void *add_one(void *unused)
{
    const int ticket = atomic_fetch_add_explicit(&next, 1, memory_order_relaxed);
    while (atomic_load_explicit(&serving, memory_order_acquire) != ticket) {
    }
    total++;
    atomic_store_explicit(&serving, ticket + 1, memory_order_release);
    return unused;
}

int main(void)
{
    pthread_t threads[3];
    for (int at = 0; at < 3; at++) {
        pthread_create(&threads[at], NULL, add_one, NULL);
    }
    for (int at = 0; at < 3; at++) {
        pthread_join(threads[at], NULL);
    }
    assert(total == 3);
    return 0;
}
