#include "tests/support/report.h"

/* The index of the last trace's first decision at this point. */
static long decision_at(const char *point)
{
    const struct result line = shell_expect(
        0, "backtick show --format jsonl | grep '\"type\": *\"decision\"' | grep -m1 '\"%s\"'",
        point);
    return (long)json_integer_value(json_object_get(shell_json(line.out), "index"));
}

Test(replay, a_trace_finds_its_own_build_after_the_source_has_changed)
{
    shell_expect(1, "cp \"$SOURCE/tests/programs/tickets.c\" . && backtick run tickets.c");
    shell_expect(0, "backtick run tickets.c -- -DFIXED");
    const struct result result =
        shell_expect(1, "cd / && backtick replay \"$OLDPWD\"/.backtick/1/*.btrace");
    expect_contains(result.out, "replays exactly");
    expect_lacks(result.out, "has changed");
}

Test(replay, names_the_first_difference_in_a_changed_program)
{
    shell_expect(1, "cp $PROGRAMS/tickets . && backtick run tickets");
    shell_expect(0, "backtick build \"$SOURCE/tests/programs/tickets.c\" -o tickets -- -DFIXED");
    const struct result result = shell_expect(2, "backtick replay");
    expect_contains(result.out, "tickets has changed since the trace was recorded");
    expect_contains(result.out, "first difference is at tick 4");
    expect_contains(result.out, "sold becomes 2");

    expect_contains(shell_expect(2, "rm tickets && backtick replay").err, "--program");
    shell_expect(1, "backtick replay --program $PROGRAMS/tickets");
    expect_contains(shell_expect(2, "backtick replay --program $PROGRAMS/stock").err,
                    "unknown test");
}

Test(replay, repeats_a_choice_that_mode_deterministic_refused)
{
    shell_expect(2, "backtick run $PROGRAMS/stock --mode deterministic");
    expect_contains(shell_expect(2, "backtick replay").out, "replays exactly");
}

Test(edit, by_value_and_by_pick_give_the_same_passing_run)
{
    shell_expect(1, "backtick run $PROGRAMS/stock --mode exhaustive");
    shell_expect(0, "cp .backtick/1/*.btrace bad");
    const long decision = decision_at("stock");
    shell_expect(0, "backtick edit bad --decision %ld --value 15 -o by_value", decision);
    shell_expect(0, "backtick edit bad --decision %ld --pick 0 -o by_pick", decision);
    shell_expect(0, "backtick diff by_value by_pick && backtick replay by_value");
}

Test(edit, keeps_the_later_departures)
{
    shell_expect(0, "backtick run $PROGRAMS/searches --test six_ways --record");
    shell_expect(0, "backtick edit --decision 1 --pick 1 -o off");
    expect_contains(shell_expect(0, "backtick edit off --decision 0 --value 3 -o large").out,
                    "1 kept, 0 no longer apply");
    expect_contains(shell_expect(0, "backtick show large").out, "3 off");
}

Test(edit, takes_a_value_that_the_trace_does_not_list)
{
    shell_expect(0,
                 "backtick run $PROGRAMS/searches --test rare_draw --leaf 1 --mode plain --record");
    const long decision = decision_at("ticket");
    expect_contains(shell_expect(1, "backtick edit --decision %ld --value 77 -o new", decision).out,
                    "drew 77");
    expect_contains(shell_expect(2, "backtick edit --decision %ld --value 500 -o no", decision).err,
                    "no option '500'");
}

Test(edit, an_axis_moves_the_run_to_another_leaf)
{
    shell_expect(0, "backtick run $PROGRAMS/searches --test nested --leaf 3 --record");
    shell_expect(0, "backtick edit --decision 0 --value 0 -o new && backtick replay new");
    const struct result script = shell_expect(0, "backtick script new");
    expect_contains(script.out, "cached: 0");
    expect_lacks(script.out, "slots");
}

Test(edit, refuses_what_it_cannot_do_and_writes_nothing)
{
    shell_expect(0, "backtick run $PROGRAMS/searches --test six_ways --record");
    static const char *const cases[][2] = {
        {"--decision 2 --pick 0 -o new", "no decision 2; they run from 0 to 1"},
        {"--decision 0 --pick 3 -o new", "no pick 3; they run from 0 to 2"},
        {"--decision 0 --value 7 -o new", "it has choose 1, choose 2, choose 3"},
        {"--decision 0 -o new", "either --pick K or --value TEXT"},
        {"--decision 0 --pick 1", "needs -o NEW"},
        {"--decision 0 --pick 1 -o .backtick/1/six_ways.btrace", "would overwrite"},
        {"--decision 0 --pick 1 -o missing/new", "missing/new: No such file"},
    };
    for (size_t at = 0; at < sizeof cases / sizeof cases[0]; at++) {
        expect_contains(shell_expect(2, "backtick edit %s", cases[at][0]).err, cases[at][1]);
    }
    shell_expect(1, "test -e new");
}
