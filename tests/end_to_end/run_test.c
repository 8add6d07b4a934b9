#include "recorder/worker/worker.h"
#include "tests/support/report.h"

Test(run, tells_a_failure_in_fifteen_lines_and_its_last_line_is_the_next_command)
{
    const struct result result = shell_expect(1, "backtick run \"$SOURCE/tests/programs/stock.c\"");
    cr_assert(count_lines(result.out) <= 15, "%s", result.out);
    expect_contains(result.out, "FAIL  sees_every_delivery");
    expect_contains(result.out, formatted("check at %s: told of ",
                                          source_place(TEST_PROGRAMS "stock.c", "level == 15")));
    json_t *test = json_item(shell_json(shell_read(".backtick/1/results.json")), "tests", 0);
    const char *seed = json_string_value(json_object_get(json_item(test, "failures", 0), "seed"));
    expect_contains(result.out, formatted("seed %s,", seed));
    expect_contains(result.out, "stock#1: reveal ");
    expect_contains(result.out, "next:   backtick debug .backtick/1/sees_every_delivery.btrace\n");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
}

Test(run, sums_up_many_departures)
{
    const struct result result =
        shell_expect(1, "backtick run $PROGRAMS/searches --test many_departures");
    cr_assert(count_lines(result.out) <= 15, "%s", result.out);
    expect_contains(result.out, "departures from the plain schedule, ending with:");
}

Test(run, every_run_starts_from_the_same_globals)
{
    expect_json(run_json(0, "$PROGRAMS/searches --test starts_afresh"), "runs", "100000");
}

Test(run, is_complete_only_after_every_combination_without_a_draw)
{
    json_t *test = run_json(0, "$PROGRAMS/searches --test six_ways");
    expect_json(test, "complete", "true");
    /* The plain run, the samples, and then each combination. */
    expect_json(test, "runs", "263");
    test = run_json(0, "$PROGRAMS/searches --test six_ways --mode exhaustive --runs 6");
    expect_json(test, "complete", "true");
    expect_json(test, "outcomes", "{'1 off':1,'1 on':1,'2 off':1,'2 on':1,'3 off':1,'3 on':1}");

    test = run_json(0, "$PROGRAMS/searches --test six_ways --mode plain");
    expect_json(test, "complete", "false");
    expect_json(test, "outcomes", "{'1 on':1}");
    expect_json(run_json(0, "$PROGRAMS/searches --test draws --mode exhaustive"), "complete",
                "false");

    test = run_json(0, "$PROGRAMS/searches --test draws --runs 100");
    expect_json(test, "complete", "false");
    expect_json(test, "runs", "100");
    cr_assert(json_object_size(json_object_get(test, "outcomes")) == 2);
}

Test(run, showing_nothing_is_inconclusive)
{
    expect_contains(
        shell_expect(3,
                     "backtick run $PROGRAMS/searches --test six_ways --mode exhaustive --runs 5")
            .out,
        "the budget ran out");
    expect_contains(shell_expect(3, "backtick run $PROGRAMS/searches --test always_halts").out,
                    "every run halted: not today");
    expect_contains(shell_expect(3, "backtick run $PROGRAMS/searches --test wishful").out,
                    "\"a three\" never held");
}

Test(run, a_label_that_no_test_reaches_counts_only_when_all_run)
{
    shell_write("idle.c", "#include <backtick.h>\n"
                          "void unused(void) { BT_SOMETIMES(true, \"far away\"); }\n"
                          "BT_TEST(one) {}\n"
                          "BT_TEST(two) {}\n");
    shell_expect(0, "backtick build idle.c -o idle");
    expect_contains(shell_expect(3, "backtick run idle").out, "\"far away\" was never reached");
    shell_expect(0, "backtick run idle --test one");
}

Test(run, a_failure_outranks_an_error_and_an_error_a_doubt)
{
    shell_expect(2, "backtick run $PROGRAMS/searches --mode deterministic --test six_ways "
                    "--test always_halts");
    shell_expect(1, "backtick run $PROGRAMS/searches --mode deterministic --test six_ways "
                    "--test grid");
}

Test(run, numbers_leaves_with_the_first_axis_fastest)
{
    json_t *test = run_json(1, "$PROGRAMS/searches --test grid");
    static const char *const verdicts[] = {"'pass'", "'pass'",   "'fail'",
                                           "'pass'", "'halted'", "'fail'"};
    for (size_t id = 0; id < 6; id++) {
        expect_json(json_item(test, "leaves", id), "verdict", verdicts[id]);
    }
    expect_json(json_item(test, "leaves", 4), "choices", "{'copies':2,'status':'404'}");
    expect_json(json_item(test, "failures", 1), "trace", "'.backtick/1/grid-leaf5.btrace'");
    expect_contains(shell_expect(1, "backtick run $PROGRAMS/searches --test grid").out,
                    "the same in 1 more leaf: 5");
}

Test(run, finds_an_axis_that_only_one_branch_has)
{
    expect_json(run_json(0, "$PROGRAMS/searches --test nested"), "leaves",
                "[{'choices':{'cached':0},'id':0,'runs':1,'verdict':'pass'},"
                "{'choices':{'cached':1,'slots':1},'id':1,'runs':1,'verdict':'pass'},"
                "{'choices':{'cached':1,'slots':2},'id':2,'runs':1,'verdict':'pass'},"
                "{'choices':{'cached':1,'slots':4},'id':3,'runs':1,'verdict':'pass'}]");
}

Test(run, runs_one_leaf_by_id_or_by_values)
{
    json_t *test = run_json(0, "$PROGRAMS/searches --test nested --leaf 2");
    expect_json(test, "outcomes", "{'2 slots':1}");
    expect_json(test, "complete", "false");
    expect_json(run_json(0, "$PROGRAMS/searches --test nested --leaf cached=1,slots=4"), "outcomes",
                "{'4 slots':1}");
}

Test(run, the_printed_command_repeats_a_fuzz_failure_in_one_run)
{
    shell_expect(1, "backtick run $PROGRAMS/searches --test rare_draw --runs 5000 >report");
    expect_contains(shell_expect(1, "eval \"$(sed -n 's/^  repeat: //p' report)\"").out, "(1 run;");
    shell_expect(0, "backtick diff .backtick/1/rare_draw-leaf1.btrace "
                    ".backtick/2/rare_draw-leaf1.btrace");
}

Test(run, keeps_going_and_keeps_one_trace_for_each_cause)
{
    json_t *test =
        run_json(1, "$PROGRAMS/searches --test two_causes --keep-going --mode exhaustive");
    expect_json(test, "runs", "5");
    expect_json(test, "failed_runs", "3");
    expect_json(test, "complete", "true");
    cr_assert(json_array_size(json_object_get(test, "failures")) == 2);
    expect_json(json_item(test, "failures", 0), "message", "'odd'");
    expect_json(json_item(test, "failures", 1), "message", "'last'");
    expect_json(run_json(1, "$PROGRAMS/searches --test two_causes --mode exhaustive"), "runs", "2");
}

Test(run, a_failure_that_only_discovery_met_is_reported)
{
    expect_contains(shell_expect(1, "backtick run $PROGRAMS/searches --test only_plain_fails").out,
                    "all plain");
}

Test(run, records_a_passing_run_where_it_is_told_to)
{
    expect_json(run_json(0, "$PROGRAMS/searches --test six_ways --record --out 'my runs'"), "trace",
                "'my runs/1/six_ways.btrace'");
    expect_contains(shell_expect(0, "backtick replay").out, "PASS");
}

Test(run, time_replaces_the_budget_of_runs)
{
    /* The test's own budget would take hours. A busy machine can only lengthen the time, as seen
     * from outside; the test's own share of it may be any length. */
    const double began = worker_clock();
    expect_json(run_json(0, "$PROGRAMS/bad_endings --test is_interrupted --leaf 1 --time 300ms"),
                "verdict", "'pass'");
    cr_assert(worker_clock() - began >= 0.3);
}

Test(run, an_unwritable_folder_does_not_hide_the_failure)
{
    shell_write("taken", "");
    const struct result result = shell_expect(1, "backtick run $PROGRAMS/tickets --out taken");
    expect_contains(result.out, "1 sold");
    expect_contains(result.out, "seed 1,");
    expect_contains(result.out, "no trace was saved: taken/");
}

Test(run, bad_input_gets_one_message)
{
    shell_write("notes.txt", "not a program\n");
    shell_write("trap.sh", "#!/bin/sh\ntouch started\n");
    shell_expect(0, "chmod +x trap.sh && mkdir empty");
    static const char *const cases[][2] = {
        {"run missing", "missing: No such file"},
        {"run missing.c", "missing.c: No such file"},
        {"run ./trap.sh", "not a backtick test program"},
        {"run /bin/true", "not a backtick test program"},
        {"run empty", "not a backtick test program"},
        {"run $PROGRAMS/tickets --fast", "unknown flag --fast"},
        {"run $PROGRAMS/tickets --test 'x*'", "no_ticket_is_sold_twice"},
        {"run $PROGRAMS/tickets no_ticket_is_sold_twice", "use --test"},
        {"run $PROGRAMS/tickets -- -O2", "no use for compiler flags"},
        {"run $PROGRAMS/tickets --mode fuz", "the nearest is 'fuzz'"},
        {"run $PROGRAMS/tickets --runs 0", "1 or more"},
        {"run $PROGRAMS/tickets --seed -1", "--seed: '-1'"},
        {"run $PROGRAMS/tickets --time soon", "--time: 'soon'"},
        {"run $PROGRAMS/tickets --limit tick=5", "the nearest is 'ticks'"},
        {"run $PROGRAMS/tickets --limit ticks=0", "ticks must be from 1"},
        {"run $PROGRAMS/searches --test grid --leaf 6", "from 0 to 5"},
        {"run $PROGRAMS/searches --test grid --leaf copy=1", "the nearest is 'copies'"},
        {"run $PROGRAMS/searches --test grid --leaf copies=9", "unknown value '9'"},
        {"run $PROGRAMS/tickets --script missing.yaml", "missing.yaml: No such file"},
        {"run $PROGRAMS/tickets --script empty", "holds no script"},
        {"replay", "no trace has been saved"},
        {"replay notes.txt", "notes.txt: not a"},
        {"edit notes.txt --decision 0 --pick 0 -o new", "notes.txt: not a"},
    };
    for (size_t at = 0; at < sizeof cases / sizeof cases[0]; at++) {
        const struct result result = shell_expect(2, "backtick %s", cases[at][0]);
        expect_contains(result.err, cases[at][1]);
        cr_assert(count_lines(result.err) == 1 && result.out[0] == '\0', "%s:\n%s%s", cases[at][0],
                  result.out, result.err);
    }
    shell_expect(1, "test -e started");
}

Test(run, a_compile_error_shows_the_compiler_and_leaves_nothing_behind)
{
    shell_write("broken.c", "#include <backtick.h>\nBT_TEST(one) { oops }\n");
    expect_contains(shell_expect(2, "backtick run broken.c").err, source_place("broken.c", "oops"));
    cr_assert_str_eq(shell_expect(0, "ls .backtick").out, "");
}
