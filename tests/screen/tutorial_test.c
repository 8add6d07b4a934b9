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
    screen_press_for("V", "variables after tick 8");
    screen_press_for("k k", "> 13 while (bt_receive");
    screen_enter_for("Gpbalance", "balance = 100");
    screen_press_for("w",
                     "bank/main in serve at bank.c:15 is about to change balance from 50 to 100");
    screen_press_for("K", "> 14 const struct deposit");
    screen_press_for("J", "> 15 balance +=");
    screen_enter_for(":log bank.c:15 *deposit", "tick 3 bank/main {id = 1, amount = 50}\n"
                                                "> tick 6 bank/main {id = 1, amount = 50}");
    screen_press_for("q", "tick 6 of 8");
    screen_press_for("'['", "tick 3 of 8");
    screen_press_for("e", "deliver plain PASS");
    screen_press_for("k Enter", "branch 2 of 2");
    screen_press_for("d", "first difference at tick 3");
}
