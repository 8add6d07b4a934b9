#include "shop.h"

#include <assert.h>
#include <pthread.h>

static void *visit(void *unused)
{
    shop_visit();
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, visit, NULL);
    shop_visit();
    pthread_join(other, NULL);
    assert(shop_visits() == 2);
    return 0;
}
