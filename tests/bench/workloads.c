/* backtick's side of the benchmark. Each peer's driver does the same work. */
#include <backtick.h>

static void yield_often(void *count)
{
    for (intptr_t left = (intptr_t)count; left > 0; left--) {
        bt_yield();
    }
}

static void run_yielders(int task_count, intptr_t yields)
{
    bt_task *tasks[100];
    for (int at = 0; at < task_count; at++) {
        tasks[at] = bt_spawn("yielder", yield_often, (void *)yields);
    }
    for (int at = 0; at < task_count; at++) {
        bt_join(tasks[at]);
    }
}

BT_TEST(few_tasks, .mode = BT_FUZZ)
{
    run_yielders(5, 2000);
}

BT_TEST(many_tasks, .mode = BT_FUZZ)
{
    run_yielders(100, 100);
}

static int counter;

static void increment(void *unused)
{
    (void)unused;
    const int seen = counter;
    bt_yield();
    counter = seen + 1;
}

BT_TEST(lost_update, .mode = BT_FUZZ)
{
    bt_task *first = bt_spawn("first", increment, NULL);
    bt_task *second = bt_spawn("second", increment, NULL);
    bt_join(first);
    bt_join(second);
    BT_CHECK(counter >= 1);
}

BT_TEST(all_schedules, .mode = BT_EXHAUSTIVE)
{
    run_yielders(3, 2);
}

struct relay {
    bt_batch *batch;
    bt_stream *out;
};

static void pass_on(void *argument)
{
    const struct relay *relay = argument;
    bt_push(relay->out, bt_batch_items(relay->batch));
}

static void run_batch(enum bt_ordering ordering, int64_t count)
{
    bt_stream *in = bt_stream_new("in", &bt_i64, ordering);
    struct relay relay = {.out = bt_stream_new("out", &bt_i64, ordering)};
    relay.batch = bt_use_batch(bt_slice_new("relay", pass_on, &relay), "batch", in);
    for (int64_t item = 0; item < count; item++) {
        bt_push(in, BT_INTS(item));
    }
    BT_CHECK(bt_collect(relay.out).count == (size_t)count);
}

BT_TEST(ordered_batch, .mode = BT_EXHAUSTIVE)
{
    run_batch(BT_ORDERED, 16);
}

BT_TEST(unordered_batch, .mode = BT_EXHAUSTIVE)
{
    run_batch(BT_UNORDERED, 7);
}

BT_TEST(recording, .mode = BT_FUZZ)
{
    run_yielders(5, 1000000);
}
