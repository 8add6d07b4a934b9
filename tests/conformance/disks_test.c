#include "tests/support/cases.h"

static void make_fixtures(void)
{
    shell_expect(0, "printf real >fixture && chmod 640 fixture && seq 3000 >large && "
                    "mkdir folder .backtick && ln -s ../fixture folder/link");
}

static const char *describe_real_files(void)
{
    return shell_expect(0, "ls . folder && stat -c '%%n %%a %%s %%y' fixture large && cat fixture")
        .out;
}

static const struct expected_case cases[] = {
    {"nothing_synced", "pass", 4, {0}, "a=; a=0; a=x; nothing; "},
    {"file_synced", "pass", 2, {0}, "a=x; nothing; "},
    {"folder_synced", "pass", 3, {0}, "a=; a=0; a=x; "},
    {"both_synced", "pass", 1, {0}, "a=x; "},
    {"writes_reorder", "pass", 4, {0}, "a=o1024; a=o512y512; a=x512o512; a=x512y512; "},
    {"writes_to_one_sector_keep_their_order", "pass", 3, {0}, "a=12; a=x2; a=xy; "},
    {"a_write_tears",
     "pass",
     8,
     {0},
     "a=o100n1000; a=o100n412o512n76; a=o100n412o588; a=o100n924o76; a=o1024n76; a=o1100; "
     "a=o512n512o76; a=o512n588; "},
    {"synchronous_write", "pass", 2, {0}, "a=o512y512; a=x512y512; "},
    {"synchronous_write_takes_its_whole_sector", "pass", 1, {0}, "a=xy; "},
    {"synchronous_write_makes_the_size_durable", "pass", 1, {0}, "fixture=n; "},
    {"truncation",
     "pass",
     5,
     {0},
     "fixture=re; fixture=re!; fixture=re!0; fixture=re0; fixture=real; "},
    {"removal", "pass", 2, {0}, "fixture=real; nothing; "},
    {"rotation", "pass", 3, {0}, "log=1; log=2 old=1; old=1; "},
    {"parent_not_synced", "pass", 2, {0}, "d/a=x; nothing; "},
    {"move_into_new_folder", "pass", 3, {0}, "a=x; d/a=x; "},
    {"unflushed_stream", "pass", 1, {0}, "a=; "},
    {"power_fails_in_each_call", "pass", 0, {0}, "a=; a=0; a=x; b=0x; b=x; b=xx; nothing; "},
    {"power_fails_inside_stdio", "pass", 0, {0}, "b=new; "},
    {"a_boot_starts_afresh", "pass", 1, {0}, NULL},
    {"failed_sync", "pass", 6, {0}, "fixture=ABal; fixture=Aeal; fixture=real; "},
    {"each_open_file_hears_of_a_failed_sync",
     "pass",
     0,
     {0},
     "each heard of EIO once; each heard of ENOSPC once; "},
    {"a_kill_keeps_what_the_kernel_holds", "pass", 1, {0}, "a=x; "},
    {"the_power_can_fail_after_a_kill", "pass", 4, {0}, "a=; a=0; a=x; nothing; "},
    {"offered_kills_lose_no_write", "pass", 0, {0}, "a=; a=x; "},
    {"a_crashed_node_boots_again", "pass", 0, {0}, "a=; a=0; a=x; nothing; "},
    {"a_trapped_call_is_not_blamed_for_a_wait", "pass", 0, {0}, NULL},
    {"disk_errors",
     "pass",
     9,
     {0},
     "open EIO; open ENOSPC; read EIO; read half; unlink EIO; unlink done; write EIO; "
     "write ENOSPC; write half; "},
    {"nodes_have_their_own_disks", "pass", 1, {0}, "a=; a=x; "},
    {"file_calls_interleave", "pass", 0, {0}, "count=1; count=2; "},
    {"flock_excludes", "pass", 0, {0}, "count=2; "},
    {"flock_deadlocks", "fail", 0, {"test waits for a lock on a"}, NULL},
    {"fixtures", "pass", 1, {0}, "fixture=real! moved/link=real!; "},
    {"scratch_files", "pass", 0, {0}, "out=hello; "},
    {"files_in_a_property", "error", 0, {"files cannot be called in a property"}, NULL},
    {"a_byte_is_one_that_was_written", "pass", 0, {0}, NULL},
    {"moving_never_loses_a_file", "pass", 0, {0}, NULL},
};

Test(disks, each_case_has_its_known_outcomes_and_no_real_file_changes)
{
    make_fixtures();
    const char *before = describe_real_files();
    expect_cases("disks", cases, ARRAY_LENGTH(cases));
    cr_assert_str_eq(describe_real_files(), before);
}

Test(disks, random_calls_agree_with_linux)
{
    shell_expect(0, "backtick run \"$PROGRAMS/files_against_linux\"");
}

#define RECORD_FIXTURES "backtick run \"$PROGRAMS/disks\" --test fixtures --record"

Test(disks, a_trace_replays_from_another_folder_but_not_with_another_fixture)
{
    make_fixtures();
    shell_expect(0, RECORD_FIXTURES " && mkdir -p a/b && cp -R .backtick fixture folder a/b");
    shell_expect(0, "cd a/b && backtick replay");
    shell_expect(2, "printf 'real\\0' >fixture && backtick replay");
}

Test(disks, a_set_rate_of_crashes_holds_inside_file_calls)
{
    const char *command = "backtick run \"$PROGRAMS/disks\" --test power_fails_in_each_call "
                          "--mode fuzz --runs 300";
    shell_write("never.yaml", "rates: {crash: 0}\n");
    expect_contains(shell_expect(0, "%s", command).out, "a=x");
    expect_contains(shell_expect(0, "%s --config never.yaml", command).out, "b=x (x300)");
}
