/* A library with two races, in a project that knows nothing of backtick. -DFIXED removes both.
 * docs/existing-projects.md has the commands for each build system. */
#include "shop.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int tickets = 1;

#ifdef FIXED
static _Atomic int visits;
#else
static int visits;
#endif

bool shop_sell(void)
{
    pthread_mutex_lock(&mutex);
    const bool in_stock = tickets > 0;
#ifndef FIXED
    /* Lets others in while the payment goes through. */
    pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&mutex);
#endif
    if (in_stock) {
        tickets--;
    }
    pthread_mutex_unlock(&mutex);
    return in_stock;
}

void shop_visit(void)
{
    visits++;
}

int shop_visits(void)
{
    return visits;
}
