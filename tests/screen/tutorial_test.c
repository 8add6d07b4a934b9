#include "tests/support/screen.h"

Test(tutorial, its_keys_lead_to_the_passing_run)
{
    shell_expect(0, "sed -n '/^```c bank.c/,/^```$/p' $SOURCE/docs/tutorial.md | grep -v '```' "
                    "> bank.c");
    shell_expect(1, "backtick run bank.c");
    expect_contains(shell_expect(0, "backtick replay --gdb --tick 6 -- -batch").out, "serve (");
    screen_start(100, 30, "backtick debug");
    screen_expect("tick 8 of 8");
    screen_press_for("v", "lanes");
    screen_press_for("w", "tick 6 of 8");
    screen_press_for("'['", "tick 3 of 8");
    screen_press_for("e", "deliver plain PASS");
    screen_press_for("k Enter", "branch 2 of 2");
    screen_press_for("d", "first difference at tick 3");
}
