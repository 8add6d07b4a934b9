#include "shop.h"

#include <assert.h>
#include <pthread.h>

static void *buy(void *sold)
{
    *(bool *)sold = shop_sell();
    return NULL;
}

int main(void)
{
    bool sold[2];
    pthread_t other;
    pthread_create(&other, NULL, buy, &sold[1]);
    buy(&sold[0]);
    pthread_join(other, NULL);
    assert(sold[0] + sold[1] == 1);
    return 0;
}
