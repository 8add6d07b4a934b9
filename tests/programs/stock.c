/* A shop that answers enquiries from a snapshot of its stock, which may be out of date. */
#include <backtick.h>

static bt_stream *deliveries, *enquiries, *answers;
static bt_batch *waiting;
static bt_snapshot *stock;

static void shelve(void *level, const void *delivery)
{
    *(int64_t *)level += *(const int64_t *)delivery;
}

static void answer(void *unused)
{
    (void)unused;
    const int64_t level = *(const int64_t *)bt_snapshot_value(stock);
    for (size_t at = 0; at < bt_batch_items(waiting).count; at++) {
        bt_push(answers, BT_INTS(level));
    }
}

static void open_shop(void)
{
    deliveries = bt_stream_new("deliveries", &bt_i64, BT_ORDERED);
    enquiries = bt_stream_new("enquiries", &bt_i64, BT_ORDERED);
    answers = bt_stream_new("answers", &bt_i64, BT_ORDERED);
    bt_state *level = bt_fold("level", deliveries, &bt_i64, BT_INTS(0), shelve);
    bt_slice *desk = bt_slice_new("desk", answer, NULL);
    waiting = bt_use_batch(desk, "waiting", enquiries);
    stock = bt_use_snapshot(desk, "stock", level);
}

BT_TEST(sees_every_delivery, .setup = open_shop)
{
    bt_push(deliveries, BT_INTS(5, 10));
    bt_push(enquiries, BT_INTS(1));
    int64_t level = 0;
    BT_CHECK(bt_await(answers, &level));
    BT_CHECK(level == 15, "told of %d in stock", (int)level);
}
