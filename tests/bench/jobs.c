/* Searches with shapes that are hard to share among workers. */
#include <backtick.h>

static void step(void *unused)
{
    (void)unused;
    bt_yield();
    bt_yield();
}

/* Subtrees of very different sizes. */
BT_TEST(interleavings)
{
    bt_task *tasks[4];
    for (int at = 0; at < 4; at++) {
        tasks[at] = bt_spawn("stepper", step, NULL);
    }
    for (int at = 0; at < 4; at++) {
        bt_join(tasks[at]);
    }
}

BT_TEST(leaves)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f"};
    for (int axis = 0; axis < 6; axis++) {
        (void)bt_choose(names[axis], 0, 1, 2, 3);
    }
    bt_outcome("%d", (int)bt_random("coin", 2));
    bt_join(bt_spawn("stepper", step, NULL));
}
