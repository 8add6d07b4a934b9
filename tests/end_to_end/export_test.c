#include "tests/support/shell.h"

#define EXPORTED "\"$PROGRAMS/exported\""
#define DECISIONS "backtick show --format jsonl | grep '\"type\": *\"decision\"'"

Test(export, the_manual_shows_the_script_of_the_example)
{
    shell_expect(1, "backtick run \"$PROGRAMS/stale_read\"");
    const struct result script = shell_expect(0, "backtick script");
    expect_contains(shell_read(SOURCE_FOLDER "/docs/scripts.md"), script.out);
}

Test(export, a_script_fails_as_its_trace_did_until_the_bug_is_fixed)
{
    shell_expect(1, "backtick run \"$PROGRAMS/stale_read\"");
    expect_contains(shell_expect(0, "backtick script -o 'a bug.yaml'").err,
                    " --script 'a bug.yaml'\n");
    const char *recorded = shell_expect(0, DECISIONS).out;
    shell_expect(1, "rm -r .backtick; backtick run \"$PROGRAMS/stale_read\" --script a*.yaml");
    cr_assert_str_eq(shell_expect(0, DECISIONS).out, recorded);
    shell_expect(0, "backtick run \"$SOURCE/docs/examples/stale_read.c\" --script a* -- -DFIXED");
}

Test(export, a_bug_with_no_departure_is_pinned_by_its_plain_answers)
{
    shell_expect(1, "backtick run " EXPORTED " --test two_deposits");
    shell_expect(0, "backtick script -o s.yaml");
    expect_contains(shell_read("s.yaml"), "  - second#1: before first#2 ");
    expect_lacks(shell_read("s.yaml"), "out of turn");
    expect_contains(shell_expect(1, "backtick run " EXPORTED " --script s.yaml").out,
                    "the balance is 10");
    shell_expect(0,
                 "backtick run \"$SOURCE/tests/programs/exported.c\" --script s.yaml -- -DFIXED");
}

Test(export, awkward_choices_come_back_as_they_were)
{
    shell_expect(1, "backtick run " EXPORTED " --test awkward_words");
    shell_expect(0, "backtick script --full -o s.yaml");
    const char *recorded = shell_expect(0, DECISIONS).out;
    shell_expect(1, "rm -r .backtick; backtick run " EXPORTED " --script s.yaml");
    cr_assert_str_eq(shell_expect(0, DECISIONS).out, recorded);
}

Test(export, the_short_form_keeps_the_last_twenty_choices_and_the_full_form_all)
{
    shell_expect(0, "backtick run " EXPORTED " --test long_run --record --limit tasks=9");
    const char *script = shell_expect(0, "backtick script").out;
    expect_contains(script, "limits:\n  tasks: 9\n");
    expect_contains(script, "#31: ");
    expect_contains(script, "#50: ");
    expect_lacks(script, "#30: ");
    expect_lacks(script, "strict");
    expect_contains(shell_expect(0, "backtick script --full").out, "strict: true\n");
    cr_assert_str_eq(shell_expect(0, "backtick script --full | grep -c '^  - '").out, "50\n");
}

Test(export, random_runs_come_back_decision_for_decision_in_both_forms)
{
    for (int seed = 1; seed <= 16; seed++) {
        shell_expect(1, "backtick run \"$PROGRAMS/generated\" --mode fuzz --seed %d", seed);
        const char *recorded = shell_expect(0, DECISIONS).out;
        shell_expect(0, "backtick script -o short.yaml && backtick script --full -o full.yaml");
        for (int full = 0; full <= 1; full++) {
            shell_expect(
                1,
                "rm -r .backtick; backtick run \"$PROGRAMS/generated\" --strict --script %s.yaml",
                full ? "full" : "short");
            cr_assert_str_eq(shell_expect(0, DECISIONS).out, recorded, "seed %d, full %d", seed,
                             full);
        }
    }
}

Test(export, the_output_replaces_neither_the_trace_nor_its_program)
{
    shell_expect(1, "cp " EXPORTED " program && backtick run program --test two_deposits");
    shell_expect(0, "cp $(find .backtick -name '*.btrace') t.btrace && ln -s t.btrace link");
    expect_contains(shell_expect(2, "backtick script t.btrace -o link").err, "give -o another");
    expect_contains(shell_expect(2, "backtick script t.btrace -o program").err, "give -o another");
    expect_contains(shell_expect(2, "backtick script t.btrace -o no/s.yaml").err,
                    "no/s.yaml: No such file");
    shell_expect(0, "cmp program " EXPORTED " && backtick script t.btrace");
}
