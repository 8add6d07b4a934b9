/* The object is published before it is filled in. */
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int *_Atomic instance;

static void *use(void *unused)
{
    if (instance == NULL) {
        pthread_mutex_lock(&mutex);
        if (instance == NULL) {
            int *fresh = calloc(1, sizeof *fresh);
#ifdef FIXED
            *fresh = 42;
            instance = fresh;
#else
            instance = fresh;
            *fresh = 42;
#endif
        }
        pthread_mutex_unlock(&mutex);
    }
    assert(*instance == 42);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, use, NULL);
    pthread_create(&threads[1], NULL, use, NULL);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
