/* With <threads.h>: the flag goes up before the data is there, and a reader spins on it. */
#include <assert.h>
#include <stdatomic.h>
#include <threads.h>

static atomic_bool is_ready;
static int data;

static int produce(void *unused)
{
    (void)unused;
    thrd_sleep(&(struct timespec){.tv_sec = 5}, NULL);
#ifdef FIXED
    data = 42;
    is_ready = 1;
#else
    is_ready = 1;
    data = 42;
#endif
    return 0;
}

int main(void)
{
    thrd_t thread;
    thrd_create(&thread, produce, NULL);
    while (!is_ready) {
    }
    assert(data == 42);
    return thrd_join(thread, NULL) != thrd_success;
}
