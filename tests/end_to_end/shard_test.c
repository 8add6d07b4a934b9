#include "tests/support/report.h"

#include "recorder/suite/merge/collect.h"
#include "tests/support/cases.h"

#define SPREAD "backtick run $PROGRAMS/spread --no-shrink "

static void run_shards(unsigned count, const char *flags)
{
    shell_expect(0,
                 "rm -rf parts; for number in $(seq %u); do " SPREAD
                 "--out parts --shard $number/%u %s; test $? -le 1 || exit; done",
                 count, count, flags);
}

static const struct test_result *merge(const char *folder, struct results *results)
{
    struct error error;
    cr_assert(collect_bundles(&folder, 1, results, &error), "%s", error.message);
    return &results->programs.items[0].tests.items[0];
}

static void expect_same_tallies(const struct tallies *whole, const struct tallies *parts)
{
    cr_assert_eq(parts->all.count, whole->all.count);
    ARRAY_EACH (tally, &whole->all) {
        const struct tally *found = tallies_find(parts, tally->label);
        cr_assert(found != NULL && found->count == tally->count, "%s", tally->label);
    }
}

/* Returns the exit code of the whole search. */
static int expect_no_gap_or_overlap(unsigned count, const char *flags, bool is_complete)
{
    const struct result run = shell("rm -rf whole; " SPREAD "--json --out whole %s", flags);
    tests_of_run(run);
    run_shards(count, flags);
    struct results results[2] = {0};
    const struct test_result *whole = merge("whole", &results[0]);
    const struct test_result *parts = merge("parts", &results[1]);
    cr_assert(parts->verdict == whole->verdict && parts->runs == whole->runs &&
                  parts->ticks == whole->ticks && parts->failed_runs == whole->failed_runs &&
                  parts->complete == is_complete && whole->complete == is_complete &&
                  parts->leaves.count == whole->leaves.count,
              "%u shards of %s:\n%s", count, flags,
              shell("backtick report whole; backtick report parts").out);
    for (size_t at = 0; at < whole->leaves.count; at++) {
        cr_assert(parts->leaves.items[at].runs == whole->leaves.items[at].runs &&
                  parts->leaves.items[at].verdict == whole->leaves.items[at].verdict);
    }
    for (int kind = 0; kind < TALLY_FIXED; kind++) {
        expect_same_tallies(&whole->tallies[kind], &parts->tallies[kind]);
    }
    if (whole->failures.count > 0) {
        cr_assert(parts->failures.items[0].run == whole->failures.items[0].run &&
                  parts->failures.items[0].seed == whole->failures.items[0].seed);
    }
    results_free(&results[0]);
    results_free(&results[1]);
    shell_expect(run.code, "backtick report parts");
    return run.code;
}

Test(shard, every_path_of_a_tree_is_in_exactly_one)
{
    for (unsigned count = 1; count <= 7; count += 2) {
        expect_no_gap_or_overlap(count, "--test paths --mode exhaustive", true);
    }
    expect_no_gap_or_overlap(2, "--test tree --mode exhaustive --jobs 3", true);
    expect_no_gap_or_overlap(8, "--test rare_sight --mode exhaustive", true);
}

Test(shard, every_seed_is_in_exactly_one)
{
    expect_no_gap_or_overlap(3, "--test paths --mode fuzz --runs 200 --seed 5", false);
    expect_no_gap_or_overlap(4, "--test paths --mode fuzz --runs 2", false);
    /* About one run in 300 fails, so there are failures to compare at any seed. */
    cr_assert_eq(expect_no_gap_or_overlap(
                     3, "--test three_causes --mode fuzz --runs 5000 --keep-going", false),
                 1);
}

Test(shard, every_leaf_is_in_exactly_one)
{
    expect_no_gap_or_overlap(3, "--test many_leaves --runs 8", false);
    expect_no_gap_or_overlap(2, "--test tree --mode plain", false);
}

Test(shard, all_come_to_the_same_decision_in_auto)
{
    expect_no_gap_or_overlap(3, "--test paths", true);
    expect_no_gap_or_overlap(3, "--test draws_late --runs 2500", false);
}

Test(shard, sometimes_and_halts_are_judged_over_all)
{
    run_shards(3, "--test rare_sight --mode exhaustive");
    expect_contains(shell_expect(0, "backtick report parts").out, "(6 runs, complete;");
    expect_contains(shell_read("parts/1/results.json"), "\"complete\": false");
    run_shards(2, "--test rare_sight --mode plain");
    expect_contains(shell_expect(3, "backtick report parts").out, "\"a six\" never held");

    shell_write("idle.c", "#include <backtick.h>\n"
                          "void unused(void) { BT_SOMETIMES(true, \"far away\"); }\n"
                          "BT_TEST(one) {}\n");
    shell_expect(0,
                 "backtick build idle.c -o idle && for part in 1/2 2/2; do "
                 "backtick run idle --shard $part --out idle_parts && backtick run "
                 "$PROGRAMS/searches --test always_halts --shard $part --out halts || exit; done");
    expect_contains(shell_expect(3, "backtick report idle_parts").out, "was never reached");
    expect_contains(shell_expect(3, "backtick report halts").out, "every run halted: not today");
}

Test(shard, each_script_is_run_by_one)
{
    shell_expect(0, SPREAD "--test lottery --runs 1 --record && mkdir scripts && "
                           "backtick script -o scripts/a.yaml && cp scripts/a.yaml scripts/b.yaml");
    run_shards(3, "--script scripts --runs 5");
    expect_contains(shell_expect(0, "backtick report parts").out, "2 tests: 2 pass");
    expect_contains(shell_read("parts/3/results.json"), "\"runs\": 0,");
}

Test(shard, a_set_that_is_not_whole_never_passes)
{
    run_shards(3, "--test paths");
    const char *printed = shell_expect(3, "backtick report parts/1 parts/3").out;
    expect_contains(printed, "shard 2/3 is missing");
    expect_lacks(printed, "PASS");

    shell_expect(0, SPREAD "--test paths --shard 2/3 --out again");
    expect_contains(shell_expect(3, "backtick report parts again").out,
                    "shard 2/3 is there twice, in parts/2 and again/1");
    shell_expect(0, "backtick report parts/1 again parts/3");

    shell_expect(0, SPREAD "--test paths --shard 2/3 --seed 2 --out seed");
    expect_contains(shell_expect(3, "backtick report parts/1 seed parts/3").out,
                    "shard 2/3 in seed/1 has other settings: seed 2");
    shell_expect(0, "sed -i 's/\"build\": \"/&0/' again/1/results.json");
    expect_contains(shell_expect(3, "backtick report parts/1 again parts/3").out,
                    "shard 2/3 in again/1 is from another build");
    shell_expect(0, "sed -i 's/\"number\": 2/\"number\": 4/' again/1/results.json");
    expect_contains(shell_expect(2, "backtick report again").err, "from 1 to its 'count'");
}

Test(shard, one_that_did_not_finish_its_part_leaves_the_whole_inconclusive)
{
    shell_expect(3, "for part in 1/2 2/2; do " SPREAD
                    "--test paths --mode exhaustive --runs 20 --shard $part; done");
    expect_contains(shell_expect(3, "backtick report .backtick").out, "the budget ran out");
}

Test(shard, bad_usage_is_refused)
{
    static const char *const parts[] = {"0/4", "5/4", "1/0", "1", "/", "1/2/3", "-1/2", "1/10001"};
    for (size_t at = 0; at < ARRAY_LENGTH(parts); at++) {
        expect_contains(shell_expect(2, SPREAD "--shard=%s", parts[at]).err, "I from 1 to N");
    }
    expect_contains(shell_expect(2, SPREAD "--shard 1/2 --config soak").err, "--seed N");
}
