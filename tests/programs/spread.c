/* Searches that last long enough for several workers to share them. */
#include <backtick.h>

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t stir(uint64_t state, uint64_t value)
{
    state = (state + value + 1) * 0x9e3779b97f4a7c15;
    return state ^ state >> 29;
}

static void take_time(void)
{
    for (volatile int turn = 0; turn < 20000; turn++) {
    }
}

static int64_t choose_below(uint64_t count)
{
    return count == 2   ? bt_choose(NULL, 0, 1)
           : count == 3 ? bt_choose(NULL, 0, 1, 2)
                        : bt_choose(NULL, 0, 1, 2, 3, 4);
}

/* One path of a lopsided tree, which the shape decides. Returns a hash of the path. */
static uint64_t walk(uint64_t shape, int depth)
{
    uint64_t path = stir(shape, 0);
    for (int step = 0; step < depth && (step < 2 || path % 7 != 0); step++) {
        path = stir(path, (uint64_t)choose_below(2 + (path >> 8) % 3));
        bt_yield();
    }
    return path >> 16;
}

BT_TEST(tree)
{
    const uint64_t path = walk((uint64_t)bt_choose("shape", 1, 2, 3), 7);
    take_time();
    bt_outcome("%d", (int)(path % 401));
    if (path % 11 == 0) {
        bt_halt("eleven");
    }
}

BT_TEST(paths)
{
    bt_outcome("%llx", (unsigned long long)walk(4, 6));
}

BT_TEST(three_causes)
{
    const uint64_t path = walk(5, 8);
    take_time();
    bt_outcome("%d", (int)(path % 5));
    BT_CHECK(path % 1009 != 1, "one");
    BT_CHECK(path % 701 != 2, "two");
    BT_CHECK(path % 907 != 3, "three");
}

BT_TEST(draws_late)
{
    const uint64_t path = walk(6, 8);
    take_time();
    bt_outcome("%d", path % 1201 == 0 ? (int)bt_random("coin", 2) : 2);
}

BT_TEST(long_runs)
{
    const uint64_t yields = bt_random("yields", 20000);
    for (uint64_t count = 0; count < yields; count++) {
        bt_yield();
    }
    bt_outcome("%d", (int)(yields % 7));
}

BT_TEST(many_leaves)
{
    uint64_t leaf = 0;
    static const char *const names[] = {"a", "b", "c", "d"};
    for (int axis = 0; axis < 4; axis++) {
        leaf = stir(leaf, (uint64_t)bt_choose(names[axis], 0, 1, 2, 3));
    }
    const uint64_t path = walk(leaf, leaf % 32 == 0 ? 5 : 1);
    take_time();
    bt_outcome("%d", (int)((path + (leaf % 5 == 0 ? bt_random("die", 6) : 0)) % 13));
    BT_CHECK(path % 401 != 0, "unlucky");
}

BT_TEST(lottery, .mode = BT_FUZZ)
{
    const uint64_t ticket = bt_random("ticket", 1000000);
    for (int step = 0; step < 4; step++) {
        take_time();
        (void)bt_nondet();
    }
    bt_outcome("%d", (int)(ticket % 3));
    BT_CHECK(ticket != 5781, "ticket %d", (int)ticket);
}

BT_TEST(is_sometimes_killed)
{
    const uint64_t path = walk(7, 8);
    take_time();
    bt_outcome("%d", (int)(path % 5));
    if (path % 397 == 0) {
        bt_allow("to be killed", syscall(SYS_kill, syscall(SYS_getpid), SIGKILL));
    }
}

BT_TEST(draws_and_allocates)
{
    void *volatile block = malloc(1 + bt_random("size", 100));
    free(block);
}

BT_TEST(rare_sight)
{
    BT_SOMETIMES(bt_choose(NULL, 1, 2, 3, 4, 5, 6) == 6, "a six");
}
