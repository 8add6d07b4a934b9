#include <backtick.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int wants[2], owner, total;
static int entered[2];

static void run_twice(void *(*function)(void *))
{
    pthread_t other;
    pthread_create(&other, NULL, function, (void *)1);
    function((void *)0);
    pthread_join(other, NULL);
}

static void *enter(void *number)
{
    const long me = (long)number;
    atomic_store_explicit(&wants[me], 1, memory_order_release);
    entered[me] = !atomic_load_explicit(&wants[!me], memory_order_acquire);
    return NULL;
}

BT_TEST(both_enter)
{
    run_twice(enter);
    BT_CHECK(!entered[0] || !entered[1]);
}

static void *claim(void *unused)
{
    int nobody = 0;
    atomic_compare_exchange_weak(&owner, &nobody, 1);
    return unused;
}

BT_TEST(nobody_retries)
{
    run_twice(claim);
    BT_CHECK(owner == 1);
}

static void *add_and_wait(void *unused)
{
    int old = atomic_load_explicit(&total, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&total, &old, old + 1, memory_order_relaxed,
                                                  memory_order_relaxed)) {
    }
    while (atomic_load_explicit(&total, memory_order_relaxed) < 2) {
    }
    return unused;
}

BT_TEST(retries)
{
    run_twice(add_and_wait);
    BT_CHECK(total == 2);
}
