/* A run whose trace has many frames, for tests/fuzz/kill and for filling a disk. */
#include <backtick.h>

static void count(void *unused)
{
    (void)unused;
    for (int step = 0; step < 20000; step++) {
        bt_log("drew %d", (int)bt_random("die", 1000));
        bt_yield();
    }
}

BT_TEST(long_run, .mode = BT_PLAIN)
{
    bt_task *other = bt_spawn("other", count, NULL);
    count(NULL);
    bt_join(other);
    BT_CHECK(false, "the end");
}
