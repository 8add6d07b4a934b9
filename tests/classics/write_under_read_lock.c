/* Two threads write while they hold the lock only for reading. */
#include <assert.h>
#include <pthread.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static int hits;

static void *count_hit(void *unused)
{
#ifdef FIXED
    pthread_rwlock_wrlock(&lock);
#else
    pthread_rwlock_rdlock(&lock);
#endif
    hits++;
    pthread_rwlock_unlock(&lock);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, count_hit, NULL);
    pthread_create(&threads[1], NULL, count_hit, NULL);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    assert(hits == 2);
    return 0;
}
