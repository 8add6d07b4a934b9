/* The reduced search: that it misses nothing, how few runs it makes, and that neither depends on
 * how it is divided. */
#include "engine/base/array.h"
#include "tests/support/cases.h"
#include "tests/support/report.h"

#include <stdlib.h>

#define LOCK_FREE "\"$PROGRAMS/lock_free\" --arg %s --arg %d --arg %d "
#define GENERATED                                                                                  \
    "\"$PROGRAMS/generated_threads\" --arg %d --arg %d --arg %d --ignore race --rate "             \
    "breakpoint=0 "

static json_t *search(const char *arguments, const char *flags)
{
    const struct result result = shell("backtick run --json --no-shrink %s %s", arguments, flags);
    return json_item(shell_json(result.out), "tests", 0);
}

static json_int_t runs_of(json_t *test)
{
    return json_integer_value(json_object_get(test, "runs"));
}

static bool has_verdict(json_t *test, const char *verdict)
{
    return strcmp(json_string_value(json_object_get(test, "verdict")), verdict) == 0;
}

static bool is_complete(json_t *test)
{
    return json_is_true(json_object_get(test, "complete"));
}

static json_int_t runs_to_prove(const char *name, int threads, int rounds)
{
    json_t *test =
        search(formatted(LOCK_FREE, name, threads, rounds), "--mode exhaustive --jobs 1");
    cr_assert(has_verdict(test, "pass") && is_complete(test), "%s of %d", name, threads);
    return runs_of(test);
}

Test(reduction, threads_that_share_nothing_take_one_run)
{
    cr_assert_eq(runs_to_prove("nothing", 3, 1), 1);
    cr_assert_eq(runs_to_prove("nothing", 100, 3), 1);
    cr_assert_eq(runs_to_prove("nothing", 2, 2000), 1);
}

Test(reduction, threads_take_a_lock_in_each_order_once)
{
    cr_assert_eq(runs_to_prove("mutex", 2, 1), 2);
    cr_assert_eq(runs_to_prove("mutex", 7, 1), 5040);
    cr_assert_eq(runs_to_prove("mutex", 3, 2), 90);
    cr_assert_eq(runs_to_prove("mutex_on_a_stack", 4, 1), 24);
}

Test(reduction, each_reader_comes_before_or_after_the_writer)
{
    cr_assert_eq(runs_to_prove("readers", 14, 1), 1 << 13);
    cr_assert_eq(runs_to_prove("relaxed_readers", 9, 1), 1 << 8);
}

Test(reduction, locks_and_containers_are_complete_within_the_default_budget)
{
    static const char *const names[] = {"test_and_set", "test_and_test_and_set", "compare_and_set",
                                        "ticket"};
    for (size_t at = 0; at < ARRAY_LENGTH(names); at++) {
        cr_assert(is_complete(search(formatted(LOCK_FREE, names[at], 3, 1), "")), "%s", names[at]);
    }
    cr_assert(is_complete(search(formatted(LOCK_FREE, "stack", 2, 1), "")));
    cr_assert(is_complete(search(formatted(LOCK_FREE, "queue", 2, 1), "")));
}

static void expect_outcomes_among(json_t *some, json_t *all, const char *program)
{
    const char *outcome = NULL;
    json_t *count = NULL;
    json_object_foreach(json_object_get(some, "outcomes"), outcome, count)
    {
        cr_assert(json_object_get(json_object_get(all, "outcomes"), outcome) != NULL,
                  "only one search of %s has the outcome %s", program, outcome);
    }
}

/* REDUCTION_SEEDS=N tries N times as many. */
static int scaled(int count)
{
    const char *factor = getenv("REDUCTION_SEEDS");
    return factor == NULL ? count : count * (int)strtol(factor, NULL, 10);
}

/* Returns how many of the programs both searches finished. */
static int compare_with_unreduced(int seeds, int threads, int operations)
{
    int compared = 0;
    for (int seed = 0; seed < seeds; seed++) {
        const char *program = formatted(GENERATED, seed, threads, operations);
        json_t *reduced = search(program, "--mode exhaustive --jobs 1 --runs 3000");
        json_t *whole = search(program, "--mode exhaustive --jobs 1 --runs 3000 --no-reduction");
        cr_assert(!has_verdict(reduced, "error"), "%s", program);
        if (is_complete(reduced)) {
            cr_assert(!has_verdict(whole, "fail"), "%s", program);
            expect_outcomes_among(whole, reduced, program);
        }
        if (is_complete(whole)) {
            cr_assert(is_complete(reduced) && runs_of(reduced) <= runs_of(whole), "%s", program);
            expect_outcomes_among(reduced, whole, program);
        }
        compared +=
            is_complete(whole) || (has_verdict(whole, "fail") && has_verdict(reduced, "fail"));
    }
    return compared;
}

Test(reduction, two_threads_have_the_outcomes_of_the_unreduced_search)
{
    cr_assert_geq(compare_with_unreduced(scaled(50), 2, 2), scaled(35));
}

Test(reduction, three_threads_have_the_outcomes_of_the_unreduced_search)
{
    cr_assert_geq(compare_with_unreduced(scaled(20), 3, 1), scaled(8));
}

/* These are too large for the unreduced search. */
Test(reduction, a_fuzz_finds_no_outcome_that_a_complete_search_has_not)
{
    int compared = 0;
    for (int seed = 0; seed < scaled(24); seed++) {
        const char *program = formatted(GENERATED, seed, 3 + seed % 2, 2);
        json_t *reduced = search(program, "--mode exhaustive --jobs 1 --runs 1500");
        if (is_complete(reduced)) {
            json_t *fuzz = search(program, "--mode fuzz --jobs 1 --runs 1000");
            cr_assert(has_verdict(fuzz, "pass"), "%s", program);
            expect_outcomes_among(fuzz, reduced, program);
            compared++;
        }
    }
    cr_assert_geq(compared, scaled(8));
}

Test(reduction, orders_that_only_seem_alike_are_searched)
{
    static const struct expected_case cases[] = {
        {"a_cycle_that_the_test_leaves_behind", "fail", .says = {"waits for the mutex"}},
        {"a_semaphore_that_is_made_again_under_a_waiter", "fail", .says = {"waits for it"}},
        {"a_lock_that_is_freed_before_it_is_taken", "fail", .says = {"freed"}},
        {"a_lock_that_is_made_under_its_holder", "fail", .says = {"the mutex left"}},
        {"a_join_that_is_cancelled_before_its_thread_ends", "fail", .says = {"cancelled"}},
        {"a_handler_that_runs_while_its_thread_waits_for_a_lock", "fail",
         .says = {"in the section"}},
        {"a_spin_whose_load_has_no_hook", .verdict = "pass"},
        {"a_stale_load_that_one_order_of_prints_allows", "fail", .says = {"stale"}},
        {"a_race_that_one_order_of_prints_proves", "fail", .says = {"data"}},
        {"a_state_that_only_a_property_sees", "fail", .says = {"at most one"}},
        {"a_flag_that_a_spinner_misses", "fail", .says = {"test spins on first"}},
        {"tries_that_fail_in_three_rounds_of_a_poller", "fail", .says = {"refused"}},
    };
    expect_run("backtick run --json --no-shrink --mode exhaustive \"$PROGRAMS/reduced_away\"",
               cases, ARRAY_LENGTH(cases));
}

Test(reduction, the_result_is_the_same_on_any_number_of_cores)
{
    const char *programs[] = {formatted(LOCK_FREE, "mutex", 7, 1),
                              formatted(LOCK_FREE, "stack", 3, 1), formatted(GENERATED, 1, 4, 3),
                              formatted(GENERATED, 2, 4, 3)};
    for (size_t at = 0; at < ARRAY_LENGTH(programs); at++) {
        json_t *one = search(programs[at], "--mode exhaustive --runs 6000 --jobs 1");
        json_t *many = search(programs[at], "--mode exhaustive --runs 6000 --jobs 4");
        static const char *const keys[] = {"verdict", "complete", "runs", "ticks", "outcomes"};
        for (size_t key = 0; key < ARRAY_LENGTH(keys); key++) {
            cr_assert(json_equal(json_object_get(one, keys[key]), json_object_get(many, keys[key])),
                      "%s of %s", keys[key], programs[at]);
        }
    }
}

/* Returns the sum of their runs, and adds their outcomes to `merged`. */
static json_int_t search_in_shards(const char *program, json_t *merged)
{
    json_int_t runs = 0;
    for (int shard = 1; shard <= 3; shard++) {
        json_t *part = search(program, formatted("--mode exhaustive --jobs 1 --shard %d/3", shard));
        cr_assert(has_verdict(part, "pass"), "%s", program);
        json_object_update(json_object_get(merged, "outcomes"), json_object_get(part, "outcomes"));
        runs += runs_of(part);
    }
    return runs;
}

Test(reduction, shards_cover_the_tree_between_them)
{
    json_t *unused = json_pack("{s:{}}", "outcomes");
    cr_assert_eq(search_in_shards(formatted(LOCK_FREE, "mutex", 6, 1), unused), 720);
    cr_assert_eq(search_in_shards(formatted(LOCK_FREE, "readers", 11, 1), unused), 1024);
    json_decref(unused);
    int compared = 0;
    for (int seed = 0; seed < scaled(10); seed++) {
        const char *program = formatted(GENERATED, seed, 3, 2);
        json_t *whole = search(program, "--mode exhaustive --jobs 1 --runs 1500");
        json_t *merged = json_pack("{s:{}}", "outcomes");
        if (is_complete(whole)) {
            search_in_shards(program, merged);
            expect_outcomes_among(whole, merged, program);
            compared++;
        }
        json_decref(merged);
    }
    cr_assert_geq(compared, scaled(4));
}
