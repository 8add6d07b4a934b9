/* Nothing else could end this wait early, but it may end all the same. */
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_ready;

static void *wait_for_it(void *unused)
{
    pthread_mutex_lock(&mutex);
#ifdef FIXED
    while (!is_ready) {
#else
    if (!is_ready) {
#endif
        pthread_cond_wait(&changed, &mutex);
    }
    assert(is_ready);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *announce(void *unused)
{
    pthread_mutex_lock(&mutex);
    is_ready = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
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
