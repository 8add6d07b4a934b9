/* Criterion executes the program again for each test, and talks to it over a Unix socket. */
#include "counter.h"

#include <criterion/criterion.h>

Test(counter, no_update_is_lost)
{
    const int total = count_to_two();
    cr_assert_eq(total, 2, "the total is %d", total);
}
