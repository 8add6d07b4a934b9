#include "tests/support/cases.h"

Test(streams, an_exhaustive_search_tries_each_combination_once)
{
    static const struct expected_case cases[] = {
        {"ordered_batch", "pass", .runs = 4},
        {"unordered_batch", "pass", .runs = 75},
        {"equal_items_are_different_options", "pass", .runs = 75},
        {"unordered_batch_with_ordering", "pass", .runs = 192},
        {"keyed_batch", "pass", .runs = 8},
        {"ordering", "pass", 6, .outcomes = "123; 132; 213; 231; 312; 321; "},
        {"keyed_ordering", "pass", 3, .outcomes = "123; 132; 312; "},
        {"ordering_with_feedback", "pass", 6, .outcomes = "0123; 0213; 0231; 2013; 2031; 2301; "},
        {"snapshots", "pass", .runs = 16},
        {"snapshot_with_no_input", "pass", .runs = 1},
        {"batch_and_snapshot", "pass", .runs = 52},
        {"scripted_batch", "pass", .runs = 1},
        {"every_subset_is_a_version", "pass", .outcomes = "0; 1; 2; 3; 4; 5; 6; 7; "},
        {"a_fold_that_does_not_commute", "pass", .outcomes = "ab; ba; "},
        {"three_tasks_of_three_steps", "pass", .runs = 1680},
        {"unnamed_choices", "pass", 6, .outcomes = "10 0; 10 1; 20 0; 20 1; 30 0; 30 1; "},
    };
    expect_cases("counts", cases, ARRAY_LENGTH(cases));
}

Test(streams, values_compare_by_field_and_are_never_misread)
{
    static const struct expected_case cases[] = {
        {"padding_and_addresses_do_not_count", "pass", .runs = 1},
        {"fields_print_as_yaml", "fail",
         .says = {"got {tag: 1, wide: -5, small: [65535, 2], flag: true, ratio: 0.1, name: \"a "
                  "b\", note: \"say \\\"no\\\"\\n\"}",
                  "note: null}"}},
        {"strings_are_copied", "pass", .runs = 1},
        {"values_that_print_alike_are_equal", "pass", .runs = 1},
        {"a_long_text_is_compared_whole", "fail", .says = {"even", "odd"}},
        {"the_wrong_size", "error", .says = {"bt_i64 (8 bytes)", "of 4 bytes"}},
        {"the_wrong_kind", "error", .says = {"bt_f64", "signed integers"}},
        {"a_negative_unsigned", "error", .says = {"item 1 is out of its range"}},
        {"a_floating_point_option", "error", .says = {"floating-point"}},
        {"a_repeated_option", "error", .says = {"the option a is repeated"}},
        {"a_nested_struct", "error", .says = {"nested.inner", "BT_TYPE"}},
        {"an_item_that_never_comes", "fail", .says = {"still expected [1]"}},
        {"an_item_too_many", "fail", .says = {"got 2, expected no more"}},
        {"a_slice_may_not_block", "error", .says = {"bt_sleep cannot be called in a slice"}},
        {"a_late_consumer_gets_every_item", "pass", .runs = 6},
        {"watches", "pass", .runs = 1},
    };
    expect_cases("values", cases, ARRAY_LENGTH(cases));
}

Test(streams, watches_show_each_change)
{
    const char *shown =
        shell_expect(0,
                     "backtick run \"$PROGRAMS/values\" --test watches --record && backtick show")
            .out;
    expect_contains(shown, "counts [0, 0, 0] -> [0, 0, 7]");
    expect_contains(shown, "decayed [0, 0, 0] -> [0, 0, 7]");
    expect_contains(shown, "ratio 0.5 -> 1e+100");
    expect_contains(shown, "dangling = <unreadable>");
    expect_contains(shown, "value = {tag: 1, wide: -5,");
}
