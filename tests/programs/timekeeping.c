/* When the clock may move under threads, and when it may not. */
#include <backtick.h>

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static atomic_int flag;
static long total, step = 1;
static sem_t done;

static void *raise_flag_and_sleep(void *result)
{
    flag = 1;
    sleep(600);
    return result;
}

static void *sleep_and_raise_flag(void *result)
{
    sleep(600);
    flag = 1;
    return result;
}

static void start(void *(*function)(void *))
{
    pthread_t thread;
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, function, NULL);
}

BT_TEST(a_spin_that_has_ended_is_over, .runs = 2000)
{
    start(raise_flag_and_sleep);
    while (!flag) {
    }
    for (int at = 0; at < 40; at++) {
        total = at;
    }
    BT_CHECK(bt_now() < BT_SECONDS(300));
}

BT_TEST(the_clock_leaps_for_a_spinner, .mode = BT_PLAIN)
{
    start(sleep_and_raise_flag);
    while (!flag) {
    }
    BT_CHECK(bt_now() == BT_SECONDS(600));
}

static void *add_to_a_global(void *result)
{
    for (int at = 0; at < 6000; at++) {
        total += at;
    }
    sem_post(&done);
    return result;
}

/* All that is seen of this loop is the same read, again and again. */
static void *add_to_a_local(void *result)
{
    long sum = 0;
    for (int at = 0; at < 30000; at++) {
        sum += step;
    }
    total = sum;
    sem_post(&done);
    return result;
}

static void *time_each_step(void *result)
{
    for (int at = 0; at < 5000; at++) {
        total += clock();
    }
    sem_post(&done);
    return result;
}

static void *yield_often(void *result)
{
    for (int at = 0; at < 30000; at++) {
        sched_yield();
    }
    sem_post(&done);
    return result;
}

#define FINISHES_IN_TIME(function)                                                                 \
    BT_TEST(function##_within_an_hour, .runs = 20)                                                 \
    {                                                                                              \
        start(function);                                                                           \
        BT_CHECK(sem_timedwait(&done, &(struct timespec){time(NULL) + 3600, 0}) == 0);             \
    }                                                                                              \
    BT_TEST(function##_within_a_second, .mode = BT_PLAIN)                                          \
    {                                                                                              \
        start(function);                                                                           \
        BT_CHECK(sem_timedwait(&done, &(struct timespec){time(NULL) + 1, 0}) == 0);                \
    }

FINISHES_IN_TIME(add_to_a_global)
FINISHES_IN_TIME(add_to_a_local)
FINISHES_IN_TIME(time_each_step)
FINISHES_IN_TIME(yield_often)

static void count_yields(void *unused)
{
    (void)unused;
    while (total < 30000) {
        total++;
        bt_yield();
    }
}

BT_TEST(a_counted_loop_does_not_settle, .mode = BT_PLAIN)
{
    bt_spawn("counter", count_yields, NULL);
    bt_settle();
    BT_CHECK(total == 30000 && bt_now() == 0);
}

BT_TEST(a_task_may_poll_the_clock, .mode = BT_PLAIN)
{
    bt_spawn("counter", count_yields, NULL);
    const time_t end = time(NULL) + 2;
    while (time(NULL) < end) {
    }
    BT_CHECK(total == 0 && bt_now() == BT_SECONDS(2));
    bt_settle();
}

static void *count_until_told(void *result)
{
    while (!flag) {
        total++;
    }
    sem_post(&done);
    return result;
}

BT_TEST(work_brings_an_alarm_nearer, .mode = BT_PLAIN)
{
    start(count_until_told);
    usleep(10000);
    flag = 1;
    sem_wait(&done);
    BT_CHECK(total > 10000 && total < 100000, "counted %ld", total);
}

BT_TEST(a_hurried_clock_proves_nothing, .mode = BT_PLAIN)
{
    start(count_until_told);
    sleep(3600);
    BT_CHECK(total > 1000000000, "too slow");
}

BT_TEST(a_long_exchange_is_no_hang, .mode = BT_PLAIN)
{
    start(count_until_told);
    sem_wait(&done);
}

static void wait_a_minute(void *way)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    const struct timespec deadline = {time(NULL) + 60, 0};
    sem_init(&done, 0, 0);
    pthread_mutex_lock(&mutex);
    switch (*(const int64_t *)way) {
    case 0:
        while (pthread_cond_timedwait(&never, &mutex, &deadline) == 0) {
        }
        break;
    case 1:
        BT_CHECK(sem_timedwait(&done, &deadline) == -1 && errno == ETIMEDOUT);
        break;
    case 2:
        BT_CHECK(pthread_mutex_timedlock(&mutex, &deadline) == ETIMEDOUT);
        break;
    default:
        BT_CHECK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL) == 0);
    }
    bt_outcome("ended at %d s", (int)(bt_now() / BT_SECONDS(1)));
}

BT_TEST(a_wait_follows_the_wall_clock, .mode = BT_PLAIN)
{
    int64_t way = bt_choose("way", 0, 1, 2, 3);
    bt_node *node = bt_node_start("n1", wait_a_minute, &way);
    bt_advance(BT_SECONDS(1));
    bt_node_skew(node, BT_SECONDS(bt_choose("step", -3600, 20, 3600)));
    bt_advance(BT_SECONDS(7200));
}

static void sleep_a_minute(void *unused)
{
    (void)unused;
    sem_init(&done, 0, 0);
    sem_clockwait(&done, CLOCK_MONOTONIC, &(struct timespec){60, 0});
    sleep(60);
    BT_CHECK(bt_now() == BT_SECONDS(120));
}

BT_TEST(other_waits_do_not, .mode = BT_PLAIN)
{
    bt_node *node = bt_node_start("n1", sleep_a_minute, NULL);
    for (int64_t minute = 1; minute <= 3; minute++) {
        bt_advance(BT_SECONDS(50));
        bt_node_skew(node, BT_SECONDS(3600 * minute));
    }
}
