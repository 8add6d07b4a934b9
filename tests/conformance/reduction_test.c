/* The reduced search: that it misses nothing, how few runs it makes, and that neither depends on
 * how it is divided. */
#include "tests/support/report.h"

#include <stdlib.h>

#define LOCK_FREE "\"$PROGRAMS/lock_free\" --arg %s --arg %d --arg %d "
#define GENERATED                                                                                  \
    "\"$PROGRAMS/generated_threads\" --arg %d --arg %d --arg %d --ignore race --rate breakpoint=0 "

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
    json_t *test = search(formatted(LOCK_FREE, name, threads, rounds), "--mode exhaustive --jobs 1");
    cr_assert(has_verdict(test, "pass") && is_complete(test), "%s of %d", name, threads);
    return runs_of(test);
}

Test(reduction, threads_that_share_nothing_take_one_run)
{
    cr_assert_eq(runs_to_prove("nothing", 3, 1), 1);
    cr_assert_eq(runs_to_prove("nothing", 100, 3), 1);
    cr_assert_eq(runs_to_prove("nothing", 2, 5000), 1);
}

Test(reduction, threads_take_a_lock_in_each_order_once)
{
    cr_assert_eq(runs_to_prove("mutex", 2, 1), 2);
    cr_assert_eq(runs_to_prove("mutex", 7, 1), 5040);
    cr_assert_eq(runs_to_prove("mutex", 3, 2), 90);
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
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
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
        compared += is_complete(whole) || (has_verdict(whole, "fail") && has_verdict(reduced, "fail"));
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
