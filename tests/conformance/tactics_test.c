/* What each tactic of the fuzz promises. The margins are wide enough for any seed. */
#include "tests/support/report.h"

enum {
    RUN_COUNT = 40000
};

/* The share of runs in which a test of programs/tactics.c hits its mark. */
static double hit_rate(const char *test, const char *tactic)
{
    const char *out =
        shell_expect(
            0,
            "backtick run --json \"$PROGRAMS/tactics\" --test %s --mode fuzz --tactic %s --runs %d",
            test, tactic, RUN_COUNT)
            .out;
    json_t *outcomes = json_object_get(json_item(shell_json(out), "tests", 0), "outcomes");
    return json_number_value(json_object_get(outcomes, "hit")) / RUN_COUNT;
}

Test(tactics, uniform_gives_each_ready_task_the_same_chance)
{
    cr_assert_float_eq(hit_rate("ahead_of_a_crowd", "uniform"), 1.0 / 201, 0.002);
}

/* The paper's bound for depth 2 is 1 / (tasks * steps). Here the steps are guessed among 9 scales.
 */
Test(tactics, pct_keeps_its_bound_on_a_bug_of_depth_two)
{
    cr_assert_geq(hit_rate("window", "pct"), 1.0 / (2 * 64) / 9);
    cr_assert_lt(hit_rate("window", "uniform"), 0.0001);
}

Test(tactics, sparse_stays_near_the_plain_schedule)
{
    cr_assert_geq(hit_rate("nearly_plain", "sparse"), 0.2);
    cr_assert_lt(hit_rate("nearly_plain", "uniform"), 0.001);
}

Test(tactics, starve_keeps_a_ready_task_waiting)
{
    cr_assert_geq(hit_rate("late", "starve"), 0.04);
    cr_assert_lt(hit_rate("late", "uniform"), 0.0001);
}

Test(tactics, classes_count_a_crowd_as_one)
{
    cr_assert_geq(hit_rate("ahead_of_a_crowd", "classes"), 0.2);
}
