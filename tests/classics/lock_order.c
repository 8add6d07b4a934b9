/* Five philosophers each take the left fork first. */
#include <pthread.h>

enum {
    SEATS = 5
};
static pthread_mutex_t forks[SEATS];

static void *dine(void *place)
{
    pthread_mutex_t *first = place;
    pthread_mutex_t *second = &forks[(first - forks + 1) % SEATS];
#ifdef FIXED
    if (second < first) {
        first = second;
        second = place;
    }
#endif
    pthread_mutex_lock(first);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
    return NULL;
}

int main(void)
{
    for (int at = 0; at < SEATS; at++) {
        pthread_mutex_init(&forks[at], NULL);
    }
    pthread_t threads[5];
    pthread_create(&threads[0], NULL, dine, &forks[0]);
    pthread_create(&threads[1], NULL, dine, &forks[1]);
    pthread_create(&threads[2], NULL, dine, &forks[2]);
    pthread_create(&threads[3], NULL, dine, &forks[3]);
    pthread_create(&threads[4], NULL, dine, &forks[4]);
    for (int at = 0; at < 5; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
