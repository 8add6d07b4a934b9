/* Tests whose results depend on a profile. */
#include <backtick.h>

BT_TEST(counts_faults, .mode = BT_FUZZ, .runs = 50)
{
    int count = 0;
    for (int call = 0; call < 10000; call++) {
        count += bt_fault("write");
    }
    bt_outcome("%d%%", (count + 250) / 500 * 5);
}

static int boots;

static void boot(void *unused)
{
    (void)unused;
    boots++;
}

BT_TEST(counts_boots, .mode = BT_FUZZ, .runs = 50)
{
    bt_node_start("n1", boot, NULL);
    bt_settle();
    bt_offer_faults(.crashes = 3);
    for (int step = 0; step < 20; step++) {
        bt_sleep(BT_MS(1));
    }
    bt_outcome("%s", boots > 1 ? "rebooted" : "steady");
}

static void count_up(void *total)
{
    for (int step = 0; step < 10; step++) {
        *(int *)total += bt_fault("step");
        bt_yield();
    }
}

BT_TEST(fails_on_faults, .mode = BT_FUZZ)
{
    int total = 0;
    bt_task *other = bt_spawn("other", count_up, &total);
    count_up(&total);
    bt_join(other);
    BT_CHECK(total != 9);
}

static void wait_for_ever(void *unused)
{
    (void)unused;
    bt_message message;
    bt_receive(&message, BT_FOREVER);
}

BT_TEST(deadlocks)
{
    bt_join(bt_spawn("listener", wait_for_ever, NULL));
}
