#include "tests/support/shrinking.h"

#define FOLDER "\"$SOURCE\"/docs/examples/raft/"
#define BUILD "backtick build " FOLDER "*.c -o raft -- -lraft -DWORK_AROUND="

/* The example is for libraft 0.15.0 alone, which is Debian 12's. */
TestSuite(libraft, .disabled = !HAS_RAFT);

/* The script fails on libraft as it is, and one workaround alone takes the failure away. */
static void expect_bug(const char *script, const char *workaround, const char *message)
{
    const struct result shipped = shell_expect(
        1, "backtick run \"$PROGRAMS/raft\" --script " FOLDER "%s --mode plain --strict", script);
    expect_contains(shipped.out, message);
    shell_expect(1, "backtick replay");
    shell_expect(0, BUILD "%s && backtick run raft --script " FOLDER "%s --mode plain --strict",
                 workaround, script);
}

Test(libraft, an_entry_of_an_old_term_is_committed_and_lost)
{
    expect_bug("old_term.yaml", "OLD_TERM",
               "n2 leads term 12 without entry 3 of term 5, which n3 applied in term 10");
}

Test(libraft, a_stale_tail_counts_as_a_copy)
{
    expect_bug("stale_tail.yaml", "STALE_TAIL", "n3 applied entry 2 when only 1 of 3 disks had it");
    shell_expect(0, BUILD "0 -DUNTIL_LOST");
    expect_contains(
        shell_expect(1,
                     "backtick run raft --script " FOLDER "stale_tail.yaml --mode plain --strict")
            .out,
        "n1 leads term 8 without entry 2, which n3 applied when only 1 of 3 disks had it");
}

Test(libraft, a_late_write_counts_as_a_copy)
{
    expect_bug("late_write.yaml", "LATE_WRITE",
               "n2 applied entry 10 when only 1 of 3 disks had it");
}

Test(libraft, the_search_finds_figure_8)
{
    shell_expect(0, BUILD "ALL-OLD_TERM");
    expect_contains(shell_expect(1, "backtick run raft --leaf servers=3 --no-shrink").out,
                    "applied in term");
}

static void expect_shrinking(const char *bug, int seed)
{
    shell_expect(0, BUILD "ALL-%s", bug);
    expect_halved(
        shell_expect(1, "backtick run raft --leaf servers=3 --jobs 1 --seed %d", seed).out);
}

Test(libraft, figure_8_shrinks_to_half_its_ticks)
{
    expect_shrinking("OLD_TERM", 7);
}

Test(libraft, a_stale_tail_shrinks_to_half_its_ticks)
{
    expect_shrinking("STALE_TAIL", 1);
}

Test(libraft, the_search_passes_with_every_workaround)
{
    shell_expect(0, BUILD "ALL && backtick run raft --runs 1000");
}
