/* Check forks for each test, sets a timer on it, and gets the result back through a file. */
#include "counter.h"

#include <check.h>

START_TEST(no_update_is_lost)
{
    ck_assert_int_eq(count_to_two(), 2);
}
END_TEST

int main(void)
{
    TCase *threads = tcase_create("threads");
    tcase_add_test(threads, no_update_is_lost);
    Suite *suite = suite_create("counter");
    suite_add_tcase(suite, threads);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
