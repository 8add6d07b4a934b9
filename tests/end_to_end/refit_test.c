#include "tests/support/shell.h"

#define REFIT "backtick script --refit s.yaml --program \"$PROGRAMS/revised\""
#define HEADING "# Found in March.\r\nbacktick: 1\r\ntest: copying_fixed\r\nchoose:\r\n"

Test(refit, drops_what_no_longer_applies_and_keeps_the_rest_as_written)
{
    shell_write("s.yaml", HEADING "  replicas: 3\r\n"
                                  "pins:\r\n"
                                  "  - \"gone #1#1\": before n1/main#1  # it's the old sweeper\r\n"
                                  "  - {n2/main#1: before n1/main#1}   # the backup is up first\r\n"
                                  "  # The heart of it:\r\n"
                                  "  - test#2: before n2/main#2  # tick 7, out of turn\r\n"
                                  "  - n1/main#1: drop\r\n"
                                  "    pick: 1\r\n");
    expect_contains(shell_expect(2, "backtick run \"$PROGRAMS/revised\" --script s.yaml").out,
                    "replicas");
    const char *said = shell_expect(0, REFIT).out;
    expect_contains(said, "dropped 'replicas: 3' (line 5)");
    expect_contains(said, "dropped 'gone #1#1: before n1/main#1' (line 7): unknown name");
    expect_contains(said, "dropped 'test#2: before n2/main#2' (line 10): ");
    expect_contains(said, "now fits, with 1 pin. Its exact schedule passes.");
    cr_assert_str_eq(shell_read("s.yaml"),
                     HEADING "pins:\r\n"
                             "  # it's the old sweeper\r\n"
                             "  - {n2/main#1: before n1/main#1}   # the backup is up first\r\n"
                             "  # The heart of it:\r\n");
    shell_expect(0, "backtick run \"$PROGRAMS/revised\" --script s.yaml --strict --runs 20");
    expect_contains(shell_expect(0, REFIT).out, "already fits");
}

Test(refit, keeps_the_old_file_when_it_cannot_keep_its_comments)
{
    const char *old = "backtick: 1 # mine\ntest: reading\n"
                      "pins: [gone#1: drop, total#2: keep 1]\n";
    shell_write("s.yaml", old);
    shell_write("s.yaml.orig", "older");
    const char *said = shell_expect(0, REFIT).out;
    expect_contains(said, "kept as s.yaml.2.orig");
    expect_contains(said, "fails: a stale read");
    cr_assert_str_eq(shell_read("s.yaml.2.orig"), old);
    cr_assert_str_eq(shell_read("s.yaml.orig"), "older");
    expect_contains(shell_read("s.yaml"), "pins:\n  - total#2: keep 1\n");
}

Test(refit, leaves_the_file_alone_if_it_cannot_be_made_to_fit)
{
    static const char *const rows[][2] = {
        {"backtick: 1\ntest: raeding\npins: [gone#1: drop]\n", "s.yaml:2: "},
        {"backtick: 1\ntest: reading\nsteps: [gone: keep]\npins: [gone#1: drop]\n",
         "no point named gone"},
    };
    for (size_t at = 0; at < 2; at++) {
        shell_write("s.yaml", rows[at][0]);
        expect_contains(shell_expect(2, REFIT).err, rows[at][1]);
        cr_assert_str_eq(shell_read("s.yaml"), rows[at][0]);
    }
    expect_contains(shell_expect(2, "backtick script --refit s.yaml").err, "go together");
    expect_contains(shell_expect(2, REFIT " -o t.yaml").err, "in place");
}
