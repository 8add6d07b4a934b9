#include "engine/base/array.h"
#include "tests/support/report.h"

#define REVISED "\"$PROGRAMS/revised\""

static void export_bug(const char *bug)
{
    shell_expect(1, "backtick run " REVISED " --test %s --mode exhaustive", bug);
    shell_expect(0, "backtick script -o %s.yaml", bug);
}

static const char *run_on_revision(int code, const char *bug, const char *revision)
{
    return shell_expect(code,
                        "sed 's/^test: .*/&_%s/' %s.yaml > s.yaml; "
                        "backtick run " REVISED " --script s.yaml --runs 2000",
                        revision, bug)
        .out;
}

Test(regression, a_script_outlives_unrelated_edits_and_passes_once_its_bug_is_fixed)
{
    static const char *const bugs[][2] = {{"booking", "booked twice"},
                                          {"reading", "a stale read"},
                                          {"copying", "acknowledged too soon"}};
    static const char *const edits[] = {"idle_task", "yield", "log", "draw", "reordered", "all"};
    for (size_t bug = 0; bug < ARRAY_LENGTH(bugs); bug++) {
        export_bug(bugs[bug][0]);
        for (size_t edit = 0; edit < ARRAY_LENGTH(edits); edit++) {
            const char *report = run_on_revision(1, bugs[bug][0], edits[edit]);
            expect_contains(report, bugs[bug][1]);
            /* Only a yield changes the counts of the names that the pins use. */
            if (strcmp(edits[edit], "yield") != 0 && strcmp(edits[edit], "all") != 0) {
                expect_contains(report, "(1 run");
            }
        }
        expect_contains(run_on_revision(0, bugs[bug][0], "fixed"), " nearby schedules");
    }
}

Test(regression, a_rare_failure_is_found_again_when_a_new_yield_shifts_its_counts)
{
    shell_write("s.yaml", "backtick: 1\ntest: tearing\npins: [after n1/main#2999: crash n1]\n");
    expect_json(run_json(1, REVISED " --script s.yaml"), "runs", "1");
    shell_expect(0, "sed -i s/tearing/tearing_yield/ s.yaml");
    shell_expect(0, "backtick run " REVISED " --script s.yaml --mode plain");
    expect_json(run_json(1, REVISED " --script s.yaml --runs 3"), "runs", "3");
}

Test(regression, a_pin_never_turns_a_correct_wait_into_a_hang)
{
    shell_write("s.yaml", "backtick: 1\ntest: spinning\nlimits: {ticks: 100}\nruns: 20\n"
                          "pins: [test#5000: before raiser#1]\n");
    expect_contains(shell_expect(0, "backtick run " REVISED " --script s.yaml").out, "prevented");
}

Test(regression, a_script_outlives_moved_lines)
{
    shell_expect(1, "backtick run \"$PROGRAMS/tickets\"");
    shell_expect(0, "backtick script -o s.yaml; "
                    "sed 's/^{/\\n\\n{/' \"$SOURCE/tests/programs/tickets.c\" > tickets.c");
    expect_json(run_json(1, "tickets.c --script s.yaml --strict"), "runs", "1");
}

Test(regression, a_fix_that_rules_out_the_schedule_says_which_pins_and_why)
{
    export_bug("copying");
    const char *report = run_on_revision(0, "copying", "fixed");
    expect_contains(report, "prevented: 'test#2: before n2/main#2' (line ");
    expect_contains(report, "test waits for a message labelled done");
    shell_write("lock.yaml", "backtick: 1\ntest: booking\npins:\n  - quick#1: before slow#1\n"
                             "  - slow#5: before quick#2\n");
    shell_expect(1, "backtick run " REVISED " --script lock.yaml --strict");
    expect_contains(run_on_revision(0, "lock", "fixed"), "slow waits for an item of key");
}

Test(regression, a_half_fix_survives_the_exact_schedule_and_fails_a_neighbour)
{
    export_bug("reading");
    expect_contains(run_on_revision(1, "reading", "half_fixed"), "one near it");
    shell_expect(0, "backtick run " REVISED " --script s.yaml --mode plain --strict");
}

static struct result run_pins(const char *pins, const char *flags)
{
    struct text yaml = {0};
    text_format(&yaml, "backtick: 1\ntest: every_kind\npins:\n- %s\n", pins);
    shell_write("s.yaml", yaml.bytes);
    text_free(&yaml);
    return shell("backtick run " REVISED " --script s.yaml %s", flags);
}

Test(regression, a_written_pin_reaches_every_kind_of_decision)
{
    static const char *const rows[][2] = {
        {"second#1: before first#1", "second#1: before first#1"},
        {"test choice#1: 3", "test choice#1: choose 3"},
        {"die#1: 6", "die#1: draw 6"},
        {"disk full#1: fail", "disk full#1: fail"},
        {"total#1: next 2", "total#1: next 2"},
        {"total#1: before observe#1\n- seen#1: reveal 0", "instead of reveal 1"},
        {"prefix#1: release [1]", "prefix#2: release [2, 3]"},
        {"subset#1.2: hold 20", "subset#2.2: release 20"},
        {"shuffle#1.1: place 30", "shuffle#1.1: place 30"},
        {"n1->n2 copy#1: drop", "n1->n2 copy#1: drop"},
        {"n1->n2 copy#1: duplicate", "after n1->n2 copy copy#1"},
        {"n1->n2 copy delay#1: 5", "n1->n2 copy delay#1: delay 0.000005 ms"},
        {"n1->n2 copy delay#1: 250us", "n1->n2 copy delay#1: delay 0.250 ms"},
        {"after n1/main#2: crash n1\n- after n1->n2 copy#1: restart n1", "after n1/main.2#1"},
        {"after n1/main#1: isolate n1\n- partition#1.2: take n2", "partition#1.2: take n2"},
        {"after n1/main#1: stall node n2\n- n2 stall#1: draw 0", "n2 stall#1: draw 0"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        const struct result result = run_pins(rows[at][0], "--strict --record");
        cr_assert_eq(result.code, 0, "%s: %s%s", rows[at][0], result.out, result.err);
        expect_contains(shell_expect(0, "backtick script --full").out, rows[at][1]);
    }
}

Test(regression, a_misspelt_verb_is_an_error_and_not_a_prevented_pin)
{
    static const char *const rows[][2] = {{"n1->n2 copy#1: dorp", "'drop'"},
                                          {"after n1/main#1: crsh n1", "'crash'"},
                                          {"prefix#1: relaese [1]", "'release'"}};
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        const struct result result = run_pins(rows[at][0], "");
        cr_assert_eq(result.code, 2, "%s", result.out);
        expect_contains(result.out, "s.yaml:4: unknown verb");
        expect_contains(result.out, rows[at][1]);
    }
}

/* "wake" is a letter away from the verb "take", and "bake" from both, but only "wake" is on offer.
 */
Test(regression, a_name_in_an_option_is_not_taken_for_a_verb)
{
    shell_write("t.c",
                "#include <backtick.h>\n"
                "static void wait(void *unused) { bt_receive(&(bt_message){0}, BT_FOREVER); }\n"
                "BT_TEST(t) {\n"
                "    bt_spawn(\"take_ticket\", wait, NULL);\n"
                "    bt_spawn(\"take_ticket\", wait, NULL);\n"
                "    bt_settle();\n"
                "    bt_send(bt_node_self(), \"go\", NULL, 0);\n"
                "    bt_settle();\n"
                "}\n");
    shell_write("s.yaml", "backtick: 2\ntest: t\npins:\n- test inbox#1: wake test\n");
    expect_contains(shell_expect(0, "backtick run t.c --script s.yaml").out, "prevented: ");
    shell_expect(0, "sed -i s/wake/bake/ s.yaml");
    expect_contains(shell_expect(2, "backtick run t.c --script s.yaml").out,
                    "the nearest is 'wake'");
    shell_expect(0, "sed -i 's/bake test/baker/' s.yaml");
    expect_contains(shell_expect(0, "backtick run t.c --script s.yaml").out, "prevented: ");
}

Test(regression, no_pin_goes_unused_in_silence)
{
    static const char *const pins[] = {
        "second#9: before first#1",
        "second#1: before first#9",
        "test choice#1: 4",
        "die#1: 1000",
        "die#2: 1",
        "prefix#1: release [2]",
        "subset#1: hold 20",
        "subset#1.9: hold 20",
        "first#1: drop",
        "n1->n2 copy#2: drop",
        "after n1/main#1: restart n1",
        "die#1: before first#1",
    };
    for (size_t at = 0; at < ARRAY_LENGTH(pins); at++) {
        const struct result result = run_pins(pins[at], "--runs 5");
        cr_assert_eq(result.code, 0, "%s: %s", pins[at], result.out);
        expect_contains(result.out, "prevented: ");
        cr_assert_eq(run_pins(pins[at], "--strict").code, 2, "%s", pins[at]);
    }
}
