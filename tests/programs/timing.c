/* Time, timers, seeds and the diagnoses of runs that do not end. */
#include <backtick.h>

static int count;

static void add_one(void *unused)
{
    (void)unused;
    count++;
}

BT_TEST(passes_an_hour_at_once)
{
    bt_advance(BT_SECONDS(3600));
    BT_CHECK(bt_now() == BT_SECONDS(3600));
}

BT_TEST(passes_periods)
{
    bt_timer *timer = bt_every("beat", BT_MS(100), add_one, NULL);
    bt_advance(BT_MS(350));
    BT_CHECK(count == 3);
    bt_advance(BT_MS(50));
    BT_CHECK(count == 4);
    bt_timer_cancel(timer);
    bt_timer_cancel(timer);
    bt_timer_cancel(NULL);
    bt_advance(BT_SECONDS(1));
    BT_CHECK(count == 4);
}

static void check_deadline(void *deadline)
{
    BT_CHECK(bt_now() == *(bt_time *)deadline && bt_now() == 999999 + count++);
}

BT_TEST(passes_nanoseconds_apart)
{
    static bt_time deadlines[] = {1000001, 999999, 1000000};
    for (int at = 0; at < 3; at++) {
        bt_after("timer", deadlines[at], check_deadline, &deadlines[at]);
    }
    bt_advance(BT_MS(2));
    BT_CHECK(count == 3);
}

static int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};

static void check_turn(void *number)
{
    BT_CHECK(*(int *)number == count++);
}

BT_TEST(passes_tasks_in_order_when_plain, .mode = BT_PLAIN)
{
    for (int at = 0; at < 8; at++) {
        bt_spawn("task", check_turn, &numbers[at]);
    }
    bt_settle();
    BT_CHECK(count == 8);
}

BT_TEST(passes_timers_of_one_name_in_order)
{
    for (int at = 0; at < 8; at++) {
        bt_after("timer", BT_MS(1), check_turn, &numbers[at]);
    }
    bt_advance(BT_MS(1));
    BT_CHECK(count == 8);
}

static void add_slowly(void *unused)
{
    bt_sleep(BT_MS(25));
    add_one(unused);
}

BT_TEST(passes_callbacks_that_block)
{
    bt_timer *timer = bt_every("slow", BT_MS(10), add_slowly, NULL);
    bt_advance(BT_MS(45));
    BT_CHECK(count == 2, "a firing must not wait for the last to return");
    bt_timer_cancel(timer);
    bt_advance(BT_SECONDS(1));
    BT_CHECK(count == 4, "those under way go on");
}

static bt_timer *timers[2];

static void cancel_both(void *unused)
{
    add_one(unused);
    bt_timer_cancel(timers[0]);
    bt_timer_cancel(timers[1]);
}

BT_TEST(passes_cancelling_a_timer_that_is_due)
{
    timers[0] = bt_every("one", BT_MS(1), cancel_both, NULL);
    timers[1] = bt_every(bt_nondet() ? "one" : "other", BT_MS(1), cancel_both, NULL);
    bt_advance(BT_MS(5));
    BT_CHECK(count == 1);
}

BT_TEST(passes_cancelling_tasks)
{
    bt_task *sleeper = bt_spawn("sleeper", add_slowly, NULL);
    bt_settle();
    bt_cancel(sleeper);
    bt_cancel(bt_spawn("unstarted", add_one, NULL));
    bt_join(sleeper);
    bt_advance(BT_SECONDS(1));
    BT_CHECK(count == 0);
}

BT_TEST(derived_seeds, .mode = BT_PLAIN)
{
    const uint64_t disk = bt_derive_seed("disk");
    BT_CHECK(disk == bt_derive_seed("disk") && disk != bt_derive_seed("network"));
    bt_outcome("derived %llu.", (unsigned long long)disk);
    bt_outcome("drew %llu.", (unsigned long long)bt_random("disk", UINT64_MAX));
}

BT_TEST(no_derived_seeds, .mode = BT_PLAIN)
{
    bt_outcome("drew %llu.", (unsigned long long)bt_random("disk", UINT64_MAX));
}

static void draw_in_turns(void *label)
{
    for (int turn = 0; turn < 4; turn++) {
        bt_outcome("%s %d: %d", (char *)label, turn, (int)bt_random(label, 1000000));
        bt_yield();
    }
}

BT_TEST(draws)
{
    bt_spawn("left", draw_in_turns, "left");
    bt_spawn("right", draw_in_turns, "right");
    bt_settle();
}

static void await_reply(void *unused)
{
    (void)unused;
    bt_message message;
    bt_sleep(BT_MS(3));
    bt_receive_label(&message, "reply", BT_FOREVER); /* the wait */
}

BT_TEST(deadlock)
{
    bt_join(bt_spawn("client", await_reply, NULL));
}

BT_TEST(hang)
{
    bt_every("heartbeat", BT_MS(100), add_one, NULL);
    bt_join(bt_spawn("client", await_reply, NULL));
}

static void spin(void *unused)
{
    (void)unused;
    while (count == 0) {
        bt_yield(); /* the spin */
    }
}

BT_TEST(spin_that_yields)
{
    bt_join(bt_spawn("spinner", spin, NULL));
}

static void loop(void *unused)
{
    (void)unused;
    while (*(volatile int *)&count == 0) {
    }
}

BT_TEST(loop_that_never_yields)
{
    bt_join(bt_spawn("looper", loop, NULL));
}

BT_TEST(spin_on_a_sleeper)
{
    bt_spawn("sleeper", add_slowly, NULL);
    spin(NULL);
    BT_CHECK(bt_now() == BT_MS(25));
}

static void act_under_lease(void *unused)
{
    (void)unused;
    const bt_time expiry = bt_now() + BT_MS(10);
    if (bt_now() < expiry) {
        bt_yield();
        BT_CHECK(bt_now() < expiry, "acted after the lease ran out");
    }
}

BT_TEST(lease)
{
    bt_offer_faults(.stall_max = BT_MS(bt_choose("stall", 0, 50)));
    bt_join(bt_spawn("holder", act_under_lease, NULL));
}
