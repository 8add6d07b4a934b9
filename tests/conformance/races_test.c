#include "tests/support/cases.h"

#define RACES "backtick run \"$PROGRAMS/races\" "
#define PLACE(marker) source_place(TEST_PROGRAMS "races.c", marker)

Test(races, each_race_is_found_and_nothing_that_only_looks_like_one)
{
    static const struct expected_case cases[] = {
        {"racy_under_two_locks", "fail", .says = {"writes value while", "reads it"}},
        {"racy_under_a_read_lock", "fail", .says = {"writes value while", "writes it"}},
        {"racy_in_one_order_of_a_lock", "fail", .says = {"writes value while"}},
        {"racy_across_a_sleep", "fail", .says = {"writes value while"}},
        {"racy_far_apart", "fail", .says = {"writes value while"}},
        {"racy_in_the_heap", "fail", .says = {"writes byte 16 of a 32-byte block"}},
        {"racy_beside_an_atomic", "fail", .says = {"atomically reads"}},
        {"racy_behind_a_relaxed_flag", "fail", .says = {"writes value and then", "too weak"}},
        {"racy_after_much_private_work", "fail", .says = {"writes value while"}},
        {"racy_between_time_slices", "fail", .says = {"writes value while"}},
        {"harm_is_told_before_its_race", "fail", .says = {"an update was lost"}},
        {"a_property_sees_between_two_writes", "fail", .says = {"balanced"}},
        {"a_task_runs_between_two_writes", "fail", .says = {"the task came between"}},
        {"a_handler_runs_between_two_writes", "fail", .says = {"the handler came between"}},
        {"sound_in_neighbouring_bytes", .verdict = "pass"},
        {"sound_through_a_pipe", .verdict = "pass"},
        {"sound_under_a_lock_in_assembly", .verdict = "pass"},
        {"sound_under_a_lock_of_a_library", .verdict = "pass"},
        {"sound_across_barriers", .verdict = "pass"},
        {"sound_on_a_stack_that_is_used_again", .verdict = "pass"},
        {"sound_by_an_annotation_in_place_of_a_fence", .verdict = "pass"},
        {"sound_by_annotations", .verdict = "pass"},
        {"sound_by_a_membarrier", .verdict = "pass"},
        {"sound_in_a_matrix_product", .verdict = "pass"},
    };
    expect_cases("races", cases, ARRAY_LENGTH(cases));
}

Test(races, a_report_gives_both_stacks_and_their_locks_and_its_trace_replays)
{
    const char *out = shell_expect(1, RACES "--test racy_under_two_locks").out;
    expect_contains(out, formatted("race at %s: ", PLACE("STORE")));
    expect_contains(out, formatted("    test:store_under_first writes 8 bytes, holding the mutex "
                                   "first_lock\n      in store  %s\n      in store_under_first ",
                                   PLACE("STORE")));
    expect_contains(out, formatted("    test:load_under_second reads 8 bytes, holding the mutex "
                                   "second_lock\n      in load_under_second  %s\n",
                                   PLACE("LOAD")));
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    expect_contains(shell_expect(0, "backtick show").out, "race: test:store_under_first writes");
    expect_contains(shell_expect(1, RACES "--test harm_*").out, "a race on the way");
}

Test(races, a_rule_may_name_the_variable_the_file_or_either_function)
{
    static const char *const tests[] = {"racy_under_two_locks", "racy_behind_a_relaxed_flag"};
    static const char *const matching[] = {"race", "race:value", "race:races.c", "race:store",
                                           "race:load_*"};
    for (size_t test = 0; test < ARRAY_LENGTH(tests); test++) {
        for (size_t at = 0; at < ARRAY_LENGTH(matching); at++) {
            shell_expect(0, RACES "--test %s --runs 300 --ignore '%s'", tests[test], matching[at]);
        }
        shell_expect(1, RACES "--test %s --runs 300 --ignore race:other_value", tests[test]);
    }
    expect_contains(shell_expect(1, RACES "--test harm_* --ignore race").out, "an update was lost");
}

Test(races, accesses_that_are_not_shared_are_no_ticks)
{
    json_t *test = json_array_get(
        tests_of_run(shell_expect(0, RACES "--json --test sound_in_a_matrix_product")), 0);
    const json_int_t ticks = json_integer_value(json_object_get(test, "ticks"));
    cr_assert(ticks > 0 && ticks < 30, "%lld ticks", ticks);
}

Test(races, shared_sites_grow_alike_on_any_number_of_workers_and_shards)
{
    static const char *const modes[] = {"fuzz --runs 20000", "exhaustive"};
    for (size_t at = 0; at < ARRAY_LENGTH(modes); at++) {
        const char *search =
            formatted(RACES "--test racy_in_one_order* --ignore race --mode %s --json", modes[at]);
        json_t *alone = json_array_get(tests_of_run(shell_expect(0, "%s --jobs 1", search)), 0);
        json_t *several = json_array_get(tests_of_run(shell_expect(0, "%s --jobs 3", search)), 0);
        json_object_del(alone, "seconds");
        json_object_del(several, "seconds");
        cr_assert(json_equal(alone, several));
    }
    int failed = 0;
    for (int shard = 1; shard <= 3; shard++) {
        failed +=
            shell(RACES "--test harm_* --mode exhaustive --shard %d/3 | grep 'was lost'", shard)
                .code == 0;
    }
    cr_assert_gt(failed, 0);
}

Test(races, the_printed_command_repeats_a_failure_that_needed_shared_sites)
{
    const char *out = shell_expect(1, RACES "--test harm_* --mode fuzz --seed 7 --no-shrink").out;
    const char *command = strstr(out, "backtick run");
    cr_assert_not_null(command);
    shell_expect(1, "%.*s --no-shrink", (int)strcspn(command, "\n"), command);
    shell_expect(0, "cmp .backtick/1/*.btrace .backtick/2/*.btrace");
}
