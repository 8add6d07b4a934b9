#include <backtick.h>

static int tickets = 1, sold;

static void buy(void *thinking_ms)
{
    bt_sleep(BT_MS(*(const int *)thinking_ms));
    if (tickets > 0) {
        bt_yield(); /* the payment goes through */
        tickets--;
        sold++;
    }
}

BT_TEST(last_ticket)
{
    int thinking_ms[] = {10, (int)bt_choose(NULL, 5, 10, 15)};
    bt_watch("tickets", &tickets);
    bt_spawn("buyer", buy, &thinking_ms[0]);
    bt_spawn("buyer", buy, &thinking_ms[1]);
    bt_advance(BT_SECONDS(1));
    BT_CHECK(sold == 1, "sold %d tickets of 1", sold);
}
