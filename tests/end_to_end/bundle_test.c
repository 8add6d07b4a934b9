#include "tests/support/report.h"

#define GRID "backtick run $PROGRAMS/searches --test grid"

Test(bundle, holds_each_failing_leaf_and_can_be_moved)
{
    shell_expect(1, GRID " --out out");
    shell_expect(0, "mv out/1 moved");
    json_t *test = json_item(shell_json(shell_read("moved/results.json")), "tests", 0);
    for (size_t at = 0; at < 2; at++) {
        json_t *failure = json_item(test, "failures", at);
        shell_expect(1, "backtick replay moved/%s",
                     json_string_value(json_object_get(failure, "trace")));
        shell_expect(1, "backtick run $PROGRAMS/searches --script moved/%s",
                     json_string_value(json_object_get(failure, "script")));
    }
    json_t *plan = json_item(shell_json(shell_read("moved/plan.json")), "tests", 0);
    expect_json(plan, "axes",
                "[{'name':'copies','options':[1,2,3]},{'name':'status','options':['200','404']}]");
    expect_json(json_item(plan, "leaves", 4), "state", "'halted'");
}

Test(bundle, invocations_at_the_same_time_get_one_each)
{
    shell_expect(0, "for copy in 1 2 3 4; do (" GRID " >/dev/null; echo $? >>codes) & done; wait");
    cr_assert_str_eq(shell_read("codes"), "1\n1\n1\n1\n");
    cr_assert_str_eq(
        shell_expect(0, "cd .backtick; echo */results.json */*leaf5.btrace").out,
        "1/results.json 2/results.json 3/results.json 4/results.json "
        "1/grid-leaf5.btrace 2/grid-leaf5.btrace 3/grid-leaf5.btrace 4/grid-leaf5.btrace\n");
}

Test(bundle, a_pass_whose_results_are_lost_is_an_error)
{
    shell_write("taken", "");
    expect_contains(shell_expect(2, "backtick run $PROGRAMS/file_axes --out taken").err,
                    "not all saved");
}

Test(run, names_each_task_of_a_deadlock_once)
{
    const char *out = shell_expect(1, "backtick run $PROGRAMS/rates --test deadlocks").out;
    expect_contains(out, ": nothing can run\n    test waits for listener");
    expect_lacks(strstr(out, "listener waits") + 1, "listener waits");
    expect_lacks(out, "\033");
}
