/* Each test gives the outcome "hit" in the schedules that one tactic of the fuzz is meant to find.
 */
#include <backtick.h>

static int position, seen;

/* Takes as many steps as its argument says. */
static void walk(void *steps)
{
    for (position = 1; position < (int)(intptr_t)steps; position++) {
        bt_yield();
    }
}

static void look(void *unused)
{
    (void)unused;
    seen = position;
}

static void walk_beside_look(int steps)
{
    bt_task *walker = bt_spawn("walker", walk, (void *)(intptr_t)steps);
    bt_join(bt_spawn("looker", look, NULL));
    bt_join(walker);
}

/* The looker must run after the walker's 40th step and before its 41st: a bug of depth 2. */
BT_TEST(window)
{
    walk_beside_look(60);
    bt_outcome(seen == 40 ? "hit" : "miss");
}

/* The looker, which is ready from the start, must wait for 200 steps. */
BT_TEST(late)
{
    walk_beside_look(200);
    bt_outcome(seen == 200 ? "hit" : "miss");
}

static int order;
static uint64_t departures;

static void take_turns(void *place)
{
    for (int turn = 0; turn < 50; turn++) {
        departures += order != (int)(intptr_t)place;
        order = ((int)(intptr_t)place + 1) % 3;
        bt_yield();
    }
}

/* The plain schedule is a round robin. All but a few of 150 steps must keep to it, and not all. */
BT_TEST(nearly_plain)
{
    for (intptr_t place = 0; place < 3; place++) {
        bt_spawn("turner", take_turns, (void *)place);
    }
    bt_settle();
    bt_outcome(departures > 0 && departures < 60 ? "hit" : "miss");
}

static void count(void *unused)
{
    (void)unused;
    position++;
}

/* One task must run before all of a crowd of 200 that run the same code. */
BT_TEST(ahead_of_a_crowd)
{
    for (int member = 0; member < 200; member++) {
        bt_spawn("member", count, NULL);
    }
    bt_spawn("looker", look, NULL);
    bt_settle();
    bt_outcome(seen == 0 ? "hit" : "miss");
}
