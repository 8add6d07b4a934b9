/* How values print and compare, and what is refused. */
#include "components.h"

#include <stdio.h>
#include <string.h>

struct mixed {
    char tag;
    int64_t wide;
    unsigned short small[2];
    bool flag;
    float ratio;
    char name[8];
    const char *note;
};
BT_STRUCT(mixed, tag, wide, small, flag, ratio, name, note);

static struct mixed mixed_over(int padding, const char *note)
{
    struct mixed value;
    memset(&value, padding, sizeof value);
    value.tag = 1;
    value.wide = -5;
    value.small[0] = 65535;
    value.small[1] = 2;
    value.flag = true;
    value.ratio = 0.1F;
    snprintf(value.name, sizeof value.name, "a b");
    value.note = note;
    return value;
}

static void push_and_expect(const bt_type *type, const void *pushed, const void *expected)
{
    bt_stream *stream = bt_stream_new("stream", type, BT_ORDERED);
    bt_push(stream, (bt_items){.data = pushed, .count = 1, .item_size = type->size});
    bt_expect_only(stream, (bt_items){.data = expected, .count = 1, .item_size = type->size});
}

BT_TEST(padding_and_addresses_do_not_count)
{
    char note[] = "note";
    const struct mixed values[] = {mixed_over(0x11, "note"), mixed_over(0x22, note)};
    push_and_expect(&mixed_type, &values[0], &values[1]);
}

BT_TEST(fields_print_as_yaml)
{
    const struct mixed values[] = {mixed_over(0, "say \"no\"\n"), mixed_over(0, NULL)};
    push_and_expect(&mixed_type, &values[0], &values[1]);
}

BT_TEST(strings_are_copied)
{
    char word[] = "before";
    bt_stream *stream = bt_stream_new("stream", &bt_str, BT_ORDERED);
    bt_push(stream, BT_ITEMS(char *, word));
    word[0] = 'B';
    bt_expect_only(stream, BT_ITEMS(const char *, "before"));
}

static void print_parity(char *text, size_t size, const void *value)
{
    snprintf(text, size, "%600s", *(const int *)value % 2 == 0 ? "even" : "odd");
}
BT_TYPE(parity, int, print_parity);

BT_TEST(values_that_print_alike_are_equal)
{
    push_and_expect(&parity_type, &(int){2}, &(int){4});
}

BT_TEST(a_long_text_is_compared_whole)
{
    push_and_expect(&parity_type, &(int){2}, &(int){3});
}

BT_TEST(the_wrong_size)
{
    bt_push(integers("stream", BT_ORDERED), BT_ITEMS(int, 1));
}

BT_TEST(the_wrong_kind)
{
    bt_push(bt_stream_new("stream", &bt_f64, BT_ORDERED), BT_INTS(1));
}

BT_TEST(a_negative_unsigned)
{
    bt_stream *stream = bt_stream_new("stream", &bt_u64, BT_ORDERED);
    bt_push(stream, BT_INTS(1, -1));
}

BT_TEST(a_floating_point_option)
{
    bt_choose("rate", 1, 2.0);
}

BT_TEST(a_repeated_option)
{
    bt_choose_str(NULL, "a", "b", "a");
}

struct nested {
    struct answer inner;
};
BT_STRUCT(nested, inner);

BT_TEST(a_nested_struct)
{
    bt_stream_new("stream", &nested_type, BT_ORDERED);
}

BT_TEST(an_item_that_never_comes)
{
    bt_stream *stream = integers("stream", BT_UNORDERED);
    bt_push(stream, BT_INTS(2));
    bt_expect(stream, BT_INTS(1, 2));
}

BT_TEST(an_item_too_many)
{
    bt_stream *stream = integers("stream", BT_ORDERED);
    bt_push(stream, BT_INTS(1, 2));
    bt_expect_only(stream, BT_INTS(1));
}

static void sleep_in_slice(void *unused)
{
    (void)unused;
    bt_sleep(1);
}

BT_TEST(a_slice_may_not_block)
{
    bt_push(batcher_new("batch", integers("in", BT_ORDERED), sleep_in_slice, BT_ORDERED)->in,
            BT_INTS(1));
    bt_settle();
}

BT_TEST(a_late_consumer_gets_every_item, .mode = BT_EXHAUSTIVE)
{
    bt_stream *stream = integers("stream", BT_ORDERED);
    bt_push(stream, BT_INTS(1));
    bt_stream *early = bt_assume_ordering("early", stream);
    bt_push(stream, BT_INTS(2));
    bt_stream *late = bt_assume_ordering("late", stream);
    bt_expect(early, BT_INTS(1, 2));
    bt_expect(late, BT_INTS(1, 2));
}

/* Recorded, to see that a watch which cannot be read does no harm. */
BT_TEST(watches)
{
    static int counts[3];
    static const char *dangling = (const char *)8;
    volatile double ratio = 0.5;
    struct mixed value = mixed_over(0, "x");
    bt_watch("counts", &counts);
    bt_watch("decayed", counts);
    bt_watch("ratio", &ratio);
    bt_watch("dangling", &dangling);
    bt_watch_as("value", &value, &mixed_type);
    bt_yield();
    counts[2] = 7;
    ratio = 1e100;
    bt_yield();
}
