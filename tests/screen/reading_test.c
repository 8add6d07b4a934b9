/* What leaves less to read: folds, filtered rows, histories and rebuilds. */
#include "tests/support/cluster_story.h"
#include "tests/support/screen.h"

Test(reading, a_fold_opens_and_closes_and_a_filtered_row_has_only_what_matched)
{
    cluster_story_write("bad.btrace", 3, 1);
    screen_start(100, 40, "backtick debug bad.btrace");
    screen_expect("deliver ping 0");
    screen_press_for("F", "+1 receive ping 0");
    screen_expect_no("deliver ping 0");
    screen_press_for("g j j Enter", "deliver ping 0");
    screen_press_for("Enter", "+1 receive ping 0");
    screen_enter_for("/deliver ping 2", "tick 8 of");
    screen_enter_for("facked>1", "n2/main acked 1 -> 3");
}

Test(reading, threads_fold_and_the_history_follows_a_write)
{
    shell_expect(1, "backtick run \"$PROGRAMS/names\" --test relayed --jobs 1");
    screen_start(160, 50, "backtick debug");
    screen_expect("FAIL at tick");
    screen_enter_for("/read relay: 7", "read relay: 7");
    screen_press_for("H", "what led to tick");
    screen_expect("write relay 0 -> 7");
    screen_expect_no("write unread");
    screen_enter_for("/write relay", "> ... relay = 7;");
    screen_press_for("F", "+... lock relay_lock, write relay 0 -> 7, unlock relay");
}

Test(reading, a_rerun_builds_a_source_that_has_changed)
{
    shell_write("limit.h", "enum { LIMIT = 1 };\n");
    shell_write("limit.c", "#include \"limit.h\"\n#include <backtick.h>\n"
                           "BT_TEST(limit) { BT_CHECK(LIMIT == WANTED); }\n");
    shell_expect(1, "backtick run limit.c -- -DWANTED=2");
    screen_start(100, 24, "backtick debug");
    screen_expect("FAIL at tick");
    shell_write("limit.h", "enum { LIMIT = };\n");
    screen_press_for("r", "Not built: limit.h:1:... error");
    shell_write("limit.h", "enum { LIMIT = 2 };\n");
    screen_press_for("r", "Branch 2: pass. This is a new build.");
    screen_press_for("r", "Branch 3: pass. The program has not changed.");
}
