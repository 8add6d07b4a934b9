/* Components with input and no hooks, for scripts to step. Each test's outcome is what came out. */
#include "components.h"

#include <stdio.h>
#include <string.h>

#define STEPPED(name) BT_TEST(name, .mode = BT_DETERMINISTIC)

/* The axis's digits are the items, so that one test serves many scripts. */
static void push_axis(bt_stream *stream, const char *axis)
{
    const char *digits = bt_choose_str(axis, "", "0", "1", "11", "111", "12", "123", "124", "19",
                                       "1241", "78", "789");
    for (; *digits != '\0'; digits++) {
        bt_push(stream, BT_INTS(*digits - '0'));
    }
}

static void report(bt_stream *stream)
{
    char text[200] = "";
    const bt_items got = bt_collect(stream);
    for (size_t at = 0; at < got.count * got.item_size / sizeof(int64_t); at++) {
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%d", at == 0 ? "" : " ",
                 (int)((const int64_t *)got.data)[at]);
    }
    bt_outcome("%s", text);
}

static struct batcher *fed(struct batcher *batcher)
{
    push_axis(batcher->in, "in");
    return batcher;
}

STEPPED(tally)
{
    const struct tally *tally = tally_new();
    push_axis(tally->increments, "in");
    push_axis(tally->reads, "reads");
    report(tally->answers);
}

STEPPED(sum)
{
    report(fed(sum_new("batch"))->out);
}

static void report_item(const void *item, void *unused)
{
    (void)unused;
    bt_outcome("%d", (int)*(const int64_t *)item);
}

STEPPED(sum_left_running)
{
    bt_for_each(fed(sum_new("batch"))->out, report_item, NULL);
}

STEPPED(sum_in_rounds)
{
    const struct batcher *sum = sum_new("batch");
    bt_expect_no_more(sum->out);
    bt_push(sum->in, BT_INTS(1, 2));
    bt_expect(sum->out, BT_INTS(3));
    bt_push(sum->in, BT_INTS(4));
    bt_expect_only(sum->out, BT_INTS(4));
}

static void beat(void *unused)
{
    (void)unused;
}

STEPPED(sum_with_a_heartbeat)
{
    bt_every("heartbeat", BT_MS(1), beat, NULL);
    bt_expect(fed(sum_new("batch"))->out, BT_INTS(3));
}

static bool has_summed;

static void note_sum(const void *item, void *unused)
{
    (void)item;
    (void)unused;
    has_summed = true;
}

static bool is_summed(void *unused)
{
    (void)unused;
    return has_summed;
}

STEPPED(sum_eventually)
{
    bt_for_each(fed(sum_new("batch"))->out, note_sum, NULL);
    bt_eventually("summed", is_summed, NULL, BT_MS(1));
    bt_sleep(BT_MS(2));
}

STEPPED(sum_then_deadlock)
{
    bt_message message;
    fed(sum_new("batch"));
    bt_receive(&message, BT_FOREVER);
}

STEPPED(bag)
{
    report(fed(batcher_new("batch", integers("in", BT_UNORDERED), emit_items, BT_ORDERED))->out);
}

STEPPED(shuffled)
{
    const struct batcher *bag =
        fed(batcher_new("batch", integers("in", BT_UNORDERED), emit_items, BT_ORDERED));
    bt_use_ordering(bag->batch, "order");
    report(bag->out);
}

STEPPED(two_batches)
{
    static struct batcher both;
    bt_slice *slice = bt_slice_new("slice", emit_sum, &both);
    both.in = integers("in", BT_ORDERED);
    both.out = integers("out", BT_ORDERED);
    both.batch = bt_use_batch(slice, "batch", both.in);
    bt_use_batch(slice, "other", integers("more", BT_ORDERED));
    report(fed(&both)->out);
}

STEPPED(chain)
{
    report(batcher_new("second", fed(sum_new("batch"))->out, emit_sum, BT_ORDERED)->out);
}

STEPPED(pair)
{
    const struct batcher *first = fed(sum_new("batch"));
    const struct batcher *second = sum_new("second");
    bt_push(second->in, BT_INTS(10, 20));
    report(first->out);
    report(second->out);
}

STEPPED(half_hooked)
{
    const struct batcher *first = fed(sum_new("batch"));
    const struct batcher *second = batcher_new("second", first->out, emit_sum, BT_ORDERED);
    bt_release(bt_hook_on("second"), 1);
    report(second->out);
}

STEPPED(ordering)
{
    bt_stream *in = integers("in", BT_UNORDERED);
    bt_stream *out = bt_assume_ordering("order", in);
    push_axis(in, "in");
    report(out);
}

STEPPED(fold)
{
    const struct observer *observer = observer_new(BT_UNORDERED);
    push_axis(observer->in, "in");
    report(observer->out);
}

static void boot_sum(void *unused)
{
    (void)unused;
    bt_for_each(fed(sum_new("batch"))->out, report_item, NULL);
}

STEPPED(on_a_node)
{
    bt_node_start("n1", boot_sum, NULL);
}

struct parcel {
    int8_t small;
    uint64_t large;
    float weight;
    bool is_fragile;
    const char *note;
    char code[4];
    int sides[2];
};
BT_STRUCT(parcel, small, large, weight, is_fragile, note, code, sides);

STEPPED(parcels)
{
    bt_stream *in = bt_stream_new("in", &parcel_type, BT_UNORDERED);
    bt_stream *out = bt_assume_ordering("order", in);
    bt_push(in, BT_ITEMS(struct parcel, {0, 0, 0, false, NULL, "", {0, 0}},
                         {-128, UINT64_MAX, 0.1F, true, "a: \"b\", #c\n", "007", {1, 2}},
                         {0, 0, 0, false, "null", "", {0, 0}}));
    struct parcel first = {0};
    BT_CHECK(bt_await(out, &first));
    BT_CHECK(first.small == 0, "a fragile parcel came first");
    bt_outcome("%s", first.note == NULL ? "no note" : first.note);
}

static void print_span(char *text, size_t size, const void *value)
{
    const int *ends = value;
    snprintf(text, size, ends[0] == ends[1] ? "<%d>" : "[%d, %d]", ends[0], ends[1]);
}
struct span {
    int ends[2];
};
BT_TYPE(span, struct span, print_span);

STEPPED(spans)
{
    bt_stream *in = bt_stream_new("in", &span_type, BT_UNORDERED);
    bt_stream *out = bt_assume_ordering("order", in);
    bt_push(in, BT_ITEMS(struct span, {{1, 2}}, {{3, 3}}));
    struct span first = {0};
    BT_CHECK(bt_await(out, &first));
    bt_outcome("%d", first.ends[0]);
}

STEPPED(long_line)
{
    const struct batcher *sum = sum_new("batch");
    const int64_t count = bt_choose("count", 1000, 100000);
    for (int64_t item = 0; item < count; item++) {
        bt_push(sum->in, BT_INTS(item));
    }
    bt_outcome("%zu", bt_collect(sum->out).count);
}
