/* Points scripted from the test body, rightly and wrongly. */
#include "components.h"

#define SCRIPTED(name) BT_TEST(name, .mode = BT_DETERMINISTIC)

static struct tally *tally;
static struct batcher *sum;
static bt_hook reads, count, batch;

static void start_tally(bt_items increments, bt_items incoming)
{
    reads = bt_hook_on("reads");
    count = bt_hook_on("count");
    tally = tally_new();
    bt_push(tally->increments, increments);
    bt_push(tally->reads, incoming);
}

static void start_batcher(enum bt_ordering ordering, void (*tick)(void *), bt_items items)
{
    sum = batcher_new("batch", integers("in", ordering), tick, ordering);
    batch = bt_hook_on("batch");
    bt_push(sum->in, items);
}

static void start_sum(bt_items items)
{
    start_batcher(BT_ORDERED, emit_sum, items);
}

SCRIPTED(a_read_between_two_increments)
{
    start_tally(BT_INTS(1, 1), BT_INTS(0));
    bt_reveal(count, BT_INTS(1));
    bt_release(reads, 1);
    bt_pause(count);
    bt_expect_only(tally->answers, BT_ITEMS(struct answer, {0, 1}));
}

SCRIPTED(two_groups)
{
    start_tally(BT_INTS(1, 1, 1), BT_INTS(7, 8));
    bt_reveal(count, BT_INTS(1));
    bt_release(reads, 1);
    bt_reveal(count, BT_INTS(3));
    bt_release(reads, 1);
    bt_expect_only(tally->answers, BT_ITEMS(struct answer, {7, 1}, {8, 3}));
}

SCRIPTED(keep_and_reveal_latest)
{
    start_tally(BT_INTS(1, 1, 1), BT_INTS(7, 8, 9));
    bt_reveal(count, BT_INTS(1));
    bt_release(reads, 1);
    bt_keep(count);
    bt_release(reads, 1);
    bt_reveal_latest(count);
    bt_release(reads, 1);
    bt_expect_only(tally->answers, BT_ITEMS(struct answer, {7, 1}, {8, 1}, {9, 3}));
}

SCRIPTED(reveal_next_and_release_empty)
{
    start_tally(BT_INTS(1), BT_INTS(7));
    bt_pause_until_versions(count, 2);
    bt_reveal_next(count);
    bt_release_empty(reads);
    bt_reveal_next(count);
    bt_release_all(reads);
    bt_expect_only(tally->answers, BT_ITEMS(struct answer, {7, 1}));
}

SCRIPTED(a_version_that_never_comes)
{
    start_tally(BT_INTS(1, 1), BT_INTS(0));
    bt_reveal(count, BT_INTS(5));
    bt_release(reads, 1);
    bt_await(tally->answers, NULL);
}

SCRIPTED(a_first_snapshot_cannot_keep)
{
    start_tally(BT_INTS(1), BT_INTS(0));
    bt_keep(count);
    bt_release(reads, 1);
}

SCRIPTED(a_decision_before_its_data)
{
    start_sum(BT_NONE);
    bt_release(batch, 2);
    bt_push(sum->in, BT_INTS(1, 2));
    bt_expect_only(sum->out, BT_INTS(3));
}

SCRIPTED(a_forgotten_hook)
{
    start_sum(BT_INTS(1, 2));
    bt_expect_no_more(sum->out);
}

SCRIPTED(too_large_a_batch)
{
    start_sum(BT_INTS(1, 2));
    bt_release(batch, 3);
}

static void report_sum(const void *item, void *unused)
{
    (void)unused;
    bt_outcome("%d", (int)*(const int64_t *)item);
}

SCRIPTED(the_last_group_runs_after_the_body)
{
    start_sum(BT_INTS(1, 2));
    bt_for_each(sum->out, report_sum, NULL);
    bt_release_values(batch, BT_INTS(1, 2));
}

SCRIPTED(auto_pause)
{
    start_sum(BT_NONE);
    bt_auto_pause(batch);
    bt_push(sum->in, BT_INTS(1, 2, 4));
    bt_release(batch, 2);
    bt_expect_only(sum->out, BT_INTS(3));
}

SCRIPTED(a_decision_ends_a_pause)
{
    start_sum(BT_INTS(1, 2, 4));
    bt_pause(batch);
    bt_release(batch, 2);
    bt_expect_only(sum->out, BT_INTS(3));
}

static void let_input_pile_up(void *unused)
{
    (void)unused;
    bt_push(sum->in, BT_INTS(1, 2));
    bt_settle();
    bt_outcome("settled");
}

SCRIPTED(pause_while_ends_with_its_body)
{
    start_sum(BT_NONE);
    bt_pause_while(batch, let_input_pile_up, NULL);
    bt_settle();
}

SCRIPTED(resume_ends_a_pause)
{
    start_sum(BT_NONE);
    bt_pause(batch);
    let_input_pile_up(NULL);
    bt_resume(batch);
    bt_settle();
}

SCRIPTED(pause_until_count)
{
    start_sum(BT_INTS(1, 2, 4));
    bt_pause_until_count(batch, 3);
    bt_release(batch, 3);
    bt_expect_only(sum->out, BT_INTS(7));
}

static void push_one(void *unused)
{
    (void)unused;
    bt_push(sum->in, BT_INTS(1));
}

static bool is_five(size_t buffered, void *unused)
{
    (void)unused;
    return buffered == 5;
}

SCRIPTED(pause_until_a_predicate_holds)
{
    start_sum(BT_NONE);
    bt_every("feed", BT_MS(1), push_one, NULL);
    bt_pause_until(batch, is_five, NULL);
    bt_release_all(batch);
    bt_expect(sum->out, BT_INTS(5));
    BT_CHECK(bt_now() == BT_MS(5));
}

SCRIPTED(a_wait_that_cannot_end)
{
    start_sum(BT_INTS(1, 2));
    bt_pause_until_count(batch, 3);
}

SCRIPTED(an_unhooked_choice)
{
    sum = sum_new("batch");
    bt_push(sum->in, BT_INTS(1, 2));
    bt_collect(sum->out);
}

SCRIPTED(values_that_do_not_match)
{
    start_sum(BT_INTS(10, 99));
    bt_release_values(batch, BT_INTS(10, 20));
    bt_outcome("went on");
}

SCRIPTED(values_as_a_multiset)
{
    start_batcher(BT_UNORDERED, emit_items, BT_INTS(10, 20, 40, 10));
    bt_release_values(batch, BT_INTS(40, 10, 10));
    bt_pause(batch);
    bt_expect_only(sum->out, BT_INTS(40, 10, 10));
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static bt_batch *start_keyed(void)
{
    bt_stream *in = bt_stream_new("in", &answer_type, BT_KEYED);
    batch = bt_hook_on("batch");
    bt_auto_pause(batch);
    bt_push(in, BT_ITEMS(struct answer, {1, 1}, {1, 2}, {2, 3}));
    return bt_use_batch(bt_slice_new("slice", do_nothing, NULL), "batch", in);
}

SCRIPTED(values_by_key)
{
    const bt_batch *keyed = start_keyed();
    bt_release_values(batch, BT_ITEMS(struct answer, {2, 3}, {1, 1}));
    bt_settle();
    const struct answer *got = bt_batch_items(keyed).data;
    BT_CHECK(bt_batch_items(keyed).count == 2 && got[0].count == 1 && got[1].count == 3);
}

SCRIPTED(values_out_of_their_key_order)
{
    start_keyed();
    bt_release_values(batch, BT_ITEMS(struct answer, {1, 2}));
}

static bt_hook start_two_batches(bt_items items)
{
    static struct batcher both;
    bt_slice *slice = bt_slice_new("slice", emit_sum, &both);
    both.in = integers("in", BT_ORDERED);
    both.out = integers("out", BT_ORDERED);
    both.batch = bt_use_batch(slice, "batch", both.in);
    bt_use_batch(slice, "other", integers("more", BT_ORDERED));
    sum = &both;
    batch = bt_hook_on("batch");
    bt_push(both.in, items);
    return bt_hook_on("other");
}

SCRIPTED(an_empty_hook_needs_no_decision)
{
    start_two_batches(BT_INTS(1, 2));
    bt_release(batch, 2);
    bt_expect_only(sum->out, BT_INTS(3));
}

SCRIPTED(nothing_triggers_the_tick)
{
    const bt_hook other = start_two_batches(BT_NONE);
    bt_release_empty(batch);
    bt_release_empty(other);
}

SCRIPTED(one_slice_feeds_another)
{
    start_sum(BT_INTS(1, 2));
    const struct batcher *second = batcher_new("second", sum->out, emit_sum, BT_ORDERED);
    const bt_hook hook = bt_hook_on("second");
    bt_release(batch, 2);
    bt_release(hook, 1);
    bt_expect_only(second->out, BT_INTS(3));
}

SCRIPTED(a_waiting_decision_shields_nothing)
{
    start_sum(BT_INTS(1));
    bt_push(sum_new("second")->in, BT_INTS(10));
    const bt_hook hook = bt_hook_on("second");
    bt_release(batch, 1);
    bt_release(hook, 1);
}

SCRIPTED(top_level_ordering)
{
    bt_stream *in = integers("in", BT_UNORDERED);
    bt_stream *out = bt_assume_ordering("order", in);
    const bt_hook order = bt_hook_on("order");
    bt_push(in, BT_INTS(1, 2, 3));
    bt_next(order, BT_INTS(2));
    bt_next(order, BT_INTS(1));
    bt_next(order, BT_INTS(3));
    bt_expect_only(out, BT_INTS(2, 1, 3));
}

static bt_hook start_in_tick_ordering(bt_items items)
{
    sum = batcher_new("batch", integers("in", BT_UNORDERED), emit_items, BT_ORDERED);
    bt_use_ordering(sum->batch, "order");
    bt_push(sum->in, items);
    bt_release_values(bt_hook_on("batch"), items);
    return bt_hook_on("order");
}

SCRIPTED(in_tick_ordering)
{
    bt_order(start_in_tick_ordering(BT_INTS(1, 2, 3)), BT_INTS(2, 3, 1));
    bt_expect_only(sum->out, BT_INTS(2, 3, 1));
}

SCRIPTED(in_tick_ordering_of_one)
{
    start_in_tick_ordering(BT_INTS(1));
    bt_expect_only(sum->out, BT_INTS(1));
}

SCRIPTED(in_tick_ordering_left_open)
{
    start_in_tick_ordering(BT_INTS(1, 2));
    bt_collect(sum->out);
}

SCRIPTED(not_a_permutation)
{
    bt_order(start_in_tick_ordering(BT_INTS(1, 2)), BT_INTS(2, 2));
}

SCRIPTED(a_fold_step_by_step)
{
    const struct observer *observer = observer_new(BT_UNORDERED);
    const bt_hook total = bt_hook_on("total");
    const bt_hook seen = bt_hook_on("seen");
    bt_auto_pause(total);
    bt_push(observer->in, BT_INTS(1, 2, 4));
    bt_reveal(seen, BT_INTS(0));
    bt_next(total, BT_INTS(2));
    bt_reveal(seen, BT_INTS(2));
    bt_next(total, BT_INTS(4));
    bt_reveal(seen, BT_INTS(6));
    bt_next(total, BT_INTS(1));
    bt_reveal(seen, BT_INTS(7));
    bt_expect_only(observer->out, BT_INTS(0, 2, 6, 7));
}

BT_TEST(beside_an_explored_slice, .mode = BT_EXHAUSTIVE)
{
    start_sum(BT_INTS(1, 2));
    const struct batcher *other = sum_new("other");
    bt_push(other->in, BT_INTS(10, 20));
    bt_release(batch, 2);
    bt_expect(sum->out, BT_INTS(3));
    const bt_items got = bt_collect(other->out);
    bt_outcome("%zu from %d", got.count, (int)*(const int64_t *)got.data);
}

BT_TEST(fed_by_an_explored_slice, .mode = BT_EXHAUSTIVE)
{
    const struct batcher *first = sum_new("first");
    sum = batcher_new("batch", first->out, emit_sum, BT_ORDERED);
    batch = bt_hook_on("batch");
    bt_push(first->in, BT_INTS(1, 2));
    bt_pause_until_count(batch, 1);
    bt_release_all(batch);
    int64_t got = 0;
    BT_CHECK(bt_await(sum->out, &got));
    bt_pause(batch);
    bt_outcome("%d", (int)got);
}

BT_TEST(exploration_prunes_no_forgotten_hook, .mode = BT_EXHAUSTIVE)
{
    const struct batcher *first = sum_new("first");
    sum = batcher_new("batch", first->out, emit_sum, BT_ORDERED);
    batch = bt_hook_on("batch");
    bt_push(first->in, BT_INTS(1, 2));
    bt_release(batch, 1);
    bt_collect(sum->out);
}

SCRIPTED(no_such_point)
{
    start_sum(BT_NONE);
    bt_release(bt_hook_on("bacth"), 1);
}

SCRIPTED(a_pause_on_no_such_point)
{
    start_sum(BT_NONE);
    bt_pause(bt_hook_on("bacth"));
}

SCRIPTED(two_points_of_one_name)
{
    sum_new("batch");
    bt_assume_ordering("batch", integers("in", BT_UNORDERED));
}

SCRIPTED(the_wrong_verb)
{
    start_sum(BT_INTS(1));
    bt_reveal(batch, BT_INTS(1));
}

static void boot_sum(void *slot)
{
    *(struct batcher **)slot = sum_new("batch");
}

SCRIPTED(one_component_on_two_nodes)
{
    struct batcher *sums[2];
    const bt_hook hooks[] = {bt_hook_on("n1/batch"), bt_hook_on("n2/batch")};
    bt_node_start("n1", boot_sum, &sums[0]);
    bt_settle();
    bt_node_start("n2", boot_sum, &sums[1]);
    bt_release(hooks[1], 2);
    bt_push(sums[1]->in, BT_INTS(3, 4));
    bt_expect(sums[1]->out, BT_INTS(7));
    bt_push(sums[0]->in, BT_INTS(1));
    bt_release(hooks[0], 1);
    bt_expect_only(sums[0]->out, BT_INTS(1));
}

SCRIPTED(a_paused_hook_brings_nothing_new)
{
    start_tally(BT_INTS(1, 1), BT_INTS(7, 8));
    bt_reveal(count, BT_INTS(1));
    bt_release(reads, 1);
    bt_pause(count);
    bt_release(reads, 1);
    bt_expect_only(tally->answers, BT_ITEMS(struct answer, {7, 1}, {8, 1}));
}

SCRIPTED(an_await_is_a_barrier)
{
    start_sum(BT_INTS(1, 2));
    bt_push(sum->out, BT_INTS(100));
    bt_release(batch, 2);
    bt_expect(sum->out, BT_INTS(100));
    BT_CHECK(bt_batch_items(sum->batch).count == 2);
}

static void reply_to_requests(const void *item, void *in)
{
    if (*(const int64_t *)item < 10) {
        bt_push(in, BT_INTS(*(const int64_t *)item + 10));
    }
}

SCRIPTED(a_reply_overtakes_the_next_message)
{
    bt_stream *in = integers("in", BT_UNORDERED);
    bt_stream *out = bt_assume_ordering("order", in);
    bt_for_each(out, reply_to_requests, in);
    const bt_hook order = bt_hook_on("order");
    bt_push(in, BT_INTS(1, 2));
    bt_next(order, BT_INTS(1));
    bt_next(order, BT_INTS(11));
    bt_next(order, BT_INTS(2));
    bt_next(order, BT_INTS(12));
    bt_expect_only(out, BT_INTS(1, 11, 2, 12));
}

static void emit_digits(void *unused)
{
    (void)unused;
    const bt_items items = bt_batch_items(sum->batch);
    int64_t number = 0;
    for (size_t at = 0; at < items.count; at++) {
        number = number * 10 + ((const int64_t *)items.data)[at];
    }
    bt_push(sum->out, BT_INTS(number));
}

SCRIPTED(an_in_tick_fold_that_does_not_commute)
{
    start_batcher(BT_UNORDERED, emit_digits, BT_INTS(1, 2, 3));
    bt_use_ordering(sum->batch, "proof");
    bt_release_values(batch, BT_INTS(1, 2, 3));
    bt_order(bt_hook_on("proof"), BT_INTS(2, 3, 1));
    bt_expect_only(sum->out, BT_INTS(231));
}

BT_TEST(every_placement_of_a_scripted_tick, .mode = BT_FUZZ, .runs = 200)
{
    const struct batcher *first =
        batcher_new("first", integers("in", BT_ORDERED), emit_items, BT_ORDERED);
    sum = batcher_new("batch", first->out, emit_sum, BT_ORDERED);
    batch = bt_hook_on("batch");
    bt_auto_pause(batch);
    bt_push(first->in, BT_INTS(1, 2, 4));
    bt_release_all(batch);
    bt_for_each(sum->out, report_sum, NULL);
}

BT_TEST(a_push_after_a_forced_end)
{
    sum = sum_new("batch");
    bt_push(sum->in, BT_INTS(1));
    bt_collect(sum->out);
    bt_push(sum->in, BT_INTS(2));
}

BT_TEST(a_push_after_settling, .mode = BT_EXHAUSTIVE)
{
    sum = sum_new("batch");
    bt_push(sum->in, BT_INTS(1));
    bt_collect(sum->out);
    bt_settle();
    bt_push(sum->in, BT_INTS(2));
    bt_expect_only(sum->out, BT_INTS(2));
}
