/* Runs to turn into scripts. */
#include <backtick.h>

static int balance;

static void deposit(void *unused)
{
    (void)unused;
#ifdef FIXED
    bt_yield();
    balance += 10;
#else
    const int seen = balance;
    bt_yield();
    balance = seen + 10;
#endif
}

BT_TEST(two_deposits)
{
    bt_watch("balance", &balance);
    bt_task *first = bt_spawn("first", deposit, NULL);
    bt_task *second = bt_spawn("second", deposit, NULL);
    bt_join(first);
    bt_join(second);
    BT_CHECK(balance == 20, "the balance is %d", balance);
}

BT_TEST(awkward_words)
{
    const char *axis = bt_choose_str("the: axis #1", "plain", "a: \"b\" #c\n\xff");
    const char *word = bt_choose_str(NULL, "plain", "[x]: 'y' #z\n\xfe");
    BT_CHECK(axis[0] == 'p' || word[0] == 'p', "both\nare awkward");
}

BT_TEST(long_run, .mode = BT_PLAIN)
{
    for (int step = 0; step < 50; step++) {
        bt_nondet();
    }
}

static bt_stream *inputs[2];
static bt_batch *batches[2];
static bt_snapshot *sum;

static void add(void *total, const void *item)
{
    *(int64_t *)total = *(int64_t *)total * 2 + *(const int64_t *)item;
}

static void produce(void *unused)
{
    (void)unused;
    for (uint64_t left = 1 + bt_random("steps", 5); left > 0; left--) {
        const int64_t item = (int64_t)bt_random("item", 2);
        bt_push(inputs[bt_choose(NULL, 0, 1)], BT_INTS(item, 0));
        if (bt_nondet()) {
            bt_yield();
        } else {
            bt_sleep(BT_MS(1));
        }
    }
}

static void consume(void *unused)
{
    (void)unused;
    bt_log("%zu and %zu items at %d", bt_batch_items(batches[0]).count,
           bt_batch_items(batches[1]).count, (int)*(const int64_t *)bt_snapshot_value(sum));
}

/* The seed gives it a shape, with every kind of point and many equal values. It fails at its end,
 * so that a script's exact run is the one that is saved. */
BT_TEST(tangle)
{
    inputs[0] = bt_stream_new("ordered", &bt_i64, BT_ORDERED);
    inputs[1] = bt_stream_new("unordered", &bt_i64, BT_UNORDERED);
    bt_slice *slice = bt_slice_new("consume", consume, NULL);
    batches[0] = bt_use_batch(slice, "prefix", inputs[0]);
    batches[1] = bt_use_batch(slice, "subset", inputs[1]);
    bt_use_ordering(batches[1], "shuffle");
    sum = bt_use_snapshot(slice, "sum", bt_fold("fold", inputs[1], &bt_i64, BT_INTS(0), add));
    for (uint64_t left = 2 + bt_random("tasks", 3); left > 0; left--) {
        bt_spawn("produce", produce, NULL);
    }
    bt_advance(BT_SECONDS(1));
    BT_CHECK(false, "the end");
}
