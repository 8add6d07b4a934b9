/* A lock-free stack whose top leaves and comes back while a pop is under way. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    NONE = 3,
    INDEX_MASK = 0xff
};
#ifdef FIXED
#define CHANGED(top) (((top) | INDEX_MASK) + 1) /* a count above the index */
#else
#define CHANGED(top) 0
#endif

static atomic_int top, below[NONE] = {1, 2, NONE}, users[NONE];

static int pop(void)
{
    int seen = top;
    while ((seen & INDEX_MASK) != NONE &&
           !atomic_compare_exchange_weak(&top, &seen, CHANGED(seen) | below[seen & INDEX_MASK])) {
    }
    const int item = seen & INDEX_MASK;
    assert(item == NONE || users[item]++ == 0);
    return item;
}

static void push(int item)
{
    int seen = top;
    users[item]--;
    do {
        below[item] = seen & INDEX_MASK;
    } while (!atomic_compare_exchange_weak(&top, &seen, CHANGED(seen) | item));
}

static void *take_one(void *unused)
{
    pop();
    return unused;
}

static void *take_two_and_return_one(void *unused)
{
    const int first = pop();
    pop();
    push(first);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, take_one, NULL);
    pthread_create(&threads[1], NULL, take_two_and_return_one, NULL);
    for (int at = 0; at < 2; at++) {
        pthread_join(threads[at], NULL);
    }
    pop();
    return 0;
}
