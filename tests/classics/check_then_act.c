/* The balance is checked under the lock, and spent under it, but not in one go. */
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int balance = 100;

static void *withdraw(void *unused)
{
    pthread_mutex_lock(&mutex);
    const int is_covered = balance >= 80;
#ifndef FIXED
    pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&mutex);
#endif
    balance -= is_covered ? 80 : 0;
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, withdraw, NULL);
    pthread_create(&threads[1], NULL, withdraw, NULL);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    assert(balance >= 0);
    return 0;
}
