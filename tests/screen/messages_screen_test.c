/* Messages and faults in the debugger. */
#include "tests/support/screen.h"

static void open_run(int code, const char *flags)
{
    shell_expect(code, "backtick run $PROGRAMS/messages --jobs 1 --record %s", flags);
    screen_start(100, 30, "backtick debug");
    screen_expect("? help");
}

Test(messages_screen, the_lanes_name_an_overtaking)
{
    open_run(1, "--test overtaken");
    screen_press_for("v", "lanes");
    screen_expect("seq#... overtakes seq#");
}

Test(messages_screen, a_message_is_changed_from_any_of_its_rows)
{
    open_run(0, "--test steady --mode plain");
    screen_enter_for(":1", "tick 1");
    screen_press_for("M", "This tick sends, lands and receives no message.");
    screen_enter_for("/receive seq 3", "receive seq 3");
    screen_press_for("M", "test->sink seq#3:");
    screen_enter_for("before seq#2", "Branch 2: fail. Injected");
    screen_expect("got 2 after 3");
    screen_press("u g");
    screen_enter_for(":message delay 4ms", "Branch 3: pass.");
    screen_enter_for(":2", "deliver seq 1");
    screen_enter_for(":message drop", "Branch 4: pass.");
    screen_press_for("B", "injected: tick 0, test->sink seq#1: delay 4ms");
}

Test(messages_screen, a_tick_with_two_messages_asks_which)
{
    open_run(0, "--test echo --mode plain");
    screen_press("g");
    screen_enter_for("/send ack 1 ", "send ack 1");
    screen_press_for("M", "1 test->echo seq#1, 2 echo->test ack#1");
    screen_enter_for("2", "echo->test ack#1:");
    screen_enter_for("drop", "Branch 2: pass.");
    screen_expect_no("Injected");
}

Test(messages_screen, a_fault_is_injected_where_none_is_offered)
{
    open_run(0, "--test steady --mode plain");
    screen_enter_for(":3", "tick 3");
    screen_enter_for(":inject crash nobody", "no node 'nobody' has been started");
    screen_press_for("i", "Inject:");
    screen_enter_for("crash sink", "Branch 2: pass. Injected");
    screen_expect("inject crash sink");
    screen_expect("seed 1 with injected faults");
}
