/* Two threads each raise a flag and then look at the other's. With anything weaker than seq_cst,
 * both can find it down. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

static atomic_int wants[2];
static bool entered[2];

static void *try_to_enter(void *number)
{
    const long me = (long)number;
    atomic_store_explicit(&wants[me], 1, memory_order_release);
    entered[me] = !atomic_load_explicit(&wants[!me], memory_order_acquire);
    return NULL;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, try_to_enter, (void *)1);
    try_to_enter((void *)0);
    pthread_join(other, NULL);
    assert(!(entered[0] && entered[1]));
    return 0;
}
