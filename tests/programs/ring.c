/* Clusters of any size, for the tests of scale and for timing: -DNODES=, -DWORKERS= and -DHOPS=. */
#include <backtick.h>

#include <stdio.h>

#ifndef NODES
#define NODES 1000
#endif
#ifndef WORKERS
#define WORKERS 10 /* on each node */
#endif
#ifndef HOPS
#define HOPS 30000
#endif

static bt_node *nodes[NODES + 1]; /* the last is the first again */
static long hops;

static void pass_tokens(void *next)
{
    const char token[64] = {0};
    bt_message message;
    do {
        bt_send(*(bt_node **)next, "token", token, sizeof token);
    } while (bt_receive(&message, BT_FOREVER) && ++hops < HOPS);
}

static void boot(void *next)
{
    for (int worker = 1; worker < WORKERS; worker++) {
        bt_spawn("worker", pass_tokens, next);
    }
    pass_tokens(next);
}

static void start_ring(void)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10));
    for (int at = 0; at < NODES; at++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", at);
        nodes[at] = bt_node_start(name, boot, &nodes[at + 1]);
    }
    nodes[NODES] = nodes[0];
}

BT_TEST(ring, .setup = start_ring, .mode = BT_FUZZ, .runs = 1)
{
    bt_advance(BT_SECONDS(1000000));
    BT_CHECK(hops >= HOPS);
}

BT_TEST(ring_with_faults, .setup = start_ring, .mode = BT_FUZZ, .runs = 2)
{
    bt_offer_faults(.crashes = NODES, .partitions = 2, .stall_max = BT_MS(5), .until = BT_MS(100));
    bt_advance(BT_MS(100));
    for (int at = 0; at < NODES; at++) {
        BT_CHECK(bt_node_is_up(nodes[at]));
    }
    /* The faults may have swallowed every token. */
    bt_node_restart(nodes[0]);
    bt_advance(BT_SECONDS(1000000));
    BT_CHECK(hops >= HOPS);
}
