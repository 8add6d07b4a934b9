/* One reader among a hundred writers must not see the first half of a write alone. */
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int first, second;

static void *write_both(void *unused)
{
    pthread_mutex_lock(&mutex);
    first = 1;
#ifndef FIXED
    pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&mutex);
#endif
    second = 1;
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *read_both(void *unused)
{
    pthread_mutex_lock(&mutex);
    assert(first == second);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    enum {
        WRITERS = 100
    };
    pthread_t threads[WRITERS + 1];
    for (int at = 0; at <= WRITERS; at++) {
        pthread_create(&threads[at], NULL, at < WRITERS ? write_both : read_both, NULL);
    }
    for (int at = 0; at <= WRITERS; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
