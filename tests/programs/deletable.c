/* Failures that shrink only if something is deleted, or if what follows it is renumbered. */
#include <backtick.h>

BT_TEST(list, .mode = BT_FUZZ)
{
    const int count = 20 + (int)bt_random("count", 60);
    int sevens = 0;
    for (int at = 0; at < count; at++) {
        sevens += bt_random("item", 30) == 7;
    }
    BT_CHECK(sevens < 4, "%d sevens in %d items", sevens, count);
}

/* A key that is put and then removed twice is freed twice. */
BT_TEST(operations, .mode = BT_FUZZ)
{
    int removals[8] = {0};
    bool was_put[8] = {false};
    for (int done = 1; done <= 200; done++) {
        const bool puts = bt_random("verb", 3) == 2;
        const int key = 7 - (int)bt_random("key", 8);
        bt_sleep(BT_MS(1));
        removals[key] = puts ? 0 : removals[key] + was_put[key];
        was_put[key] |= puts;
        BT_CHECK(removals[key] < 2 || key != 3, "freed twice in %d operations", done);
    }
}

/* A failed write is harmless unless another fails in the next round but one. */
BT_TEST(idle, .mode = BT_FUZZ)
{
    bool failed[3] = {false};
    for (int round = 1; round <= 300; round++) {
        bt_sleep(BT_MS(1));
        failed[round % 3] = bt_fault(round % 2 == 0 ? "even" : "odd");
        BT_CHECK(!failed[round % 3] || !failed[(round + 1) % 3], "lost in round %d", round);
    }
}

/* A cold cache only adds a write. */
BT_TEST(hanger, .mode = BT_FUZZ)
{
    if (bt_fault("cache")) {
        (void)bt_fault("write");
    }
    BT_CHECK(!bt_fault("write"), "the last write failed");
}

/* A retry only adds a draw. */
BT_TEST(mover, .mode = BT_FUZZ)
{
    if (bt_fault("retry")) {
        (void)bt_random("wait", 1000);
    }
    BT_CHECK(bt_random("wait", 1000) != 777, "an unlucky wait");
}

/* The write fails with or without the cache, but only a cold cache spares it the long wait. */
BT_TEST(shortcut, .mode = BT_FUZZ)
{
    for (int waits = bt_fault("cache") ? 0 : 1000; waits > 0; waits--) {
        bt_sleep(BT_MS(1));
    }
    BT_CHECK(!bt_fault("write"), "the write failed");
}
