#include "counter.h"

#include <pthread.h>

#ifdef FIXED
static _Atomic int total;
#else
static int total;
#endif

/* It makes no call, so only a point at a memory access can split it. */
static void *add_one(void *unused)
{
    total++; /* RACE */
    return unused;
}

int count_to_two(void)
{
    total = 0;
    pthread_t other;
    pthread_create(&other, NULL, add_one, NULL);
    add_one(NULL);
    pthread_join(other, NULL);
    return total;
}
