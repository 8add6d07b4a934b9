/* An ordinary pthread program, with no mention of backtick: a bounded queue whose consumers test
 * their condition with `if`. Another consumer can take the item between the signal and the waking.
 *
 *     backtick run bounded_queue.c               fails
 *     backtick run bounded_queue.c -- -DFIXED    passes */
#include <assert.h>
#include <pthread.h>

enum {
    CAPACITY = 2,
    CONSUMERS = 2,
    ITEMS_EACH = 2
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER, has_item = PTHREAD_COND_INITIALIZER;
static int items[CAPACITY], head, count;

static void put(int item)
{
    pthread_mutex_lock(&mutex);
    while (count == CAPACITY) {
        pthread_cond_wait(&has_room, &mutex);
    }
    items[(head + count++) % CAPACITY] = item;
    pthread_cond_signal(&has_item);
    pthread_mutex_unlock(&mutex);
}

static int take(void)
{
    pthread_mutex_lock(&mutex);
#ifdef FIXED
    while (count == 0) {
#else
    if (count == 0) {
#endif
        pthread_cond_wait(&has_item, &mutex);
    }
    assert(count > 0);
    const int item = items[head];
    head = (head + 1) % CAPACITY;
    count--;
    pthread_cond_signal(&has_room);
    pthread_mutex_unlock(&mutex);
    return item;
}

static void *consume(void *total)
{
    for (int taken = 0; taken < ITEMS_EACH; taken++) {
        *(int *)total += take();
    }
    return NULL;
}

int main(void)
{
    pthread_t consumers[CONSUMERS];
    int totals[CONSUMERS] = {0};
    for (int at = 0; at < CONSUMERS; at++) {
        pthread_create(&consumers[at], NULL, consume, &totals[at]);
    }
    for (int item = 1; item <= CONSUMERS * ITEMS_EACH; item++) {
        put(item);
    }
    for (int at = 0; at < CONSUMERS; at++) {
        pthread_join(consumers[at], NULL);
    }
    assert(totals[0] + totals[1] == 1 + 2 + 3 + 4);
    return 0;
}
