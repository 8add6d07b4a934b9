/* Failures to shrink, explain and visit in gdb. */
#include <backtick.h>

#include <stdio.h>
#include <string.h>

static bool is_needed(int write)
{
    return write == 100 || write == 2500 || write == 4900;
}

static void write_many(int count)
{
    int lost = 0;
    for (int write = 1; write <= count; write++) {
        lost += bt_fault("write") && is_needed(write);
    }
    BT_CHECK(lost < 3, "all three copies were lost");
}

BT_TEST(three_faults, .mode = BT_FUZZ)
{
    write_many(5000);
}

/* Slow enough to be interrupted. */
BT_TEST(slow, .mode = BT_FUZZ)
{
    int faults = 0;
    for (int write = 0; write < 2000; write++) {
        faults += bt_fault("write");
    }
    for (volatile int spin = 0; spin < 30000000; spin++) {
    }
    BT_CHECK(faults < 500, "too many faults");
}

BT_TEST(inputs, .mode = BT_FUZZ)
{
    const int size = (int)bt_random("size", 1000000);
    const int colour = (int)bt_random("colour", 1000);
    const int retries = (int)bt_choose(NULL, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
    BT_CHECK(size < 4242 || retries < 3, "size %d, colour %d, retries %d", size, colour, retries);
}

BT_TEST(one_of_many, .mode = BT_FUZZ)
{
    bool is_lost = false;
    for (int write = 1; write <= 40; write++) {
        is_lost |= bt_fault("write") && write == 7;
    }
    BT_CHECK(!is_lost, "the seventh write was lost");
}

/* Any fault alone leads to the first check. */
BT_TEST(two_places, .mode = BT_FUZZ)
{
    int faults = 0;
    for (int write = 0; write < 400; write++) {
        faults += bt_fault("write");
    }
    BT_CHECK(faults != 1, "one fault");
    BT_CHECK(faults < 2, "%d faults", faults);
}

static int balance;

static void deposit(void *unused)
{
    (void)unused;
    const int seen = balance;
    bt_yield();
    balance = seen + 1;
    for (int step = 0; step < 30; step++) {
        bt_yield();
    }
}

/* The plain schedule loses an update, long before the end. */
BT_TEST(plain_race, .mode = BT_PLAIN)
{
    bt_task *first = bt_spawn("first", deposit, NULL);
    bt_task *second = bt_spawn("second", deposit, NULL);
    bt_join(first);
    bt_join(second);
    BT_CHECK(balance == 2, "the balance is %d", balance);
}

static char pages[1 << 16];
static int *nowhere;

static int go_deep(int depth)
{
    volatile char frame[2048] = {1};
    return depth == 0 ? 0 : frame[0] + go_deep(depth - 1);
}

static void read_message(void *greeting)
{
    int received = 0;
    bt_message message;
    bt_receive(&message, BT_FOREVER);
    received = 41;
    memset(pages, 1, sizeof pages);
    received += go_deep(50) / 50;
    puts(greeting);
    *nowhere = received;
}

BT_TEST(crash, .mode = BT_PLAIN)
{
    bt_node *reader = bt_node_start("reader", read_message, "hello");
    bt_sleep(BT_MS(1));
    bt_send(reader, "ping", NULL, 0);
    bt_sleep(BT_SECONDS(1));
}
