/* bt_always, bt_eventually and BT_SOMETIMES at their edges. */
#include <backtick.h>

static bool flag;

static bool is_set(void *unused)
{
    (void)unused;
    return flag;
}

static bool is_clear(void *unused)
{
    return !is_set(unused);
}

static void set(void *unused)
{
    (void)unused;
    flag = true;
}

static void blink(void *unused)
{
    set(unused);
    bt_yield();
    flag = false;
}

static void beat(void *unused)
{
    (void)unused;
}

BT_TEST(always_sees_a_single_tick)
{
    bt_always("clear", is_clear, NULL);
    bt_join(bt_spawn("blinker", blink, NULL));
}

BT_TEST(always_sees_the_last_tick)
{
    bt_always("clear", is_clear, NULL);
    flag = true;
}

BT_TEST(always_ignores_the_middle_of_a_tick)
{
    bt_always("clear", is_clear, NULL);
    flag = true;
    flag = false;
}

BT_TEST(final_eventually_never_holds)
{
    bt_eventually("set", is_set, NULL, BT_MS(10));
}

BT_TEST(holds_at_the_deadline)
{
    bt_eventually("set", is_set, NULL, BT_MS(10));
    bt_after("setter", BT_MS(10), set, NULL);
}

BT_TEST(holds_at_the_deadline_while_the_body_sleeps)
{
    bt_eventually("set", is_set, NULL, BT_MS(10));
    bt_after("setter", BT_MS(10), set, NULL);
    bt_sleep(BT_MS(50));
}

BT_TEST(holds_just_too_late)
{
    bt_eventually("set", is_set, NULL, BT_MS(10));
    bt_after("setter", BT_MS(10) + 1, set, NULL);
}

BT_TEST(holds_just_too_late_while_the_body_sleeps)
{
    bt_eventually("set", is_set, NULL, BT_MS(10));
    bt_after("setter", BT_MS(10) + 1, set, NULL);
    bt_sleep(BT_MS(50));
}

BT_TEST(holds_for_a_single_tick)
{
    bt_eventually("set", is_set, NULL, 0);
    bt_spawn("blinker", blink, NULL);
}

BT_TEST(the_later_one_is_due_first)
{
    bt_eventually("slow", is_set, NULL, BT_MS(50));
    bt_eventually("quick", is_set, NULL, BT_MS(10));
    bt_after("setter", BT_MS(20), set, NULL);
}

BT_TEST(a_heartbeat_does_not_put_off_the_deadline)
{
    bt_every("heart", BT_MS(3), beat, NULL);
    bt_eventually("set", is_set, NULL, BT_MS(10));
}

BT_TEST(a_heartbeat_does_not_keep_the_run_going)
{
    bt_every("heart", BT_MS(3), beat, NULL);
    bt_after("setter", BT_MS(10), set, NULL);
    bt_eventually("set", is_set, NULL, BT_FOREVER);
}

BT_TEST(for_ever_with_nothing_left_to_run)
{
    bt_eventually("set", is_set, NULL, BT_FOREVER);
}

BT_TEST(for_ever_with_a_heartbeat)
{
    bt_every("heart", BT_MS(3), beat, NULL);
    bt_eventually("set", is_set, NULL, BT_FOREVER);
}

BT_TEST(always_goes_on_while_eventually_waits)
{
    bt_always("clear", is_clear, NULL);
    bt_eventually("set", is_set, NULL, BT_MS(10));
    bt_after("setter", BT_MS(5), set, NULL);
}

BT_TEST(sometimes_in_one_leaf)
{
    BT_SOMETIMES(bt_choose("a", 1, 2) == 2, "the second leaf");
}

BT_TEST(sometimes_only_in_a_halted_run)
{
    const bool is_odd = bt_nondet();
    BT_SOMETIMES(is_odd, "odd");
    bt_assume(!is_odd);
}
