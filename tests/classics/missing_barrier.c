/* One barrier a round is not enough: a fast thread writes while a slow one reads. */
#include <assert.h>
#include <pthread.h>

static pthread_barrier_t barrier;
static int rounds[2];

static void *step(void *argument)
{
    const long own = (long)argument;
    for (int round = 1; round <= 2; round++) {
        rounds[own] = round;
        pthread_barrier_wait(&barrier);
        assert(rounds[1 - own] == round);
#ifdef FIXED
        pthread_barrier_wait(&barrier);
#endif
    }
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, step, (void *)0);
    pthread_create(&threads[1], NULL, step, (void *)1);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
