#include "tests/support/shell.h"

#define EXAMPLE "\"$SOURCE/docs/examples/key_value.c\""

static void expect_found(const char *bug, const char *message)
{
    expect_contains(shell_expect(1, "backtick run " EXAMPLE " -- -D%s", bug).out, message);
    shell_expect(1, "backtick replay");
}

Test(key_value, the_correct_build_passes)
{
    shell_expect(0, "backtick run \"$PROGRAMS/key_value\" --runs 3000");
}

Test(key_value, repeated_writes_are_found)
{
    expect_found("BUG_REPEATS_WRITES", "but clients added only");
}

Test(key_value, local_reads_are_found)
{
    expect_found("BUG_LOCAL_READS", "stale answer");
}

Test(key_value, a_forgotten_vote_is_found)
{
    expect_found("BUG_FORGETS_VOTE", "both lead term");
}

Test(key_value, optimised_builds_make_the_same_decisions)
{
    shell_expect(0,
                 "backtick build " EXAMPLE " -o fast -- -O2 && backtick build " EXAMPLE " -o slow");
    shell_expect(0, "for build in fast slow; do for seed in 1 2 3 4 5; do "
                    "backtick run $build --mode fuzz --runs 1 --seed $seed --record >report && "
                    "backtick show --format jsonl | grep '\"type\": *\"decision\"' || exit; "
                    "done >$build.log; done && diff fast.log slow.log");
}
