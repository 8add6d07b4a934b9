#include "tests/support/cases.h"

static const struct expected_case cases[] = {
    {"names_keep_their_order", "pass", 4, {0}, "a=; a= b=; b=; nothing; "},
    {"a_resize_has_its_place_among_them", "pass", 4, {0}, "a=o1 b=; a=o1 b= c=; a=o2; a=o2 b=; "},
    {"a_sync_commits_earlier_names", "pass", 2, {0}, "a= b=x1; a= b=x1 c=; "},
    {"a_folder_commits_all", "pass", 2, {0}, "a=; a=x1; "},
    {"fsync_of_an_overwrite", "pass", 1, {0}, "a=x1 b=; "},
    {"fdatasync_of_an_overwrite", "pass", 2, {0}, "a=x1; a=x1 b=; "},
    {"fdatasync_of_a_filled_hole", "pass", 1, {0}, "a=x1_1 b=; "},
    {"appends_leave_a_prefix",
     "pass",
     5,
     {0},
     "a=o1; a=o1x4095; a=o1x8191; a=o1x9000; a=o1x9000y1; "},
    {"files_grow_apart", "pass", 4, {0}, "a= b=; a= b=y1; a=x1 b=; a=x1 b=y1; "},
    {"an_append_needs_earlier_names", "pass", 3, {0}, "a=; a= b=; a=x1 b=; "},
    {"an_allocated_range_has_no_order",
     "pass",
     4,
     {0},
     "a=_1024; a=_512x512; a=x1024; a=x512_512; "},
    {"a_write_across_the_end", "pass", 4, {0}, "a=o512; a=o512x88; a=x512; a=x600; "},
    {"replacing_by_rename", "pass", 5, {0}, "a=o1; a=o1 b=; a=o1 b=x2; a=o1 b=y1x1; a=y1x1; "},
    {"renaming_to_a_new_name", "pass", 5, {0}, "a=; a=x1; b=; b=x1; nothing; "},
    {"replacing_by_truncation", "pass", 4, {0}, "a=; a=o2; a=x1; a=x1 b=; "},
    {"the_old_is_written_back", "pass", 2, {0}, "a=x1; a=x1y1; "},
    {"too_late", "error", 0, {"call bt_disk before starting any"}, NULL},
    {"no_such_kind", "error", 0, {"not 7"}, NULL},
    {"walks_on_ext4", "pass", 0, {0}, NULL},
    {"walks_on_posix", "pass", 0, {0}, NULL},
    {"a_log_holds_on_ext4", "pass", 0, {0}, NULL},
    {"a_log_breaks_on_posix", "fail", 0, {0}, NULL},
};

Test(ext4, each_case_has_its_known_outcomes)
{
    expect_cases("ext4", cases, ARRAY_LENGTH(cases));
}

static json_t *states_after(const char *test)
{
    json_t *result = json_array_get(
        tests_of_run(shell("backtick run --json \"$PROGRAMS/ext4\" --test %s", test)), 0);
    cr_assert(json_is_true(json_object_get(result, "complete")));
    return json_object_get(result, "outcomes");
}

Test(ext4, every_state_that_it_leaves_is_one_that_posix_can)
{
    json_t *ext4 = states_after("walks_on_ext4");
    json_t *posix = states_after("walks_on_posix");
    for (void *at = json_object_iter(ext4); at != NULL; at = json_object_iter_next(ext4, at)) {
        const char *state = json_object_iter_key(at);
        cr_expect(json_object_get(posix, state) != NULL, "only ext4 leaves %s", state);
    }
    cr_assert_gt(json_object_size(ext4), 200);
    cr_assert_gt(json_object_size(posix), 2 * json_object_size(ext4));
}
