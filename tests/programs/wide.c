/* Plans that are large enough to be run in batches. */
#include <backtick.h>
#include <signal.h>
#include <stdlib.h>

#define DIGITS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9

/* The same as the leaf's id. */
static int three_digits(void)
{
    int64_t number = bt_choose("ones", DIGITS);
    number += 10 * bt_choose("tens", DIGITS);
    return (int)(number + 100 * bt_choose("hundreds", DIGITS));
}

BT_TEST(mixed, .runs = 5)
{
    static int visits;
    const int number = three_digits();
    BT_CHECK(visits++ == 0, "the world is not fresh");
    bt_assume(number % 7 != 0);
    if (number % 11 == 0) {
        bt_random("salt", 100);
    }
    if (number == 500 && !bt_nondet()) {
        abort();
    }
    if (number == 701 && !bt_nondet()) {
        bt_allow("to lose the process", (void)raise(SIGKILL));
    }
    BT_CHECK(number != 900);
}

/* Which axes follow depends on those before, so most guesses of discovery are wrong. */
BT_TEST(ragged)
{
    const int number = three_digits();
    if (number % 3 == 0) {
        bt_choose("extra", 1, 2);
    } else if (number % 50 == 1) {
        bt_choose("extra", 7, 8, 9);
    }
}

BT_TEST(vast)
{
    three_digits();
    bt_choose("more", DIGITS);
    bt_choose("yet more", DIGITS);
    bt_choose("still more", DIGITS);
    bt_choose("too many", DIGITS);
}
