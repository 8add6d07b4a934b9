#include "till.h"

#include <backtick.h>

static void sell(void *unused)
{
    (void)unused;
    till_add();
}

BT_TEST(one_clerk)
{
    sell(NULL);
    BT_SOMETIMES(till_total == 1, "a sale");
}

BT_TEST(two_clerks)
{
    bt_spawn("clerk", sell, NULL);
    bt_spawn("clerk", sell, NULL);
    bt_advance(BT_SECONDS(1));
    BT_CHECK(till_total == 2, "the till has %d of 2 sales", till_total);
}
