#include "tests/support/cases.h"
#include "tests/support/report.h"

#define plan_json(code, arguments)                                                                 \
    json_item(shell_json(shell_expect(code, "backtick plan --json " arguments).out), "tests", 0)

/* `ids` lists the leaves whose `key` has this value, each followed by a space. */
static void expect_leaves(json_t *test, size_t count, const char *key, const char *value,
                          const char *ids)
{
    cr_assert_eq(json_array_size(json_object_get(test, "leaves")), count);
    struct text found = {0};
    for (size_t id = 0; id < count; id++) {
        json_t *leaf = json_item(test, "leaves", id);
        cr_assert_eq((size_t)json_integer_value(json_object_get(leaf, "id")), id);
        if (strcmp(json_string_value(json_object_get(leaf, key)), value) == 0) {
            text_format(&found, "%zu ", id);
        }
    }
    cr_assert_str_eq(text_string(&found), ids);
    text_free(&found);
}

Test(plans, reach_their_verdicts)
{
    static const struct expected_case cases[] = {
        {"checkout", "pass", .runs = 18},
        {"filtered", "pass", .runs = 15},
        {"assumed_inline", "pass", .runs = 3},
        {"unnamed", "pass", 6,
         .outcomes = "10 false; 10 true; 20 false; 20 true; 30 false; 30 true; "},
        {"conditional", "pass", .runs = 4},
        {"after_a_halt", "pass", .runs = 4},
        {"only_under_some_schedules", "pass", 3, .outcomes = "1; 2; "},
        {"asked_twice", "pass", .runs = 2},
        {"asked_twice_differently", "error", .says = {"the choice a has other options"}},
        {"predicate_reads_an_unknown_axis", "error", .says = {"no axis named missing", "it has a"}},
        {"predicate_calls_the_simulation", "error", .says = {"bt_sleep", "assume predicate"}},
        {"halt_in_a_predicate", "error", .says = {"bt_halt", "assume predicate"}},
        {"halt_in_setup", "error", .says = {"in its setup"}},
        {"halt_in_a_property", "error", .says = {"bt_halt", "in a property"}},
        {"halt_after_a_violation", "fail", .says = {"\"sound\" does not hold"}},
        {"every_leaf_halts", "inconclusive", .says = {"every leaf halted: none is wanted"}},
        {"fails_only_where_filtered", "pass", .runs = 2},
        {"last_leaf_fails", "fail", .says = {"the third"}},
    };
    expect_cases("plans", cases, ARRAY_LENGTH(cases));
}

Test(plans, halted_leaves_keep_their_ids)
{
    json_t *test = run_json(0, "$PROGRAMS/plans --test checkout");
    expect_leaves(test, 18, "verdict", "halted", "6 15 ");
    expect_json(json_item(test, "leaves", 7), "choices",
                "{'backoff':10,'fault':'timeout','retries':1}");
    expect_leaves(run_json(0, "$PROGRAMS/plans --test filtered"), 15, "verdict", "halted",
                  "13 14 ");
    expect_leaves(run_json(0, "$PROGRAMS/file_axes"), 9, "verdict", "pass", "0 1 2 3 4 5 7 8 ");
    expect_leaves(run_json(0, "$PROGRAMS/plans --test after_a_halt"), 4, "verdict", "halted", "0 ");
}

Test(plans, a_choice_without_a_name_adds_no_leaf)
{
    json_t *test = run_json(0, "$PROGRAMS/plans --test unnamed --mode plain");
    expect_leaves(test, 1, "verdict", "pass", "0 ");
    expect_json(test, "outcomes", "{'10 true':1}");
    expect_leaves(plan_json(0, "$PROGRAMS/plans --test unnamed"), 1, "state", "planned", "0 ");
    expect_leaves(plan_json(0, "$PROGRAMS/plans --test only_under*"), 1, "state", "planned", "0 ");
}

Test(plans, a_halt_and_a_predicate_rule_out_the_same_leaves)
{
    expect_leaves(plan_json(0, "\"$SOURCE/tests/programs/file_axes.c\" -- -DPROTOCOL"), 18, "state",
                  "halted", "6 7 8 ");
    expect_leaves(plan_json(0, "\"$SOURCE/tests/programs/file_axes.c\" -- -DPROTOCOL -DFILTER"), 18,
                  "state", "filtered", "6 7 8 ");
}

Test(plans, halt_is_refused_outside_a_run)
{
    shell_write("early.c",
                "#include <backtick.h>\n"
                "__attribute__((constructor)) static void early(void) { bt_halt(\"no\"); }\n"
                "BT_TEST(one) {}\n");
    expect_contains(shell_expect(2, "backtick run early.c").err,
                    "bt_halt cannot be called outside a run");
}

Test(plans, the_tree_has_the_first_axis_at_its_root)
{
    const char *out =
        shell_expect(0, "backtick plan $PROGRAMS/plans --test after_a_halt --test filtered").out;
    expect_contains(out, "after_a_halt  4 leaves, 1 halted; axes a (2), b (3)\n"
                         "  a=0  [leaf 0]  halted: early\n"
                         "  a=1\n"
                         "    b=0  [leaf 1]\n"
                         "    b=1  [leaf 2]\n"
                         "    b=2  [leaf 3]\n"
                         "  cost in mode auto: up to about 4 runs, ");
    expect_contains(out, "    backoff=1000  [leaf 14]  filtered by the test's .assume\n");
    expect_contains(out, "2 tests, 19 leaves");
    shell_expect(1, "test -e .backtick");
}

Test(plans, the_estimate_follows_the_budget)
{
    expect_json(
        json_object_get(plan_json(0, "$PROGRAMS/plans --test checkout --mode fuzz --runs 50"),
                        "estimate"),
        "runs", "900");
}

Test(plans, max_leaves_is_a_gate)
{
    shell_expect(0, "backtick plan $PROGRAMS/file_axes --max-leaves 9");
    expect_contains(
        shell_expect(1, "backtick plan $PROGRAMS/file_axes --max-leaves 8").err,
        "9 leaves, but --max-leaves is 8; the test checkout has 9; axes retries (3), fault (3)");
}

Test(plans, too_many_leaves_are_refused_with_their_axes)
{
    const char *out = shell_expect(2, "backtick plan $PROGRAMS/wide --test vast").out;
    expect_contains(out, "limit of 1000000 leaves");
    expect_contains(out, "still more (10) x too many (10)");
}

Test(plans, what_discovery_meets_is_reported)
{
    expect_contains(shell_expect(1, "backtick plan $PROGRAMS/plans --test last_leaf_fails").out,
                    "the third");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    expect_contains(
        shell_expect(1, "backtick run $PROGRAMS/plans --test last_leaf_fails --time 0.001ms").out,
        "the third");
    expect_contains(
        shell_expect(0, "backtick run $PROGRAMS/plans --test fails_only_where_filtered").out,
        "leaf 0 is ruled out, but its discovery run");
}

Test(plans, each_leaf_of_a_batch_gets_its_own_result)
{
    json_t *test = run_json(1, "$PROGRAMS/wide --test mixed");
    expect_leaves(test, 1000, "verdict", "fail", "500 701 900 ");
    for (size_t id = 0; id < 1000; id++) {
        json_t *leaf = json_item(test, "leaves", id);
        if (id % 7 == 0) {
            expect_json(leaf, "verdict", "'halted'");
        }
        if (id == 500 || id == 701) {
            json_t *failure = json_item(test, "failures", id == 701);
            cr_assert(json_equal(json_object_get(leaf, "runs"), json_object_get(failure, "run")));
        } else {
            expect_json(leaf, "runs", id % 7 != 0 && id % 11 == 0 ? "5" : "1");
        }
    }
    expect_contains(shell_read(".backtick/1/mixed-leaf701.yaml"), "hundreds: 7");
}

Test(plans, discovery_finds_every_leaf_whatever_it_guessed)
{
    /* Of 1,000 numbers, 334 have two leaves and 13 have three. */
    json_t *test = run_json(0, "$PROGRAMS/wide --test ragged");
    expect_json(test, "runs", "1360");
    expect_json(test, "complete", "true");
}
