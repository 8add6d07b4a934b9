/* The timeline of a history that is not linearizable. */
#include "tests/support/screen.h"

Test(history_screen, a_row_of_the_timeline_leads_to_its_operation)
{
    shell_expect(1, "backtick run $PROGRAMS/histories --test lost_increment");
    screen_start(140, 40, "backtick debug");
    screen_expect("[===].. first increment 1 -> 11, ticks 3 to 5");
    screen_expect("[===] second increment 1 -> 11, ticks 4 to 6");
    screen_press_for("Tab Tab Tab", "event or frame");
    screen_press_for("j j j", "> ..[===] second");
    screen_press_for("Enter", "tick 4: second");
    screen_expect("invoke increment 1");
    screen_expect("[===].. first");
}
