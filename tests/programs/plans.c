/* Axes, assumptions and halts. */
#include <backtick.h>
#include <string.h>

BT_TEST(checkout)
{
    const int64_t retries = bt_choose("retries", 0, 1, 3);
    const char *fault = bt_choose_str("fault", "503", "504", "timeout");
    bt_choose("backoff", 10, 100);
    if (retries == 0 && strcmp(fault, "timeout") == 0) {
        bt_halt("nothing to retry");
    }
}

static bool waits_little(const bt_choices *choices)
{
    return bt_chosen(choices, "retries") * bt_chosen(choices, "backoff") <= 3000;
}

BT_TEST(filtered, .assume = waits_little)
{
    bt_choose("retries", 0, 1, 3, 5, 10);
    bt_choose("backoff", 10, 100, 1000);
}

BT_TEST(assumed_inline)
{
    bt_assume(bt_choose("size", 1, 2, 3) != 2);
}

BT_TEST(unnamed, .mode = BT_EXHAUSTIVE)
{
    const int number = (int)bt_choose(NULL, 10, 20, 30);
    bt_outcome("%d %s", number, bt_nondet() ? "true" : "false");
}

BT_TEST(conditional)
{
    if (bt_choose("a", 0, 1) == 1) {
        bt_choose("b", 0, 1, 2);
    }
}

BT_TEST(after_a_halt)
{
    if (bt_choose("a", 0, 1) == 0) {
        bt_halt("early");
    }
    bt_choose("b", 0, 1, 2);
}

BT_TEST(only_under_some_schedules, .mode = BT_EXHAUSTIVE)
{
    if (!bt_nondet()) {
        bt_outcome("%d", (int)bt_choose("late", 1, 2));
    }
}

BT_TEST(asked_twice)
{
    const int64_t first = bt_choose("a", 4, 5);
    BT_CHECK(bt_choose("a", 4, 5) == first);
}

BT_TEST(asked_twice_differently)
{
    bt_choose("a", 4, 5);
    bt_choose("a", 4, 6);
}

static bool reads_unknown_axis(const bt_choices *choices)
{
    return bt_chosen(choices, "missing") > 0;
}

BT_TEST(predicate_reads_an_unknown_axis, .assume = reads_unknown_axis)
{
    bt_choose("a", 1, 2);
}

static bool sleeps(const bt_choices *choices)
{
    (void)choices;
    bt_sleep(BT_MS(1));
    return true;
}

BT_TEST(predicate_calls_the_simulation, .assume = sleeps)
{
}

static bool halts_predicate(const bt_choices *choices)
{
    (void)choices;
    bt_halt("no");
}

BT_TEST(halt_in_a_predicate, .assume = halts_predicate)
{
}

static void halts_setup(void)
{
    bt_halt("no");
}

BT_TEST(halt_in_setup, .setup = halts_setup)
{
}

static bool halts_property(void *unused)
{
    (void)unused;
    bt_halt("no");
}

BT_TEST(halt_in_a_property)
{
    bt_always("halts", halts_property, NULL);
}

static bool never(void *unused)
{
    (void)unused;
    return false;
}

BT_TEST(halt_after_a_violation)
{
    bt_always("sound", never, NULL);
    bt_halt("too late");
}

BT_TEST(every_leaf_halts)
{
    bt_choose("a", 1, 2);
    bt_halt("none is wanted");
}

static bool is_not_zero(const bt_choices *choices)
{
    return bt_chosen(choices, "parts") != 0;
}

BT_TEST(fails_only_where_filtered, .assume = is_not_zero)
{
    BT_CHECK(bt_choose("parts", 0, 1) != 0);
}

BT_TEST(last_leaf_fails)
{
    BT_CHECK(bt_choose("a", 1, 2, 3) != 3, "the third");
}
