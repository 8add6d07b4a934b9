#include "tests/support/shell.h"

#define SAVE "\"$SOURCE/docs/examples/atomic_save.c\""
#define BANK "\"$SOURCE/docs/examples/sqlite_power_loss.c\""

Test(power_loss, a_save_with_both_syncs_is_proved)
{
    expect_contains(shell_expect(0, "backtick run \"$PROGRAMS/atomic_save\"").out, "complete");
}

static void expect_found(const char *bug, const char *message, const char *cause)
{
    const char *report =
        shell_expect(1, "backtick run " SAVE " --mode exhaustive -- -D%s", bug).out;
    expect_contains(report, message);
    expect_contains(report, cause);
    shell_expect(1, "backtick replay");
    shell_expect(0, "backtick script -o lost.yaml");
    shell_expect(1, "backtick run " SAVE " --script lost.yaml -- -D%s", bug);
    shell_expect(0, "backtick run \"$PROGRAMS/atomic_save\" --script lost.yaml");
}

Test(power_loss, a_save_without_the_file_sync_loses_its_bytes)
{
    expect_found("BUG_SKIPS_FILE_SYNC", "hold nothing",
                 formatted("lose write settings.new 0..2  %s",
                           source_place(EXAMPLES "atomic_save.c", "fflush(file)")));
}

Test(power_loss, a_save_without_the_folder_sync_is_undone)
{
    expect_found("BUG_SKIPS_FOLDER_SYNC", "came back", "undo rename settings.new to settings");
    expect_contains(shell_expect(0, "backtick show").out, "    fsync settings.new\n");
}

Test(power_loss, sqlite_keeps_every_acknowledged_commit)
{
    shell_expect(0, "backtick run \"$PROGRAMS/sqlite_power_loss\" --runs 2000");
    expect_lacks(shell_expect(0, "ls").out, "bank.db");
}

Test(power_loss, sqlite_without_syncs_is_damaged)
{
    shell_expect(0, "backtick build " BANK " -o bank -- -lsqlite3 -DSYNCHRONOUS=OFF");
    /* Every seed finds damage, but some find it in the folder and not in the file's bytes. */
    for (int seed = 1;; seed++) {
        shell_expect(1, "backtick run bank --seed %d", seed);
        shell_expect(1, "backtick replay");
        shell_expect(0, "backtick show >shown");
        if (shell("grep -E '^ +[*] decision .*: (lose|tear) write bank.db' shown").code == 0) {
            break;
        }
        cr_assert(seed < 30, "no seed loses or tears a write");
    }
}

Test(power_loss, sqlite_without_the_last_folder_sync_loses_a_commit)
{
    const char *report =
        shell_expect(1, "backtick run " BANK " -- -lsqlite3 -DSYNCHRONOUS=FULL").out;
    expect_contains(report, "were acknowledged, but");
    expect_contains(report, "undo unlink bank.db-journal");
}

/* Recording finds a file call's line by unwinding, which must leave the run as it was. */
Test(power_loss, a_failure_inside_a_library_repeats_from_any_seed)
{
    shell_expect(0, "backtick build " BANK " -o bank -- -lsqlite3 -DSYNCHRONOUS=OFF");
    for (int seed = 1; seed <= 12; seed++) {
        shell_expect(1, "backtick run bank --mode fuzz --no-shrink --seed %d", seed);
    }
}
