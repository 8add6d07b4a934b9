/* Editing real runs in the debugger. */
#include "tests/support/screen.h"

static void open_stale_read(void)
{
    shell_expect(1, "backtick run $PROGRAMS/stale_read --mode exhaustive");
    screen_start(80, 24, "backtick debug; echo code $?");
    screen_expect("FAIL at tick 6: told of 5 crates after 8 were delivered");
}

static void open_recorded(int code, const char *test)
{
    shell_expect(code, "backtick run $PROGRAMS/debugged --test %s --record --limit tick_ms=600000",
                 test);
    screen_start(80, 24, "backtick debug");
    screen_expect("? help");
}

Test(editing, the_latest_snapshot_makes_the_run_pass)
{
    open_stale_read();
    const char *check = source_place(EXAMPLES "stale_read.c", "BT_CHECK(crates == crates_deliver");
    screen_expect(formatted("> %s BT_CHECK(crates == crates_deliver", strchr(check, ':') + 1));
    screen_press_for("'['", "> * stock#3: keep");
    screen_expect(source_place(EXAMPLES "stale_read.c", "shop.stock = bt_use_snapshot"));
    screen_press_for("e", "reveal {deliveries: 2, crates: 8} plain PASS after 7 ticks");
    screen_expect("> keep {deliveries: 1, crates: 5} recorded FAIL at tick 6");
    screen_press_for("k Enter", "branch 2 of 2, unsaved\n PASS after 7 ticks");
    screen_expect("crates_seen 8 was 5");
    screen_press_for("d", "first difference at tick 5");
    screen_expect("crates_seen = 5 │ crates_seen = 8");
    screen_press_for("q u", "branch 1 of 2\n FAIL");
    screen_press_for("s Enter", "Saved stale_read.yaml.");
    screen_press_for("U", "branch 2 of 2");
    screen_press_for("B", "> 2 tick 5, stock#3: reveal...PASS after 7 ticks unsaved");
    screen_press_for("q q", "Quit and lose 1 unsaved branch? [y/N]");
    screen_press_for("n S Enter", "Saved stale_read-2.btrace.");
    screen_press_for("q", "code 0");

    const char *report = shell_expect(1, "backtick run $PROGRAMS/stale_read --script *.yaml").out;
    expect_contains(report, "told of 5 crates after 8 were delivered");
    shell_expect(0, "backtick replay stale_read-2.btrace");
    expect_lacks(shell_expect(0, "ls ..").out, "backtick-");
}

Test(editing, one_key_runs_the_branch_on_the_rebuilt_program)
{
    shell_expect(1, "backtick run $SOURCE/docs/examples/stale_read.c --mode exhaustive");
    screen_start(80, 24, "backtick debug");
    screen_expect("FAIL at tick 6");
    screen_press_for("r", "Branch 2: fail. The program has not changed.");
    shell_expect(0, "backtick run $SOURCE/docs/examples/stale_read.c -- -DFIXED");
    screen_press_for("r", "Branch 3: pass. This is a new build.");
    screen_enter_for(":rerun /bin/sh", "test program");
    screen_press_for("B", "> 3 run again PASS");
}

Test(editing, a_subset_is_set_lane_by_lane)
{
    open_recorded(0, "subset");
    screen_press_for("j e l j j l", "[ ] hold 1\n [x] release 2\n> [ ] hold 3");
    screen_press_for("Enter", "hold 1, release 2, hold 3, log \"saw 2\"");
    screen_press_for("e j l Enter", "does not offer that combination");
}

Test(editing, a_permutation_is_reordered)
{
    open_recorded(0, "permutation");
    screen_enter(":next-kind order");
    screen_press_for("e l l", "1. place 2\n 2. place 3\n> 3. place 1");
    screen_press_for("Enter", "log \"saw 231\"");
}

Test(editing, a_long_batch_takes_a_length)
{
    open_recorded(0, "long_prefix");
    screen_press_for("j e G Enter", "Items to hold back: 0 to 99");
    screen_enter_for("100", "'100' is not a number from 0 to 99");
    screen_press("Enter");
    screen_enter_for("97", "taken#1: release [0, 0, 0]");
}

Test(editing, a_draw_takes_a_number)
{
    open_recorded(0, "number");
    screen_press_for("e G Enter", "Value: 0 to 999999");
    screen_enter_for("4242", "FAIL at tick 0: drew the unlucky ticket");
    screen_enter_for(":edit 1000000", "has no option '1000000'");
    screen_enter_for(":edit 7", "branch 3 of 3, unsaved\n PASS");
}

Test(editing, a_crash_is_a_verdict_and_a_spin_can_be_cancelled)
{
    open_recorded(0, "crash_or_spin");
    screen_press_for("e", "choose 1 FAIL at tick 0");
    screen_press_for("G", "> choose 2 trying");
    screen_press_for("Enter", "Running; Esc cancels.");
    screen_press_for("Escape", "The re-run was cancelled.");
    screen_press_for("k Enter", "Branch 2: fail.");
    screen_expect("FAIL at tick 0: test crashed: SIGSEGV");
    screen_expect("bt_test_crash_or_spin at debugged.c:");
}

Test(editing, it_names_the_later_departures_that_could_not_be_kept)
{
    open_recorded(1, "two_departures");
    screen_expect("FAIL at tick 1: all three");
    screen_press_for("'[' e k Enter", "1 kept, 1 no longer possible");
    screen_expect("(offered_after_first#1: fail)");
}
