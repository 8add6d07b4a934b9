#include "tests/support/cases.h"
#include "tests/support/report.h"

Test(properties, reach_their_verdicts)
{
    static const struct expected_case cases[] = {
        {"always_sees_a_single_tick", "fail", .says = {"\"clear\" does not hold"}},
        {"always_sees_the_last_tick", "fail", .says = {"\"clear\" does not hold"}},
        {"always_ignores_the_middle_of_a_tick", "pass", .runs = 1},
        {"final_eventually_never_holds", "fail", .says = {"\"set\" did not hold by 10"}},
        {"holds_at_the_deadline", "pass", .runs = 1},
        {"holds_at_the_deadline_while_the_body_sleeps", "pass", .runs = 1},
        {"holds_just_too_late", "fail", .says = {"did not hold by 10"}},
        {"holds_just_too_late_while_the_body_sleeps", "fail", .says = {"did not hold by 10"}},
        {"holds_for_a_single_tick", "pass", .runs = 1},
        {"the_later_one_is_due_first", "fail", .says = {"\"quick\" did not hold by 10"}},
        {"a_heartbeat_does_not_put_off_the_deadline", "fail", .says = {"did not hold by 10"}},
        {"a_heartbeat_does_not_keep_the_run_going", "pass", .runs = 1},
        {"for_ever_with_nothing_left_to_run", "fail", .says = {"\"set\" never held"}},
        {"for_ever_with_a_heartbeat", "fail", .says = {"\"set\" never held"}},
        {"always_goes_on_while_eventually_waits", "fail", .says = {"\"clear\" does not hold"}},
        {"sometimes_in_one_leaf", "pass", .runs = 2},
        {"sometimes_only_in_a_halted_run", "inconclusive", .says = {"\"odd\" never held"}},
    };
    shell_write("backtick.yaml", "limits: {ticks: 1000}\n");
    expect_cases("properties", cases, ARRAY_LENGTH(cases));
}

Test(properties, a_failure_has_the_kind_of_its_property)
{
    expect_json(json_item(run_json(1, "$PROGRAMS/properties --test final_*"), "failures", 0),
                "kind", "'eventually'");
    expect_json(json_item(run_json(1, "$PROGRAMS/properties --test always_sees_a*"), "failures", 0),
                "kind", "'always'");
}

Test(properties, show_in_a_trace)
{
    shell_expect(0, "backtick run $PROGRAMS/properties --test holds_at_the_deadline --record");
    expect_contains(shell_expect(0, "backtick show").out, "\"set\" holds");
}

Test(properties, a_pass_says_what_was_held_fixed)
{
    expect_json(run_json(0, "$PROGRAMS/properties --test holds_at_the_deadline"), "held_fixed",
                "['memory accesses not explored (build with --races)','no stalls offered']");
    expect_json(run_json(0, "$PROGRAMS/properties --test sometimes_in_one_leaf"), "held_fixed",
                "[]");
}

Test(properties, a_label_that_nothing_reaches_shows_in_a_verdict)
{
    shell_write("idle.c", "#include <backtick.h>\n"
                          "void unused(void) { BT_SOMETIMES(true, \"far away\"); }\n"
                          "BT_TEST(one) {}\n"
                          "#ifdef TWO\nBT_TEST(two) {}\n#endif\n");
    expect_json(run_json(3, "idle.c"), "verdict", "'inconclusive'");
    json_t *label = json_item(
        shell_json(shell_expect(3, "backtick run --json idle.c -- -DTWO").out), "tests", 2);
    expect_json(label, "name", "'BT_SOMETIMES'");
    expect_json(label, "verdict", "'inconclusive'");
}

Test(properties, one_that_is_pending_fails_a_program_that_exits_at_once)
{
    shell_write("leave.c",
                "#include <backtick.h>\n#include <unistd.h>\n"
                "static bool never(void *unused) { return false; }\n"
                "int main(void) { bt_eventually(\"done\", never, NULL, 5); _exit(0); }\n");
    expect_contains(shell_expect(1, "backtick run leave.c").out, "\"done\" had not held");
}
