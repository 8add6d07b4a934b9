/* Runs to turn into scripts. */
#include <backtick.h>

static int balance;

static void deposit(void *unused)
{
    (void)unused;
#ifdef FIXED
    bt_yield();
    balance += 10;
#else
    const int seen = balance;
    bt_yield();
    balance = seen + 10;
#endif
}

BT_TEST(two_deposits)
{
    bt_watch("balance", &balance);
    bt_task *first = bt_spawn("first", deposit, NULL);
    bt_task *second = bt_spawn("second", deposit, NULL);
    bt_join(first);
    bt_join(second);
    BT_CHECK(balance == 20, "the balance is %d", balance);
}

BT_TEST(awkward_words)
{
    const char *axis = bt_choose_str("the: axis #1", "plain", "a: \"b\" #c\n\xff");
    const char *word = bt_choose_str(NULL, "plain", "[x]: 'y' #z\n\xfe");
    BT_CHECK(axis[0] == 'p' || word[0] == 'p', "both\nare awkward");
}

BT_TEST(long_run, .mode = BT_PLAIN)
{
    for (int step = 0; step < 50; step++) {
        bt_nondet();
    }
}
