/* Peterson's lock, with its two announcements the wrong way round. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_long wants[2], turn, inside;

static void *enter(void *argument)
{
    const long own = (long)argument;
#ifdef FIXED
    wants[own] = 1;
    turn = 1 - own;
#else
    turn = 1 - own;
    wants[own] = 1;
#endif
    while (wants[1 - own] && turn != own) {
    }
    assert(inside++ == 0);
    inside--;
    wants[own] = 0;
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, enter, (void *)0);
    pthread_create(&threads[1], NULL, enter, (void *)1);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
