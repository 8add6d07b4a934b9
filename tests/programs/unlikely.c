/* Failures that are legal but that a user may know of already, and those that lie behind them. */
#include <backtick.h>

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static atomic_int finished;
static atomic_int sum;

static void *finish(void *result)
{
    finished = 1;
    return result;
}

static void sleep_in_place_of_a_join(unsigned seconds)
{
    pthread_t thread;
    pthread_create(&thread, NULL, finish, NULL);
    sleep(seconds);
    BT_CHECK(finished, "the thread is late");
}

BT_TEST(ten_seconds)
{
    sleep_in_place_of_a_join(10);
}

BT_TEST(three_minutes)
{
    sleep_in_place_of_a_join(180);
}

BT_TEST(trusts_a_wake_up)
{
    pthread_mutex_lock(&guard);
    BT_CHECK(pthread_cond_timedwait(&never, &guard, &(struct timespec){time(NULL) + 1, 0}) ==
             ETIMEDOUT);
}

static void *add(void *result)
{
    sum = sum + 1;
    return result;
}

BT_TEST(a_bug_behind_a_stall, .runs = 5000)
{
    sleep_in_place_of_a_join(10);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, add, NULL);
    pthread_create(&threads[1], NULL, add, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    BT_CHECK(sum == 2, "an update was lost");
}

static void tear_down(void)
{
    pthread_mutex_lock(&guard);
    BT_CHECK(pthread_mutex_destroy(&guard) == EBUSY);
}

BT_TEST(misuse)
{
    tear_down();
    bt_outcome("went on");
}

BT_TEST(two_misuses)
{
    tear_down();
    pthread_mutex_unlock(&other);
}

static void known_bug(void)
{
    BT_CHECK(bt_nondet(), "known");
}

BT_TEST(a_bug_behind_a_check)
{
    known_bug();
    BT_CHECK(bt_nondet(), "new");
}

BT_TEST(only_a_known_check)
{
    known_bug();
}

static void *publish(void *result)
{
    atomic_store_explicit(&finished, 1, memory_order_relaxed);
    return result;
}

BT_TEST(weak_order)
{
    pthread_t thread;
    pthread_create(&thread, NULL, publish, NULL);
    pthread_join(thread, NULL);
}

BT_TEST(cooperative)
{
    bt_outcome("%d", bt_nondet());
}
