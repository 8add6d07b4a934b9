/* A failing run with something of each kind to look at. The screen tests name its lines. */
#include <backtick.h>

#include <stdlib.h>
#include <string.h>

struct account {
    int balance;
    unsigned is_open : 1, visits : 7;
    char owner[8];
    struct account *next;
};

static struct account *accounts;
static int deposits;
static int history[1000];

static int with_interest(int amount)
{
    const int interest = amount / 10;
    return amount + interest;
}

static void deposit(void *argument)
{
    struct account *account = argument;
    for (int round = 1; round <= 2; round++) {
        const int seen = account->balance;
        bt_yield();
        account->balance = seen + with_interest(10 * round);
        account->visits++;
        history[deposits++] = account->balance;
    }
}

BT_TEST(ledger)
{
    accounts = calloc(1, sizeof *accounts);
    accounts->next = calloc(1, sizeof *accounts);
    accounts->next->is_open = 1;
    memcpy(accounts->next->owner, "ann", sizeof "ann");
    bt_task *first = bt_spawn("first", deposit, accounts->next);
    bt_task *second = bt_spawn("second", deposit, accounts->next);
    bt_join(first);
    bt_join(second);
    BT_CHECK(accounts->next->balance == 66, "a deposit was lost");
}
