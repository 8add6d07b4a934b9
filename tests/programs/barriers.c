/* Barriers, beside crashes, signals and misuse. */
#include <backtick.h>

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static int passed, serials, handled;

static void pass(void *unused)
{
    (void)unused;
    const int result = pthread_barrier_wait(&barrier);
    BT_CHECK(result == 0 || result == PTHREAD_BARRIER_SERIAL_THREAD);
    __atomic_fetch_add(&serials, result != 0, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&passed, 1, __ATOMIC_SEQ_CST);
}

static void *pass_in_thread(void *unused)
{
    pass(unused);
    return unused;
}

BT_TEST(a_killed_task_has_not_arrived, .runs = 100)
{
    pthread_barrier_init(&barrier, NULL, 2);
    bt_node *node = bt_node_start("a", pass, NULL);
    bt_settle();
    bt_node_restart(node);
    bt_settle();
    BT_CHECK(passed == 0);
    pass(NULL);
    bt_settle();
    BT_CHECK(passed == 2 && serials == 1 && pthread_barrier_destroy(&barrier) == 0);
}

static void handle(int number)
{
    handled = number;
    sleep(1);
}

BT_TEST(a_handler_does_not_arrive_again, .runs = 300)
{
    signal(SIGUSR1, handle);
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, pass_in_thread, NULL);
    bt_settle();
    pthread_kill(threads[0], SIGUSR1);
    bt_advance(BT_SECONDS(2));
    BT_CHECK(handled == SIGUSR1);
    pthread_create(&threads[1], NULL, pass_in_thread, NULL);
    bt_settle();
    BT_CHECK(passed == 0);
    /* This time it opens while the handler runs. */
    pthread_kill(threads[0], SIGUSR1);
    pass(NULL);
    pthread_barrier_destroy(&barrier);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    BT_CHECK(passed == 3 && serials == 1);
}

BT_TEST(a_count_of_zero_is_refused)
{
    BT_CHECK(pthread_barrier_init(&barrier, NULL, 0) != 0);
}

BT_TEST(using_rubbish)
{
    memset(&barrier, 7, sizeof barrier);
    pass(NULL);
}

BT_TEST(using_a_destroyed_one)
{
    pthread_barrier_init(&barrier, NULL, 1);
    pthread_barrier_destroy(&barrier);
    pass(NULL);
}

BT_TEST(destroying_under_a_waiter)
{
    pthread_barrier_init(&barrier, NULL, 2);
    bt_node_start("a", pass, NULL);
    bt_settle();
    pthread_barrier_destroy(&barrier);
}

BT_TEST(waiting_alone)
{
    pthread_barrier_init(&barrier, NULL, 2);
    pass(NULL);
}
