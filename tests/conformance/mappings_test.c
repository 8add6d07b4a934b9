#include "tests/support/cases.h"
#include "tests/support/guests.h"

Test(mappings, random_calls_agree_with_linux_in_every_run)
{
    for (int seed = 1; seed <= 6; seed++) {
        expect_same_as_linux("random_mappings", formatted("%d", seed), 4);
    }
}

Test(mappings, corners_seals_and_segments_agree_with_linux)
{
    expect_same_as_linux("mapping_calls", "", 5);
}

Test(mappings, a_power_loss_takes_what_was_not_synced_and_a_kill_takes_nothing)
{
    static const struct expected_case cases[] = {
        {"not_synced", "pass", 4, {0}, "oo; ox; xo; xx; "},
        {"unmapped", "pass", 4, {0}, "oo; ox; xo; xx; "},
        {"msync_that_does_not_wait", "pass", 4, {0}, "oo; ox; xo; xx; "},
        {"msync_of_all", "pass", 1, {0}, "xx; "},
        {"msync_of_one_page", "pass", 2, {0}, "ox; xx; "},
        {"fsync_of_the_file", "pass", 1, {0}, "xx; "},
        {"stored_after_fsync", "pass", 2, {0}, "xx; yx; "},
        {"killed", "pass", 1, {0}, "xx; "},
        {"segment_after_a_kill", "pass", 1, {0}, "x in the same boot; "},
        {"segment_after_a_power_loss", "pass", 1, {0}, "nothing in another boot; "},
        {"named_memory_after_a_kill", "pass", 1, {0}, "it is there; "},
        {"named_memory_after_a_power_loss", "pass", 1, {0}, "nothing; "},
    };
    expect_cases("mapped", cases, ARRAY_LENGTH(cases));
}

Test(mappings, a_request_for_more_than_the_machine_has_fails)
{
    shell_write("vast.c",
                "#include <stdlib.h>\n"
                "int main(void) { void *volatile p = malloc(1L << 36); return p != 0; }\n");
    shell_expect(0, "cc vast.c -o vast && backtick exec --mode plain ./vast");
}
