#include "tests/support/cases.h"
#include "tests/support/report.h"

#define SEAMS "\"$PROGRAMS/seams\""
#define RECORDS "backtick show --format jsonl | tail -n +2"

static json_t *outcomes_of(json_t *test)
{
    return json_object_get(test, "outcomes");
}

Test(seams, libc_answers_from_the_simulation)
{
    static const struct expected_case cases[] = {
        {"clocks_are_virtual", "pass", .runs = 1},
        {"only_a_nodes_wall_clock_is_skewed", "pass", .runs = 1},
        {"sleeps_are_virtual", "pass", .runs = 1},
        {"the_machine_is_the_same_everywhere", "pass", .runs = 1},
        {"draws_follow_the_seed", "pass", .runs = 0},
        {"a_draw_on_one_node", "pass", .runs = 0},
        {"a_restart_draws_afresh", "pass", .runs = 0},
        {"a_given_seed_keeps_its_meaning", "pass", .runs = 1},
        {"seeded_from_the_date", "pass", .outcomes = "0; 1; 2; "},
        {"seeded_from_the_uptime", "pass", .runs = 0},
        {"heap_order", "pass", .outcomes = "falling; rising; "},
        {"each_run_starts_afresh", "pass", .outcomes = "key 0, descriptor 3; "},
        {"mappings_are_undone", "pass", .runs = 0},
        {"address_space_is_used_again", "pass", .runs = 1},
        {"addresses", "pass", .runs = 1},
        {"sweep", "fail", .says = {"mark != 0"}},
        {"output", "fail", .says = {"SIGABRT"}},
        {"a_printer_disturbs_nothing", "fail", .says = {"SIGABRT"}},
        {"padding", "pass", .runs = 0},
        {"a_large_local", "pass", .runs = 0},
        {"allowed_reads", "pass", .runs = 0},
    };
    setenv("TZ", "JST-9", 1);
    setenv("LC_ALL", "C.UTF-8", 1);
    expect_cases("seams", cases, ARRAY_LENGTH(cases));
}

Test(seams, a_mapping_has_the_same_address_in_every_run_and_every_process)
{
    static const char *const cases[][2] = {{"mappings_are_undone", "0x"},
                                           {"allowed_reads", "descriptor 512 at 0x"}};
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        json_t *outcomes[2];
        for (int seed = 1; seed <= 2; seed++) {
            json_t *tests = tests_of_run(shell_expect(
                0, "backtick run --json " SEAMS " --test %s --seed %d", cases[at][0], seed));
            outcomes[seed - 1] = outcomes_of(json_array_get(tests, 0));
        }
        cr_assert_eq(json_object_size(outcomes[0]), 1);
        expect_contains(json_object_iter_key(json_object_iter(outcomes[0])), cases[at][1]);
        cr_assert(json_equal(outcomes[0], outcomes[1]));
    }
}

Test(seams, every_source_of_randomness_follows_the_seed)
{
    json_t *first = outcomes_of(run_json(0, SEAMS " --test draws_follow_the_seed"));
    json_t *again = outcomes_of(run_json(0, SEAMS " --test draws_follow_the_seed"));
    cr_assert_eq(json_object_size(first), 5 * 10, "each source should differ in each run");
    cr_assert(json_equal(first, again));
}

Test(seams, a_draw_on_one_node_moves_nothing_on_another_and_is_never_complete)
{
    json_t *test = run_json(0, SEAMS " --test a_draw_on_one_node");
    expect_json(test, "runs", "4");
    expect_json(test, "complete", "false");
    cr_assert_eq(json_object_size(outcomes_of(test)), 1);
}

Test(seams, a_seed_taken_from_a_clock_is_never_complete)
{
    expect_json(run_json(0, SEAMS " --test seeded_from_the_date"), "complete", "false");
    expect_json(run_json(0, SEAMS " --test seeded_from_the_uptime"), "complete", "false");
}

Test(seams, a_late_run_of_a_fuzz_is_the_run_of_its_seed_alone)
{
    json_t *failure = late_failure("backtick run " SEAMS " --test sweep", 700).failure;
    const char *in_fuzz = shell_expect(0, RECORDS).out;
    shell_expect(1, "backtick replay");
    shell_expect(1, "rm -r .backtick; backtick run " SEAMS " --test sweep --seed %s --runs 1",
                 json_string_value(json_object_get(failure, "seed")));
    cr_assert_str_eq(shell_expect(0, RECORDS).out, in_fuzz);
}

Test(seams, the_environment_and_the_command_line_move_no_address)
{
    json_t *here = outcomes_of(run_json(0, SEAMS " --test addresses"));
    const struct result elsewhere =
        shell_expect(0, "cp " SEAMS " a_much_longer_name; env $(seq -f 'V%%g=some-value' 300) "
                        "backtick run --json a_much_longer_name --test addresses");
    cr_assert_eq(json_object_size(here), 1);
    cr_assert(json_equal(here, outcomes_of(json_item(shell_json(elsewhere.out), "tests", 0))));
}

Test(seams, output_is_recorded_at_its_tick_however_it_was_buffered)
{
    shell_expect(1, "backtick run " SEAMS " --test output");
    const char *rest = shell_expect(0, RECORDS).out;
    expect_lacks(rest, "silenced");
    static const char *const in_order[] = {
        "one 1\\n", "two\\n", "\"3\"", "\"tick\"", " four\\n", "five\\n", "missing: No such file",
        "six\\n"};
    for (size_t at = 0; at < ARRAY_LENGTH(in_order); at++) {
        expect_contains(rest, in_order[at]);
        rest = strstr(rest, in_order[at]);
    }
}

Test(seams, the_report_lists_each_allowance)
{
    const char *report = shell_expect(0, "backtick run " SEAMS " --test allowed_reads").out;
    expect_contains(report, "allowed: seams.c:");
    expect_contains(report, ": open the program (x300)");
    expect_contains(report, ": read its header (x300)");
}

Test(seams, shared_libraries_are_inside_the_simulation_too)
{
    shell_write("library.c", "#include <stdio.h>\n"
                             "#include <stdlib.h>\n"
                             "#include <sys/random.h>\n"
                             "#include <time.h>\n"
                             "#include <unistd.h>\n"
                             "static int calls;\n"
                             "static _Thread_local int own_calls;\n"
                             "long work(void) {\n"
                             "    long salt = 0;\n"
                             "    if (getrandom(&salt, sizeof salt, 0) < 0) abort();\n"
                             "    sleep(3600);\n"
                             "    printf(\"worked %ld %d %p\\n\", salt, rand(), malloc(1 << 20));\n"
                             "    return time(NULL) + calls++ + own_calls++;\n"
                             "}\n");
    shell_write("user.c", "#include <backtick.h>\n"
                          "#include <dlfcn.h>\n"
                          "long work(void), (*loaded)(void);\n"
                          "__attribute__((constructor)) static void load(void) {\n"
                          "    loaded = dlsym(dlopen(\"./plug.so\", RTLD_LAZY), \"work\");\n"
                          "}\n"
                          "BT_TEST(both, .runs = 50) {\n"
                          "    BT_CHECK(work() == 1735689600 + 3600);\n"
                          "    BT_CHECK(loaded() == 1735689600 + 7200);\n"
                          "}\n");
    shell_expect(0, "cc -O2 -D_FORTIFY_SOURCE=2 -shared -fPIC library.c -o libwork.so && "
                    "cp libwork.so plug.so");
    shell_expect(0, "backtick build user.c -o user -- -L. -lwork -Wl,-rpath,\"$PWD\"");
    expect_json(run_json(0, "user --record"), "runs", "50");
    expect_contains(shell_expect(0, RECORDS).out, "worked ");
    shell_expect(0, "backtick replay");
    /* Only the libraries allocate, so their blocks come from the simulated heap. */
    expect_contains(shell_expect(2, "backtick run user --limit heap_bytes=1500000").out,
                    "past the limit of 1500000 heap_bytes");
}

Test(seams, a_program_may_define_a_function_that_is_interposed)
{
    shell_write("own.c", "#include <backtick.h>\n"
                         "unsigned arc4random(void) { return 4; }\n"
                         "BT_TEST(own) { BT_CHECK(arc4random() == 4); }\n");
    expect_json(run_json(0, "own.c"), "complete", "true");
}
