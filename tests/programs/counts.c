/* Programs whose exhaustive searches have a known number of runs. */
#include "components.h"

#include <stdio.h>
#include <string.h>

static void drain(struct batcher *batcher, bt_items items)
{
    bt_push(batcher->in, items);
    BT_CHECK(bt_collect(batcher->out).count == items.count);
}

static struct batcher *relay_new(enum bt_ordering ordering)
{
    return batcher_new("batch", integers("in", ordering), emit_items, ordering);
}

BT_TEST(ordered_batch, .mode = BT_EXHAUSTIVE)
{
    drain(relay_new(BT_ORDERED), BT_INTS(1, 2, 3));
}

BT_TEST(unordered_batch, .mode = BT_EXHAUSTIVE)
{
    drain(relay_new(BT_UNORDERED), BT_INTS(1, 2, 3, 4));
}

BT_TEST(equal_items_are_different_options, .mode = BT_EXHAUSTIVE)
{
    drain(relay_new(BT_UNORDERED), BT_INTS(5, 5, 5, 5));
}

BT_TEST(unordered_batch_with_ordering, .mode = BT_EXHAUSTIVE)
{
    struct batcher *relay = relay_new(BT_UNORDERED);
    bt_use_ordering(relay->batch, "order");
    drain(relay, BT_INTS(1, 2, 3, 4));
}

static void do_nothing(void *unused)
{
    (void)unused;
}

BT_TEST(keyed_batch, .mode = BT_EXHAUSTIVE)
{
    bt_stream *in = bt_stream_new("in", &answer_type, BT_KEYED);
    bt_use_batch(bt_slice_new("slice", do_nothing, NULL), "batch", in);
    bt_push(in, BT_ITEMS(struct answer, {1, 1}, {1, 2}, {2, 3}));
    bt_settle();
}

static void report_digits(bt_stream *stream)
{
    const bt_items items = bt_collect(stream);
    char digits[16] = "";
    for (size_t at = 0; at < items.count; at++) {
        digits[at] = (char)('0' + ((const int64_t *)items.data)[at]);
    }
    bt_outcome("%s", digits);
}

BT_TEST(ordering, .mode = BT_EXHAUSTIVE)
{
    bt_stream *in = integers("in", BT_UNORDERED);
    bt_stream *out = bt_assume_ordering("order", in);
    bt_push(in, BT_INTS(1, 2, 3));
    report_digits(out);
}

BT_TEST(keyed_ordering, .mode = BT_EXHAUSTIVE)
{
    bt_stream *in = bt_stream_new("in", &answer_type, BT_KEYED);
    bt_stream *out = bt_assume_ordering("order", in);
    bt_push(in, BT_ITEMS(struct answer, {1, 1}, {1, 2}, {2, 3}));
    const struct answer *got = bt_collect(out).data;
    bt_outcome("%d%d%d", (int)got[0].count, (int)got[1].count, (int)got[2].count);
}

static void feed_back_evens(const void *item, void *in)
{
    if (*(const int64_t *)item % 2 == 0) {
        bt_push(in, BT_INTS(*(const int64_t *)item + 1));
    }
}

BT_TEST(ordering_with_feedback, .mode = BT_EXHAUSTIVE)
{
    bt_stream *in = integers("in", BT_UNORDERED);
    bt_stream *out = bt_assume_ordering("order", in);
    bt_for_each(out, feed_back_evens, in);
    bt_push(in, BT_INTS(0, 2));
    report_digits(out);
}

BT_TEST(snapshots, .mode = BT_EXHAUSTIVE)
{
    struct observer *observer = observer_new(BT_ORDERED);
    bt_push(observer->in, BT_INTS(1, 2, 3, 4));
    const bt_items seen = bt_collect(observer->out);
    BT_CHECK(((const int64_t *)seen.data)[seen.count - 1] == 10);
}

BT_TEST(snapshot_with_no_input, .mode = BT_EXHAUSTIVE)
{
    bt_expect_only(observer_new(BT_ORDERED)->out, BT_INTS(0));
}

BT_TEST(batch_and_snapshot, .mode = BT_EXHAUSTIVE)
{
    struct observer *observer = observer_new(BT_ORDERED);
    bt_use_batch(observer->slice, "batch", observer->in);
    bt_push(observer->in, BT_INTS(1, 2));
    bt_collect(observer->out);
}

BT_TEST(scripted_batch, .mode = BT_EXHAUSTIVE)
{
    struct batcher *sum = sum_new("batch");
    bt_push(sum->in, BT_INTS(1, 2));
    bt_release(bt_hook_on("batch"), 2);
    bt_expect_only(sum->out, BT_INTS(3));
}

BT_TEST(every_subset_is_a_version, .mode = BT_EXHAUSTIVE)
{
    struct observer *observer = observer_new(BT_UNORDERED);
    bt_push(observer->in, BT_INTS(1, 2, 4));
    for (int64_t seen = 0; bt_await(observer->out, &seen);) {
        bt_outcome("%d", (int)seen);
    }
}

struct word {
    char letters[8];
};
BT_STRUCT(word, letters);

static void concatenate(void *word, const void *item)
{
    char *letters = ((struct word *)word)->letters;
    snprintf(letters + strlen(letters), 2, "%s", *(const char *const *)item);
}

BT_TEST(a_fold_that_does_not_commute, .mode = BT_EXHAUSTIVE)
{
    bt_stream *in = bt_stream_new("in", &bt_str, BT_UNORDERED);
    bt_state *word = bt_fold("word", in, &word_type, BT_ITEMS(struct word, {""}), concatenate);
    bt_snapshot *seen = bt_use_snapshot(bt_slice_new("slice", do_nothing, NULL), "seen", word);
    bt_push(in, BT_ITEMS(const char *, "a", "b"));
    bt_settle();
    bt_outcome("%s", ((const struct word *)bt_snapshot_value(seen))->letters);
}

static void take_three_steps(void *unused)
{
    (void)unused;
    bt_yield();
    bt_yield();
}

BT_TEST(three_tasks_of_three_steps, .mode = BT_EXHAUSTIVE)
{
    for (int task = 0; task < 3; task++) {
        bt_spawn("stepper", take_three_steps, NULL);
    }
    bt_settle();
}

BT_TEST(unnamed_choices, .mode = BT_EXHAUSTIVE)
{
    const int64_t number = bt_choose(NULL, 10, 20, 30);
    bt_outcome("%d %d", (int)number, bt_nondet());
}
