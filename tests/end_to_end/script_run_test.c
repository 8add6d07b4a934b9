#include "tests/support/report.h"

#define TICKETS "\"$SOURCE/tests/programs/tickets.c\""

static void export_failure(const char *program)
{
    shell_expect(1, "backtick run $PROGRAMS/%s", program);
    shell_expect(0, "mkdir -p kept && backtick script -o kept/%s.yaml", program);
}

Test(script_run, an_exported_script_fails_the_same_way)
{
    export_failure("stock");
    json_t *test = run_json(1, "$PROGRAMS/stock --script kept/stock.yaml");
    expect_json(test, "runs", "1");
    shell_expect(0, "backtick diff .backtick/1/sees_every_delivery.btrace "
                    ".backtick/2/sees_every_delivery.btrace");
}

Test(script_run, passes_once_the_bug_is_gone_and_says_how_far_it_looked)
{
    export_failure("tickets");
    shell_expect(1, "backtick run $PROGRAMS/tickets --script kept/tickets.yaml");
    const struct result result =
        shell_expect(0, "backtick run " TICKETS " --script kept/tickets.yaml --runs 50 -- -DFIXED");
    expect_contains(result.out, " nearby schedules");
    expect_lacks(result.out, " 0 nearby");
}

Test(script_run, catches_a_half_fix)
{
    export_failure("tickets");
    expect_contains(
        shell_expect(1, "backtick run " TICKETS " --script kept/tickets.yaml -- -DHALF_FIXED").out,
        "one near it");
}

Test(script_run, a_prevented_pin_is_said_and_is_an_error_only_if_strict)
{
    export_failure("tickets");
    shell_expect(0, "backtick build " TICKETS " -o tickets -- -DIN_TURN");
    expect_contains(shell_expect(0, "backtick run tickets --script kept --runs 50").out,
                    "prevented: 'south#1: before north#2' (line ");
    expect_contains(shell_expect(2, "backtick run tickets --script kept --strict").out,
                    "was prevented");
}

Test(script_run, an_unknown_name_is_an_error_even_though_the_test_fails)
{
    shell_write("typo.yaml", "backtick: 1\n"
                             "test: no_ticket_is_sold_twice\n"
                             "pins:\n"
                             "  - north#1: before south#1\n"
                             "  - soth#1: before north#2\n");
    const struct result result =
        shell_expect(2, "backtick run $PROGRAMS/tickets --script typo.yaml");
    expect_contains(result.out, "typo.yaml:5: unknown name 'soth'; the nearest is 'south'");
}

Test(script_run, an_unknown_test_or_axis_is_an_error_with_its_line)
{
    shell_write("test.yaml", "backtick: 1\ntest: gird\n");
    expect_contains(shell_expect(2, "backtick run $PROGRAMS/searches --script test.yaml").err,
                    "test.yaml:2: unknown test 'gird'");
    shell_write("axis.yaml", "backtick: 1\ntest: grid\nchoose: {copy: 1}\n");
    expect_contains(shell_expect(2, "backtick run $PROGRAMS/searches --script axis.yaml").out,
                    "axis.yaml:3: unknown axis 'copy'");
}

Test(script_run, a_folder_serves_several_programs)
{
    export_failure("stock");
    export_failure("tickets");
    const struct result result = shell_expect(1, "backtick run $PROGRAMS/stock --script kept");
    expect_contains(result.out, "kept/stock.yaml");
    expect_lacks(result.out, "tickets");
}
