/* The mistakes of a first day. */
#include "tests/support/shell.h"

static void save_a_failure(void)
{
    shell_expect(1, "backtick run $PROGRAMS/stale_read --mode exhaustive");
    shell_expect(0, "backtick script -o stale.yaml");
}

Test(first_day, an_output_replaces_only_a_file_of_its_own_kind, .init = save_a_failure)
{
    static const struct {
        const char *words;
        int code;
    } commands[] = {
        {"script -o", 0},
        {"shrink -o", 0},
        {"edit .backtick/1/stale_read.btrace --decision 5 --pick 1 -o", 1},
        {"report .backtick --html", 1},
        {"report .backtick --junit", 1},
    };
    shell_write("mine.c", "int work_of_a_week;\n");
    for (size_t at = 0; at < sizeof commands / sizeof commands[0]; at++) {
        /* A report of a failure exits 1 whatever else goes wrong. */
        const int refusal = strncmp(commands[at].words, "report", 6) == 0 ? 1 : 2;
        expect_contains(shell_expect(refusal, "backtick %s mine.c", commands[at].words).err,
                        "mine.c is not a ");
        cr_assert_str_eq(shell_read("mine.c"), "int work_of_a_week;\n");
        for (int round = 0; round < 2; round++) {
            shell_expect(0, "printf .backtick/1/stale_read.btrace > .backtick/last");
            expect_lacks(
                shell_expect(commands[at].code, "backtick %s own%zu", commands[at].words, at).err,
                "backtick:");
        }
    }
}

Test(first_day, a_word_in_the_wrong_place_is_shown_the_right_one, .init = save_a_failure)
{
    static const char *const cases[][2] = {
        {"run $SOURCE/docs/examples/stale_read.c -DFIXED", "go last, after '--'"},
        {"run $SOURCE/docs/examples/stale_read.c stale.yaml", "give a script with --script"},
        {"run .backtick/1/stale_read.btrace", "'backtick replay'"},
        {"run $PROGRAMS/tickets --script stale.yaml", "is for the program stale_read"},
        {"help rnu", "the nearest is 'run'"},
    };
    for (size_t at = 0; at < sizeof cases / sizeof cases[0]; at++) {
        expect_contains(shell_expect(2, "backtick %s", cases[at][0]).err, cases[at][1]);
    }
}

Test(first_day, a_folder_of_scripts_may_hold_the_profile_and_old_bundles, .init = save_a_failure)
{
    shell_write("backtick.yaml", "runs: 10\n");
    const char *listed = shell_expect(0, "backtick list $PROGRAMS/stale_read --script .").out;
    expect_contains(listed, "stale.yaml");
    expect_lacks(listed, ".backtick");
}

Test(first_day, a_body_that_never_waits_is_told_so)
{
    shell_write("hasty.c", "#include <backtick.h>\n"
                           "static void boot(void *unused) { BT_CHECK(false); }\n"
                           "BT_TEST(hasty) { bt_node_start(\"n1\", boot, NULL); }\n");
    expect_contains(shell_expect(2, "backtick run hasty.c").out,
                    "the task function boot was spawned but ran in no run");
}

Test(first_day, each_assert_is_one_cause)
{
    shell_write("two.c", "#include <assert.h>\n#include <backtick.h>\n#include <stdlib.h>\n"
                         "BT_TEST(two) {\n"
                         "    int which = bt_choose(NULL, 0, 1);\n"
                         "    for (int n = bt_choose(NULL, 0, 1, 2, 3); n > 0; n--) bt_yield();\n"
                         "    assert(which != 0);\n"
                         "    assert(which != 1);\n"
                         "}\n");
    const json_t *report =
        shell_json(shell_expect(1, "backtick run two.c --keep-going --json").out);
    const json_t *test = json_array_get(json_object_get(report, "tests"), 0);
    cr_assert_eq(json_array_size(json_object_get(test, "failures")), 2);
}

Test(first_day, a_preemption_names_the_line_where_the_thread_was_left)
{
    shell_write("race.c", "#include <backtick.h>\nstatic int flag;\n"
                          "static void look(void *unused) { bt_yield(); BT_CHECK(flag); }\n"
                          "static void set(void *unused) {\n"
                          "    bt_yield();\n"
                          "    flag = 1;\n"
                          "}\n"
                          "BT_TEST(race) { bt_spawn(\"set\", set, 0); bt_spawn(\"look\", look, 0);"
                          " bt_settle(); }\n");
    const char *place = source_place("race.c", "bt_yield();\n    flag");
    expect_contains(shell_expect(1, "backtick run race.c --mode exhaustive").out,
                    formatted("look#2: before set#2  %s", place));
    expect_contains(shell_expect(0, "backtick explain").out,
                    formatted("look runs (race.c:3) before set runs (%s)", place));
}
