#include "tests/support/cases.h"

Test(barriers, count_each_living_thread_once_and_misuse_fails)
{
    static const struct expected_case cases[] = {
        {"a_killed_task_has_not_arrived", .verdict = "pass"},
        {"a_handler_does_not_arrive_again", .verdict = "pass"},
        {"a_count_of_zero_is_refused", .verdict = "pass"},
        {"using_rubbish", "fail", .says = {"the barrier barrier, which is not initialised"}},
        {"using_a_destroyed_one", "fail", .says = {"which is not initialised"}},
        {"destroying_under_a_waiter", "fail", .says = {"while a/main waits for it"}},
        {"waiting_alone", "fail", .says = {"test waits for the barrier barrier"}},
    };
    expect_cases("barriers", cases, ARRAY_LENGTH(cases));
}
