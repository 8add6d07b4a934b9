#include "tests/support/cases.h"

#define FORGOTTEN "scripted hook has buffered input but no decision"
#define NEVER "can never be honoured"

Test(hooks, a_script_is_followed_or_refused)
{
    static const struct expected_case cases[] = {
        {"a_read_between_two_increments", "pass", .runs = 1},
        {"two_groups", "pass", .runs = 1},
        {"keep_and_reveal_latest", "pass", .runs = 1},
        {"reveal_next_and_release_empty", "pass", .runs = 1},
        {"a_version_that_never_comes", "error", .says = {"count: reveal 5", NEVER, "[0, 1, 2]"}},
        {"a_first_snapshot_cannot_keep", "error", .says = {"count: keep", NEVER}},
        {"a_decision_before_its_data", "pass", .runs = 1},
        {"a_forgotten_hook", "error", .says = {"batch: " FORGOTTEN, "[1, 2]"}},
        {"too_large_a_batch", "error", .says = {"batch: release 3", NEVER, "[1, 2]"}},
        {"the_last_group_runs_after_the_body", "pass", 1, .outcomes = "3; "},
        {"auto_pause", "pass", .runs = 1},
        {"a_decision_ends_a_pause", "error", .says = {FORGOTTEN, "[4]"}},
        {"pause_while_ends_with_its_body", "error", .says = {FORGOTTEN}, .outcomes = "settled; "},
        {"resume_ends_a_pause", "error", .says = {FORGOTTEN}, .outcomes = "settled; "},
        {"pause_until_count", "pass", .runs = 1},
        {"pause_until_a_predicate_holds", "pass", .runs = 1},
        {"a_wait_that_cannot_end", "error",
         .says = {"batch: the wait can never end", "3 items", "[1, 2]"}},
        {"an_unhooked_choice", "error", .says = {"unscripted choice", "point batch", "[1, 2]"}},
        {"values_that_do_not_match", "error", .says = {"batch:", "item 1 is 99"}, .outcomes = ""},
        {"values_as_a_multiset", "pass", .runs = 1},
        {"values_by_key", "pass", .runs = 1},
        {"values_out_of_their_key_order", "error", .says = {"item 0 is {read: 1, count: 1}"}},
        {"an_empty_hook_needs_no_decision", "pass", .runs = 1},
        {"nothing_triggers_the_tick", "error", .says = {"nothing can trigger the tick"}},
        {"one_slice_feeds_another", "pass", .runs = 1},
        {"a_waiting_decision_shields_nothing", "error", .says = {"second: " FORGOTTEN, "[10]"}},
        {"top_level_ordering", "pass", .runs = 1},
        {"in_tick_ordering", "pass", .runs = 1},
        {"in_tick_ordering_of_one", "pass", .runs = 1},
        {"in_tick_ordering_left_open", "error",
         .says = {"order:", "[1, 2]", "a choice the script did not make"}},
        {"not_a_permutation", "error", .says = {"order [2, 2] is not a permutation"}},
        {"a_fold_step_by_step", "pass", .runs = 1},
        {"beside_an_explored_slice", "pass", 5, .outcomes = "1 from 30; 2 from 10; "},
        {"fed_by_an_explored_slice", "pass", .outcomes = "1; 3; "},
        {"exploration_prunes_no_forgotten_hook", "error", .says = {FORGOTTEN, "[2]"}},
        {"no_such_point", "error", .says = {"no point named bacth", "the points are: batch"}},
        {"a_pause_on_no_such_point", "error", .says = {"no point named bacth"}},
        {"two_points_of_one_name", "error",
         .says = {"named batch", "at components.h:", "at hooks.c:"}},
        {"the_wrong_verb", "error", .says = {"cannot reveal", "release, release_values"}},
        {"one_component_on_two_nodes", "pass", .runs = 1},
        {"a_paused_hook_brings_nothing_new", "pass", .runs = 1},
        {"an_await_is_a_barrier", "pass", .runs = 1},
        {"a_reply_overtakes_the_next_message", "pass", .runs = 1},
        {"an_in_tick_fold_that_does_not_commute", "pass", .runs = 1},
        {"every_placement_of_a_scripted_tick", "pass", .outcomes = "1; 3; 7; "},
        {"a_push_after_a_forced_end", "error", .says = {"call bt_settle"}},
        {"a_push_after_settling", "pass", .runs = 1},
    };
    expect_cases("hooks", cases, ARRAY_LENGTH(cases));
}

Test(hooks, an_error_points_at_the_line_that_was_waiting)
{
    expect_contains(
        shell_expect(2, "backtick run \"$PROGRAMS/hooks\" --test a_version_that_never_comes").out,
        formatted("at %s:", source_place(TEST_PROGRAMS "hooks.c", "bt_await(tally->answers")));
}
