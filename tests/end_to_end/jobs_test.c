#include "tests/support/cases.h"
#include "tests/support/report.h"

#define SPREAD "backtick run $PROGRAMS/spread --no-shrink "

/* All that may differ is the time, and the number of the bundle. */
static const char *result_with(unsigned jobs, const char *flags)
{
    const struct result run = shell("rm -rf .backtick; " SPREAD "--json --jobs %u %s", jobs, flags);
    cr_assert(run.code != 2, "`%s` exited %d:\n%s", run.command, run.code, run.err);
    tests_of_run(run);
    shell_write("printed", run.out);
    return shell_expect(
               0, "grep -v '\"seconds\":' printed && "
                  "for trace in $(find .backtick -name '*.btrace' | sort); do "
                  "backtick show --format jsonl $trace >shown && tail -n +2 shown || exit; done")
        .out;
}

static const char *expect_alike(const char *flags)
{
    const char *alone = result_with(1, flags);
    const char *shared = result_with(4, flags);
    cr_assert(strcmp(alone, shared) == 0, "%s:\n%s\nbut with 4 jobs:\n%s", flags, alone, shared);
    return alone;
}

Test(jobs, an_exhaustive_search_is_the_same_with_any_number)
{
    expect_contains(expect_alike("--test tree"), "\"complete\": true");
    const char *result = expect_alike("--test tree --mode exhaustive");
    expect_contains(result, "\"complete\": true");
    expect_contains(result, "\"runs\": 7742,");
    expect_contains(expect_alike("--test tree --mode exhaustive --runs 1237"), "\"runs\": 3711,");
}

Test(jobs, the_first_failure_of_each_cause_is_the_same_with_any_number)
{
    expect_alike("--test three_causes");
    expect_alike("--test three_causes --keep-going");
    expect_contains(expect_alike("--test three_causes --mode exhaustive"), "\"run\": 499,");
    expect_contains(expect_alike("--test three_causes --keep-going --mode exhaustive"),
                    "\"run\": 2290,");
    expect_alike("--test three_causes --keep-going --mode fuzz --runs 3000 --seed 7");
}

Test(jobs, auto_gives_up_at_the_same_run_with_any_number)
{
    expect_contains(expect_alike("--test draws_late --runs 5000"), "\"complete\": false");
}

Test(jobs, the_default_budget_of_ticks_ends_at_the_same_run_with_any_number)
{
    expect_alike("--test long_runs");
}

Test(jobs, many_small_leaves_are_the_same_with_any_number)
{
    expect_alike("--test many_leaves --runs 40");
    expect_alike("--test many_leaves --runs 17 --mode fuzz --keep-going --seed 3");
}

Test(jobs, a_lost_process_costs_no_outcome_with_any_number)
{
    expect_contains(expect_alike("--test is_sometimes_killed --keep-going --runs 4000"),
                    "killed by SIGKILL");
    json_t *test = json_item(shell_json(shell_read("printed")), "tests", 0);
    json_int_t runs = json_integer_value(json_object_get(test, "failed_runs"));
    json_t *outcomes = json_object_get(test, "outcomes");
    for (void *at = json_object_iter(outcomes); at != NULL;
         at = json_object_iter_next(outcomes, at)) {
        runs += json_integer_value(json_object_iter_value(at));
    }
    cr_assert_eq(runs, json_integer_value(json_object_get(test, "runs")));
}

Test(jobs, a_script_is_the_same_with_any_number)
{
    shell_expect(0, SPREAD "--test lottery --runs 1 --record && backtick script -o a.yaml");
    expect_contains(expect_alike("--script a.yaml --runs 400"), "\"nearby_runs\"");
}

Test(jobs, a_late_run_of_a_fuzz_is_the_run_of_its_seed_alone)
{
    static const char records[] = "backtick show --format jsonl | tail -n +2";
    /* The runs take long enough for more workers to join. */
    shell_write("lottery.c", "#include <backtick.h>\n"
                             "BT_TEST(lottery, .mode = BT_FUZZ, .runs = 20000) {\n"
                             "    for (volatile int turn = 0; turn < 80000; turn++) {}\n"
                             "    for (int step = 0; step < 4; step++) bt_nondet();\n"
                             "    BT_CHECK(bt_random(\"ticket\", 700) != 77);\n}\n");
    shell_expect(0, "backtick build lottery.c -o lottery");
    const struct late_failure late = late_failure("backtick run lottery --no-shrink --jobs 1", 700);
    const char *expected = shell_expect(0, records).out;
    for (unsigned jobs = 1; jobs <= 3; jobs++) {
        json_t *tests = tests_of_run(shell_expect(
            1, "backtick run lottery --no-shrink --json --jobs %u --seed %d", jobs, late.seed));
        json_t *failure = json_item(json_array_get(tests, 0), "failures", 0);
        cr_assert(
            json_equal(json_object_get(failure, "run"), json_object_get(late.failure, "run")));
        cr_assert_str_eq(shell_expect(0, records).out, expected);
        shell_expect(1, "backtick run lottery --no-shrink --runs 1 --jobs %u --seed %s", jobs,
                     json_string_value(json_object_get(failure, "seed")));
        cr_assert_str_eq(shell_expect(0, records).out, expected);
    }
}

Test(jobs, a_bad_number_is_refused)
{
    expect_contains(shell_expect(2, SPREAD "--jobs 0").err, "--jobs: must be from 1 to 1024");
    shell_write("backtick.yaml", "jobs: 5000\n");
    expect_contains(shell_expect(2, SPREAD).err, "backtick.yaml:1");
}

Test(jobs, time_cuts_discovery_short)
{
    expect_contains(shell_expect(3, SPREAD "--test many_leaves --time 0.001ms").out,
                    "leaves found and more to find");
}

Test(jobs, a_fuzz_does_not_report_what_only_its_probe_held_fixed)
{
    expect_json(run_json(0, "$PROGRAMS/spread --test draws_and_allocates --runs 20"), "held_fixed",
                "[]");
    expect_json(run_json(0, "$PROGRAMS/spread --test draws_and_allocates --mode exhaustive"),
                "held_fixed", "['one heap layout']");
}
