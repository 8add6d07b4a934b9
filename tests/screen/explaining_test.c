/* Explain, shrink and gdb in a real terminal. */
#include "tests/support/screen.h"

static void open_unshrunk(const char *arguments, const char *command)
{
    shell_expect(1, "backtick run --no-shrink $PROGRAMS/%s", arguments);
    screen_start(80, 24, command);
}

Test(explaining, the_explanation_leads_to_its_ticks_and_to_the_passing_twin)
{
    open_unshrunk("stale_read --mode exhaustive", "backtick debug; echo code $?");
    screen_expect("x explain");
    screen_press_for("x", "It takes one thing to go wrong");
    screen_expect("## 100% fail");
    screen_press_for("d", "first difference at tick 5");
    screen_expect("PASS after 7 ticks");
    screen_press_for("q x j j Enter", "> * stock#3: keep");
    screen_press_for("q", "code 0");
}

Test(explaining, shrinking_makes_a_branch)
{
    open_unshrunk("shrinkable --test three_faults", "backtick debug");
    screen_expect("? help");
    screen_press_for("X", "Branch 2: shrunk from ... departures and 1 tick to 3 and 1.");
}

Test(explaining, long_work_shows_progress_and_can_be_stopped)
{
    open_unshrunk("shrinkable --test slow --rate fault=0.5", "backtick debug");
    screen_expect("? help");
    screen_press_for("x", "Explaining: ...Esc cancels.");
    screen_press_for("Escape", "Not explained: cancelled");
    screen_press_for("q", "ready>");
    screen_enter_for("backtick shrink -o best.btrace", "Shrinking: ... departures");
    screen_press_for("C-c", "until it was interrupted");
    screen_expect("trace: best.btrace");
    shell_expect(1, "backtick replay best.btrace");
}

Test(explaining, the_debugger_returns_at_the_tick_where_gdb_stood)
{
    open_unshrunk("inspected --test turns", "backtick debug");
    screen_expect("? help");
    screen_press_for("D", "(gdb)");
    screen_enter_for("break mark", "Breakpoint 1 at");
    screen_enter_for("reverse-continue", "counts.early = round;\n(gdb)");
    screen_enter("quit");
    screen_expect("tick 8 of 23");
}

Test(explaining, a_key_lends_the_terminal_to_gdb)
{
    open_unshrunk("shrinkable --test crash", "backtick debug");
    screen_expect("? help");
    screen_press_for("D", "received = 41;\n(gdb)");
    screen_enter_for("continue", "*nowhere = received;\n(gdb)");
    screen_press_for("C-c", "Quit\n(gdb)");
    screen_enter("quit");
    screen_expect("? help");
    screen_press_for("k", "tick 3 of 4");
}
