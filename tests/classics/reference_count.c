/* The count is lowered atomically, but read again to see whether it reached zero. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int references = 2;

static void *let_go(void *object)
{
#ifdef FIXED
    const int left = --references;
#else
    references--;
    const int left = references;
#endif
    if (left == 0) {
        free(object);
    }
    return NULL;
}

int main(void)
{
    void *object = malloc(16);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, let_go, object);
    pthread_create(&threads[1], NULL, let_go, object);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
