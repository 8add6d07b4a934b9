/* The flag is set and signalled without the lock, between the waiter's check and its wait. */
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static _Atomic int is_ready;

static void *wait_for_it(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (!is_ready) {
        pthread_cond_wait(&changed, &mutex);
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *announce(void *unused)
{
    is_ready = 1;
#ifdef FIXED
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
#endif
    pthread_cond_signal(&changed);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, wait_for_it, NULL);
    pthread_create(&threads[1], NULL, announce, NULL);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
