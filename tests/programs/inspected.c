/* Runs to look at in gdb. */
#include <backtick.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    long early, passes;
} counts;
static char received[8], table[256], large[1 << 20];

static void mark(long round)
{
    counts.early = round;
}

static void take_turns(void *rounds)
{
    for (long round = 0; round < (long)rounds; round++) {
        counts.passes++;
        if (round == 3) {
            mark(counts.passes);
        }
        bt_yield();
    }
}

/* Two ticks a round. */
static void alternate(long rounds)
{
    bt_task *left = bt_spawn("left", take_turns, (void *)rounds);
    bt_task *right = bt_spawn("right", take_turns, (void *)rounds);
    bt_join(left);
    bt_join(right);
    BT_CHECK(counts.early == 0);
}

BT_TEST(turns, .mode = BT_PLAIN)
{
    alternate(10);
}

BT_TEST(million, .mode = BT_PLAIN)
{
    alternate(499990);
}

static long add_up(long count)
{
    volatile long sum = 0;
    for (long at = 0; at < count; at++) {
        sum += at;
    }
    return sum;
}

BT_TEST(long_tick, .mode = BT_PLAIN)
{
    long before = 7;
    before += add_up(20000000) > 0;
    memset(large, 1, sizeof large);
    BT_CHECK(before == 0);
}

BT_TEST(writers, .mode = BT_PLAIN)
{
    int ends[2];
    BT_CHECK(pipe(ends) == 0 && write(ends[1], "hello", 5) == 5);
    bt_yield();
    BT_CHECK(read(ends[0], received, 5) == 5);
    bt_yield();
    table[200] = 1;
    table[200] = 0;
    bt_yield();
    table[100] = 2;
    BT_CHECK(received[0] == '\0');
}

BT_TEST(endless, .mode = BT_PLAIN)
{
    for (volatile int never = 0; never == 0;) {
    }
}
