/* The seed builds a program of tasks, timers, nodes and slices, with few distinct names and values,
 * so that many are equal. It fails at its end, so that a script's exact run is the one saved. */
#include "components.h"

enum {
    NODES_MAX = 3,
    STREAMS_MAX = 4,
};

static bt_node *nodes[NODES_MAX];
static bt_stream *streams[STREAMS_MAX];
static uint64_t node_count, stream_count, shape;
static int fuel;

/* The structure is a function of the seed, and no decision. */
static uint64_t below(uint64_t bound)
{
    shape = shape * 6364136223846793005U + 1442695040888963407U;
    return (shape >> 33) % bound;
}

static const char *some_label(void)
{
    static const char *const labels[] = {"a", "b", "p0", "x #1: y"};
    return labels[below(4)];
}

static void act(void *unused)
{
    bt_message message;
    for (uint64_t left = 1 + below(6); left > 0 && fuel-- > 0; left--) {
        const char *label = some_label();
        const int64_t item = (int64_t)below(2);
        switch (below(10)) {
        case 0:
            bt_spawn(label, act, unused);
            break;
        case 1:
            bt_after(label, BT_MS(item), act, unused);
            break;
        case 2:
            bt_sleep(BT_MS(item));
            break;
        case 3:
        case 4:
            bt_send(nodes[below(node_count)], label, NULL, 0);
            break;
        case 5:
            shape += bt_receive(&message, BT_MS(2));
            break;
        case 6:
            shape += bt_random(label, 3);
            shape += bt_fault(label);
            break;
        case 7:
            shape += (uint64_t)bt_choose(NULL, 0, 1, 2);
            bt_yield();
            break;
        default:
            bt_push(streams[below(stream_count)],
                    BT_ITEMS(struct answer, {item, 0}, {0, 0}, {1, item}));
        }
    }
}

static void consume(void *batch)
{
    shape += bt_batch_items(*(bt_batch **)batch).count;
}

static void count_item(void *total, const void *item)
{
    *(int64_t *)total += ((const struct answer *)item)->read;
}

static void add_slice(uint64_t number)
{
    static bt_batch *batches[STREAMS_MAX];
    const char digit = (char)('0' + number);
    streams[number] = bt_stream_new("in", &answer_type, (enum bt_ordering)below(3));
    bt_slice *slice = bt_slice_new("slice", consume, &batches[number]);
    batches[number] = bt_use_batch(slice, (char[]){'p', digit, 0}, streams[number]);
    if (below(2) == 0) {
        bt_use_ordering(batches[number], (char[]){'o', digit, 0});
    }
    if (below(2) == 0) {
        bt_state *total = bt_fold((char[]){'f', digit, 0}, streams[below(number + 1)], &bt_i64,
                                  BT_INTS(0), count_item);
        bt_use_snapshot(slice, (char[]){'s', digit, 0}, total);
    }
}

BT_TEST(generated)
{
    shape = bt_derive_seed("shape");
    fuel = 80;
    stream_count = 1 + below(STREAMS_MAX);
    for (uint64_t number = 0; number < stream_count; number++) {
        add_slice(number);
    }
    bt_link_settings settings = {.drop = 0.2, .duplicate = 0.2, .reorder = below(2)};
    settings.latency_max = BT_MS(below(2));
    bt_network_at(BT_HERE, settings);
    node_count = 1 + below(NODES_MAX);
    for (uint64_t number = 0; number < node_count; number++) {
        nodes[number] = bt_node_start((char[]){'n', (char)('1' + number), 0}, act, NULL);
    }
    if (below(3) > 0) {
        bt_offer_faults(.crashes = 2, .partitions = 1, .stall_max = BT_MS(below(3)));
    }
    for (uint64_t left = 2 + below(4); left > 0; left--) {
        bt_spawn("worker", act, NULL);
    }
    bt_advance(BT_SECONDS(1));
    BT_CHECK(false, "the end");
}
