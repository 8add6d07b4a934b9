/* Ctrl-C in gdb, in a real terminal. */
#include "tests/support/screen.h"

Test(gdb_interrupt, stops_a_move_of_many_short_ones)
{
    shell_expect(1, "backtick run --no-shrink $PROGRAMS/inspected --test million");
    screen_start(80, 24, "backtick replay --gdb --tick 0 -- -nx");
    screen_expect("(gdb)");
    screen_enter_for("watch counts.passes / 2000000", "watchpoint 1");
    screen_enter_for("continue", "Continuing.");
    screen_press_for("C-c", "SIGINT");
    screen_enter("delete");
    screen_enter_for("continue", "counts.early == 0 is false");
}

Test(gdb_interrupt, stops_a_tick_that_would_take_hours)
{
    shell_expect(1, "backtick run --no-shrink $PROGRAMS/inspected --test long_tick");
    screen_start(80, 24, "backtick replay --gdb -- -nx");
    screen_expect("(gdb)");
    /* So large a watch of a light task's stack has every instruction stepped. */
    screen_enter_for("watch -l *(char (*)[64])((char *)&before - 2000)", "watchpoint 1");
    screen_enter_for("continue", "Continuing.");
    screen_press_for("C-c", "SIGINT");
    screen_enter("delete");
    screen_enter_for("continue", "before == 0 is false");
}
