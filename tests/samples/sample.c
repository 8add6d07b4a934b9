/* The program that the samples were recorded from. Between them, its tests make every kind of
 * record, decision and event. */
#include <backtick.h>

#include <stdio.h>

static struct {
    bt_stream *orders;
    bt_batch *taken;
    bt_snapshot *total;
    int64_t served, seen;
} till;

static void add(void *total, const void *item)
{
    *(int64_t *)total += *(const int64_t *)item;
}

static void serve(void *unused)
{
    (void)unused;
    till.served += (int64_t)bt_batch_items(till.taken).count;
    till.seen = *(const int64_t *)bt_snapshot_value(till.total);
}

BT_TEST(till)
{
    till.orders = bt_stream_new("orders", &bt_i64, BT_UNORDERED);
    bt_state *sum = bt_fold("sum", till.orders, &bt_i64, BT_INTS(0), add);
    bt_slice *counter = bt_slice_new("counter", serve, NULL);
    till.taken = bt_use_batch(counter, "taken", till.orders);
    bt_use_ordering(till.taken, "queue");
    till.total = bt_use_snapshot(counter, "total", sum);
    bt_watch("served", &till.served);
    bt_watch("seen", &till.seen);
    bt_push(till.orders, BT_INTS(bt_choose("first", 1, 2), 4));
    while (till.served < 2) {
        bt_sleep(BT_MS(1));
    }
    BT_CHECK(till.seen == 0, "the total is %d", (int)till.seen);
}

static int boots, pings;

static void listen(void *unused)
{
    (void)unused;
    bt_log("boot %d", ++boots);
    for (bt_message message; bt_receive(&message, BT_MS(50));) {
        pings++;
    }
}

static void chatter(void *unused)
{
    (void)unused;
    printf("die %d\n", (int)bt_random("die", 6));
    bt_yield();
    fputs("caf\xe9\n", stderr);
    for (int turn = 0; turn < 3; turn++) {
        bt_yield();
    }
}

BT_TEST(relay)
{
    bt_watch("pings", &pings);
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(3), .drop = 0.3);
    bt_node *node = bt_node_start("n1", listen, NULL);
    bt_spawn("chatter", chatter, NULL);
    bt_spawn("chatter", chatter, NULL);
    bt_task *idle = bt_spawn("idle", chatter, NULL);
    bt_cancel(idle);
    bt_after("alarm", BT_SECONDS(1), chatter, NULL);
    bt_log("derived %llu", (unsigned long long)bt_derive_seed("salt"));
    bt_send(node, "ping", "1", 1);
    bt_send(node, "ping", "2", 1);
    bt_sleep(BT_MS(10));
    bt_node_restart(node);
    bt_cut(node, bt_node_self());
    const bool is_full = bt_fault("disk full");
    const int64_t retries = bt_choose(NULL, 0, 3);
    bt_sleep(BT_MS(1));
    BT_CHECK(pings != 1 || !is_full || retries != 0, "a ping was lost");
}

/* Long enough for a second frame. */
BT_TEST(marathon)
{
    static int laps;
    bt_watch("laps", &laps);
    for (int tick = 0; tick < 17000; tick++) {
        laps = tick / 4000;
        bt_yield();
    }
}
