/* Two threads wait on one condition for different turns, and only one is woken. */
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long turn;

static void *take_turn(void *own)
{
    pthread_mutex_lock(&mutex);
    while (turn != (long)own) {
        pthread_cond_wait(&changed, &mutex);
    }
    turn++;
#ifdef FIXED
    pthread_cond_broadcast(&changed);
#else
    pthread_cond_signal(&changed);
#endif
    pthread_mutex_unlock(&mutex);
    return NULL;
}

int main(void)
{
    pthread_t threads[3];
    pthread_create(&threads[0], NULL, take_turn, (void *)0);
    pthread_create(&threads[1], NULL, take_turn, (void *)1);
    pthread_create(&threads[2], NULL, take_turn, (void *)2);
    for (int at = 0; at < 3; at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}
