/* Replaying in a real gdb. */
#include "tests/support/shell.h"

#define CRASH "backtick run \"$PROGRAMS/shrinkable\" --test crash"

static const char *in_gdb(const char *flags, const char *commands)
{
    return shell_expect(0, "backtick replay --gdb %s -- -nx -batch %s 2>&1", flags, commands).out;
}

Test(gdb, a_task_that_starts_is_met_with_its_arguments)
{
    shell_expect(1, CRASH);
    const char *out = in_gdb("--tick 1", "-ex bt -ex 'print (char *)greeting'");
    expect_contains(out, "At the start of tick 1.");
    expect_contains(out, "#0  read_message (");
    expect_contains(out, " \"hello\"\n");
}

Test(gdb, a_delivery_leads_to_the_tick_that_receives)
{
    shell_expect(1, CRASH);
    const char *out = in_gdb("--tick 3", "-ex 'print received' -ex next -ex 'print received'");
    expect_contains(out, "Tick 3 runs none of your code; the next that does is tick 4.");
    expect_contains(out, "$1 = 0\n");
    expect_contains(out, "$2 = 41\n");
}

Test(gdb, the_crash_stops_it_and_the_faults_of_the_engine_do_not)
{
    shell_expect(1, CRASH);
    const char *out = in_gdb("", "-ex next -ex next -ex step -ex 'print depth' -ex continue "
                                 "-ex 'print received' -ex 'tick 4' -ex 'print received'");
    expect_contains(out, "$1 = 50\n");
    expect_contains(out, "The run ends at tick 4: reader/main crashed: SIGSEGV");
    expect_contains(out, "*nowhere = received;\n$2 = 42\n");
    expect_contains(out, "$3 = 0\n");
    expect_lacks(out, "received signal");
    expect_contains(in_gdb("", "-ex delete -ex continue -ex bt"), " in read_message (");
}

Test(gdb, a_failed_check_stops_in_its_frame_however_the_program_is_named)
{
    shell_expect(
        1, "cp \"$PROGRAMS/stale_read\" './a b;$(touch x)' && backtick run ./a* --mode exhaustive");
    expect_contains(in_gdb("--tick 0", "-ex continue -ex 'print crates'"), "$1 = 5\n");
    shell_expect(0, "test ! -e x");
}

Test(gdb, what_cannot_be_done_is_said)
{
    shell_expect(1, CRASH);
    expect_contains(shell_expect(2, "backtick replay --gdb --tick 5").err,
                    "there is no tick 5; they run from 0 to 4");
    expect_contains(shell_expect(2, "backtick replay --tick 1").err, "go with --gdb");
    expect_contains(shell_expect(2, "b=$(command -v backtick); PATH=. \"$b\" replay --gdb").err,
                    "cannot start gdb");
}
