/* A shop tells customers how much is in stock. Deliveries are added up in one place and questions
 * are answered in another, from a snapshot of the total. Nothing makes that snapshot the latest, so
 * a customer can be told of less than the shop has already signed for.
 *
 *     backtick run stale_read.c                finds the stale answer
 *     backtick run stale_read.c -- -DFIXED     passes: a question waits for a snapshot new enough
 */
#include <backtick.h>

struct stock {
    int64_t deliveries;
    int64_t crates;
};
BT_STRUCT(stock, deliveries, crates);

static struct {
    bt_stream *deliveries, *questions, *answers;
    bt_batch *asked;
    bt_snapshot *stock;
    int64_t waiting;     /* questions not yet answered */
    int64_t signed_for;  /* deliveries that those questions know of */
    int64_t crates_seen; /* in the last snapshot */
} shop;

static void unload(void *total, const void *crates)
{
    struct stock *stock = total;
    stock->deliveries++;
    stock->crates += *(const int64_t *)crates;
}

static void answer_questions(void *unused)
{
    (void)unused;
    const bt_items asked = bt_batch_items(shop.asked);
    const int64_t *receipts = asked.data;
    for (size_t at = 0; at < asked.count; at++) {
        shop.waiting++;
        shop.signed_for = receipts[at];
    }
    const struct stock *stock = bt_snapshot_value(shop.stock);
    shop.crates_seen = stock->crates;
#ifdef FIXED
    if (stock->deliveries < shop.signed_for) {
        return;
    }
#endif
    for (; shop.waiting > 0; shop.waiting--) {
        bt_log("answering from %d of %d deliveries", (int)stock->deliveries, (int)shop.signed_for);
        bt_push(shop.answers, BT_INTS(stock->crates));
    }
}

static void open_shop(void)
{
    shop.deliveries = bt_stream_new("deliveries", &bt_i64, BT_ORDERED);
    shop.questions = bt_stream_new("questions", &bt_i64, BT_ORDERED);
    shop.answers = bt_stream_new("answers", &bt_i64, BT_ORDERED);
    bt_state *ledger =
        bt_fold("ledger", shop.deliveries, &stock_type, BT_ITEMS(struct stock, {0, 0}), unload);
    bt_slice *desk = bt_slice_new("desk", answer_questions, NULL);
    shop.asked = bt_use_batch(desk, "asked", shop.questions);
    shop.stock = bt_use_snapshot(desk, "stock", ledger);
    bt_watch("crates_seen", &shop.crates_seen);
}

BT_TEST(stale_read, .setup = open_shop)
{
    static int64_t crates_delivered;
    bt_watch("crates_delivered", &crates_delivered);

    const int64_t loads[] = {5, 3};
    for (size_t at = 0; at < 2; at++) {
        bt_sleep(BT_MS(10));
        bt_push(shop.deliveries, BT_INTS(loads[at]));
        crates_delivered += loads[at];
        bt_log("signed for %d crates", (int)loads[at]);
    }

    bt_push(shop.questions, BT_INTS(2)); /* the customer holds the receipt of delivery 2 */
    int64_t crates = 0;
    BT_CHECK(bt_await(shop.answers, &crates), "the customer got no answer");
    BT_CHECK(crates == crates_delivered, "told of %d crates after %d were delivered", (int)crates,
             (int)crates_delivered);
}
