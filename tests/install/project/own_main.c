#include "till.h"

#include <assert.h>
#include <pthread.h>

static void *sell(void *unused)
{
    till_add();
    return unused;
}

int main(void)
{
    pthread_t clerks[2];
    pthread_create(&clerks[0], NULL, sell, NULL);
    pthread_create(&clerks[1], NULL, sell, NULL);
    pthread_join(clerks[0], NULL);
    pthread_join(clerks[1], NULL);
    assert(till_total == 2);
    return 0;
}
