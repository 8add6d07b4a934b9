/* Nodes that crash, and tasks that are cancelled, in the middle of the libc that they all share. */
#include <backtick.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void (*work)(void);

static void *work_in_thread(void *unused)
{
    work();
    return unused;
}

static void boot(void *unused)
{
    pthread_t thread;
    BT_CHECK(pthread_create(&thread, NULL, work_in_thread, unused) == 0);
    work();
    pthread_join(thread, NULL);
}

static void crash_during(void (*function)(void))
{
    work = function;
    bt_node_start("a", boot, NULL);
    bt_node_start("b", boot, NULL);
    bt_offer_faults(.crashes = 2);
    bt_advance(BT_SECONDS(1));
    work();
}

static bool is_ready;

static void get_ready(void)
{
    usleep(100);
    is_ready = true;
}

static void use_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, get_ready);
    BT_CHECK(is_ready);
}

BT_TEST(once, .mode = BT_FUZZ, .runs = 1000)
{
    crash_during(use_once);
}

static void save(void)
{
    const int file = creat("state", 0600);
    BT_CHECK(write(file, "x", 1) == 1 && fsync(file) == 0);
}

static void save_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, save);
}

BT_TEST(once_is_taken_over, .mode = BT_FUZZ, .runs = 1000)
{
    crash_during(save_once);
}

static void *sleep_long(void *unused)
{
    sleep(1000);
    return unused;
}

static void cancel_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_long, NULL);
    usleep(10);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

BT_TEST(cancel, .mode = BT_FUZZ, .runs = 300)
{
    crash_during(cancel_a_thread);
}

static void use_popen(void)
{
    pclose(popen("exit", "r"));
}

BT_TEST(popen, .mode = BT_FUZZ, .runs = 40)
{
    crash_during(use_popen);
}

static pthread_key_t key;
static _Thread_local int mark;

static void *leave_marks(void *unused)
{
    BT_CHECK(pthread_getspecific(key) == NULL && mark++ == 0);
    pthread_setspecific(key, &key);
    sleep(1000);
    return unused;
}

static void boot_with_threads(void *unused)
{
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    pthread_t threads[3];
    for (size_t at = 0; at < 3; at++) {
        BT_CHECK(pthread_create(&threads[at], at == 0 ? &detached : NULL, leave_marks, NULL) == 0);
    }
    pthread_detach(threads[1]);
    pthread_join(threads[2], unused);
}

/* More threads than the kernel has mappings for, unless their stacks are used again. */
BT_TEST(restarts, .mode = BT_PLAIN)
{
    pthread_key_create(&key, NULL);
    bt_node *node = bt_node_start("a", boot_with_threads, NULL);
    for (int count = 0; count < 8000; count++) {
        bt_settle();
        bt_node_restart(node);
    }
}
