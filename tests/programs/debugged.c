/* Runs for the debugger's tests to edit: one for each kind of editor, and some that end badly. */
#include <backtick.h>

#include <signal.h>

static bt_batch *batch;

static void report_batch(void *unused)
{
    (void)unused;
    const bt_items items = bt_batch_items(batch);
    const int64_t *values = items.data;
    int64_t digits = 0;
    for (size_t at = 0; at < items.count; at++) {
        digits = digits * 10 + values[at];
    }
    bt_log("saw %d", (int)digits);
}

static bt_stream *make_slice(enum bt_ordering ordering)
{
    bt_stream *stream = bt_stream_new("numbers", &bt_i64, ordering);
    batch = bt_use_batch(bt_slice_new("reader", report_batch, NULL), "taken", stream);
    return stream;
}

BT_TEST(subset, .mode = BT_PLAIN)
{
    bt_push(make_slice(BT_UNORDERED), BT_INTS(1, 2, 3));
    bt_settle();
}

BT_TEST(permutation, .mode = BT_PLAIN)
{
    bt_stream *stream = make_slice(BT_UNORDERED);
    bt_use_ordering(batch, "shuffled");
    bt_push(stream, BT_INTS(1, 2, 3));
    bt_settle();
}

BT_TEST(long_prefix, .mode = BT_PLAIN)
{
    bt_stream *stream = make_slice(BT_ORDERED);
    for (int count = 0; count < 100; count++) {
        bt_push(stream, BT_INTS(0));
    }
    bt_settle();
}

BT_TEST(number, .mode = BT_PLAIN)
{
    const uint64_t drawn = bt_random("ticket", 1000000);
    BT_CHECK(drawn != 4242, "drew the unlucky ticket");
}

BT_TEST(crash_or_spin, .mode = BT_PLAIN)
{
    const int64_t way = bt_choose(NULL, 0, 1, 2);
    if (way == 1) {
        raise(SIGSEGV);
    }
    for (volatile bool spins = way == 2; spins;) {
    }
}

BT_TEST(two_departures)
{
    const int64_t first = bt_choose(NULL, 0, 1);
    bt_yield();
    const bool second = bt_fault("always_offered");
    const bool third = first == 1 && bt_fault("offered_after_first");
    BT_CHECK(!(second && third), "all three");
}
