/* Tests whose verdicts, leaves and counts are known beforehand. */
#include <backtick.h>

#include <string.h>

BT_TEST(six_ways)
{
    const int64_t size = bt_choose(NULL, 1, 2, 3);
    const bool is_on = bt_nondet();
    bt_outcome("%d %s", (int)size, is_on ? "on" : "off");
}

BT_TEST(draws)
{
    bt_outcome("%d", (int)bt_random("coin", 2));
}

BT_TEST(rare_draw)
{
    const int64_t size = bt_choose("size", 4, 8);
    const uint64_t ticket = bt_random("ticket", 500);
    BT_CHECK(size == 4 || ticket != 77, "drew 77");
}

BT_TEST(grid)
{
    const int64_t copies = bt_choose("copies", 1, 2, 3);
    const char *status = bt_choose_str("status", "200", "404");
    if (copies == 2 && strcmp(status, "404") == 0) {
        bt_halt("of no interest");
    }
    BT_CHECK(copies != 3, "three copies");
}

BT_TEST(nested)
{
    if (bt_choose("cached", 0, 1) == 1) {
        bt_outcome("%d slots", (int)bt_choose("slots", 1, 2, 4));
    }
}

BT_TEST(always_halts)
{
    bt_halt("not today");
}

BT_TEST(wishful)
{
    BT_SOMETIMES(bt_choose(NULL, 1, 2) == 3, "a three");
}

BT_TEST(two_causes)
{
    const int64_t way = bt_choose(NULL, 0, 1, 2, 3, 4);
    bt_outcome("way %d", (int)way);
    BT_CHECK(way != 1 && way != 3, "odd");
    BT_CHECK(way != 4, "last");
}

BT_TEST(only_plain_fails, .mode = BT_FUZZ, .runs = 5)
{
    bool is_plain = true;
    for (int toss = 0; toss < 200; toss++) {
        is_plain &= bt_nondet();
    }
    BT_CHECK(!is_plain, "all plain");
}

BT_TEST(many_departures, .mode = BT_FUZZ)
{
    int tails = 0;
    for (int toss = 0; toss < 1000; toss++) {
        tails += !bt_nondet();
    }
    BT_CHECK(tails < 10, "many tails");
}

BT_TEST(starts_afresh, .mode = BT_FUZZ, .runs = 100000)
{
    static int visits;
    BT_CHECK(visits++ == 0);
}
