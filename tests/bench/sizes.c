/* What the commands are timed on. Each test grows with SIZE. */
#include <backtick.h>

#ifndef SIZE
#define SIZE 10000
#endif

static bt_node *nodes[4]; /* the last is the first again */
static long hops;

static void relay(void *next)
{
    bt_message message;
    do {
        bt_send_value(*(bt_node **)next, "token", &bt_i64, &hops);
        if (hops % 16 == 0) {
            bt_log("passed on %ld", hops);
        }
    } while (bt_receive(&message, BT_FOREVER) && ++hops < SIZE / 2);
}

/* SIZE ticks of three nodes, with messages, logs and a watch. The first decision dooms it. */
BT_TEST(story)
{
    const bool is_doomed = bt_fault("doom");
    bt_watch("hops", &hops);
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10));
    const char *const names[] = {"a", "b", "c"};
    for (int at = 0; at < 3; at++) {
        nodes[at] = bt_node_start(names[at], relay, &nodes[at + 1]);
    }
    nodes[3] = nodes[0];
    bt_advance(BT_SECONDS(1000000));
    BT_CHECK(!is_doomed);
}

static void yield_often(void *unused)
{
    (void)unused;
    for (int at = 0; at < SIZE; at++) {
        bt_yield();
    }
}

/* SIZE ticks that share nothing with the story. */
BT_TEST(stranger)
{
    bt_join(bt_spawn("stranger", yield_often, NULL));
}

/* SIZE leaves. Their number is a power of ten. */
BT_TEST(grid, .mode = BT_PLAIN)
{
    char axis[] = "a";
    for (int leaves = 1; leaves < SIZE; leaves *= 10, axis[0]++) {
        bt_choose(axis, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    }
}

static void ignore(void *unused)
{
    (void)unused;
}

/* SIZE items, for a script to release one at a time. */
BT_TEST(steps, .mode = BT_DETERMINISTIC)
{
    bt_stream *stream = bt_stream_new("items", &bt_i64, BT_ORDERED);
    bt_use_batch(bt_slice_new("slice", ignore, NULL), "batch", stream);
    for (int64_t item = 0; item < SIZE; item++) {
        bt_push(stream, BT_INTS(item));
    }
}

/* SIZE faults, of which the failure needs three. */
BT_TEST(faults)
{
    int needed = 0;
    for (int at = 1; at <= SIZE; at++) {
        needed += bt_fault("fault") && (at == 7 || at == SIZE / 3 || at == SIZE - 7);
        bt_yield();
    }
    BT_CHECK(needed < 3);
}

/* SIZE thousand bytes of globals, of which a run touches one. */
BT_TEST(globals, .mode = BT_FUZZ)
{
#if SIZE <= 100000
    static volatile char globals[SIZE * 1000];
    BT_CHECK(globals[SIZE]++ == 0);
#endif
}
