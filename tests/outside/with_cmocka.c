#include "counter.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void no_update_is_lost(void **state)
{
    (void)state;
    assert_int_equal(count_to_two(), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_update_is_lost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
