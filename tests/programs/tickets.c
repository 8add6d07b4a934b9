/* Two clerks sell numbered tickets. Build with -DFIXED, -DHALF_FIXED or -DIN_TURN to change how. */
#include <backtick.h>

static int sold;

static void sell(void *unused)
{
    (void)unused;
#if defined FIXED
    bt_yield();
    sold++;
#elif defined HALF_FIXED
    /* The second clerk stays out of the first one's way, but only in the plain schedule. */
    static int clerks;
    if (clerks++ == 1) {
        bt_yield();
        bt_yield();
    }
    const int number = sold;
    bt_yield();
    sold = number + 1;
#else
    const int number = sold;
    bt_yield();
    sold = number + 1;
#endif
}

BT_TEST(no_ticket_is_sold_twice)
{
    bt_watch("sold", &sold);
    bt_task *north = bt_spawn("north", sell, NULL);
#ifdef IN_TURN
    bt_join(north);
#endif
    bt_task *south = bt_spawn("south", sell, NULL);
#ifndef IN_TURN
    bt_join(north);
#endif
    bt_join(south);
    bt_outcome("%d sold", sold);
    BT_CHECK(sold == 2, "%d sold", sold);
}
