/* Reading a trace in the debugger. No program is behind these traces. */
#include "tests/support/cluster_story.h"
#include "tests/support/screen.h"

/* The ping of round 7 is sent in tick 22 and lost in tick 23. The run fails in tick 62. */
static void open_cluster(int columns, int lines)
{
    cluster_story_write("bad.btrace", 20, 7);
    screen_start(columns, lines, "backtick debug bad.btrace");
    screen_expect("tick 62 of 62");
}

Test(debugger, opens_at_the_failure_and_steps_back_through_the_state)
{
    open_cluster(80, 24);
    screen_expect("story retries=1 seed 42 1 departure no program");
    screen_expect("FAIL at tick 62: a ping was never acknowledged");
    screen_expect("> ! 62 20.000 ms test a ping was never");
    screen_expect("#0 check_acks at ping.c:11");
    screen_expect("[.......................*...!]");
    screen_expect("node n3 down");
    screen_press_for("k Up", "acked 20 was 19");
    screen_expect_no("node n3");
    screen_expect("> 7 receive_ping();");
    screen_press_for("k", "acked 19\n");
    screen_press_for("g", "tick 0 of 62");
    screen_press_for("k j Down", "tick 2 of 62");
    screen_press_for("NPage", "tick 9 of 62");
    screen_press_for("G BTab BTab j", "> 11 check_acks();");
}

Test(debugger, jumps_and_comes_back)
{
    open_cluster(80, 24);
    screen_press_for("'['", "> * n1->n3 ping#4: drop");
    screen_press_for("'['", "No earlier departure.");
    screen_press_for("c", "> 22 7.000 ms n1/main send ping 7");
    screen_press_for("C", "tick 23 of 62");
    screen_press_for("BSpace BSpace BSpace", "tick 62 of 62");
    screen_enter_for("t12.5ms", "> 38 13.000 ms");
    screen_press_for("m w", "> 36 12.000 ms");
    screen_press_for("c", "send ping 11...\n...deliver ping 11");
    screen_expect("tick 34 of 62");
    screen_press_for("\"'\"", ">' 38");
    screen_enter_for(":previous-kind fault", "tick 23 of 62");
    screen_press_for("Tab Tab j w", "tick 0 of 62");
    screen_enter_for(":40", "tick 40 of 62");
    screen_enter_for(":63", "only 63 ticks");
    screen_enter_for(":goto soon", "'soon' is neither a tick");
    screen_enter_for(":lane", "the nearest is 'lanes'");
    screen_press_for(": n e x t - d Tab", ":next-departure\n");
}

Test(debugger, searches_as_it_is_typed_and_filters)
{
    open_cluster(80, 24);
    screen_press_for("/ t i m", "tick 24 of 62");
    screen_press_for("Escape", "tick 62 of 62");
    screen_enter_for("/got ping 1", "tick 6 of 62");
    screen_press_for("n", "tick 33 of 62");
    screen_press_for("N N", "Went on from the end.");
    screen_expect("tick 60 of 62");
    screen_enter_for("/absent", "No match for absent.");
    screen_enter_for("fnode:n1", "ticks: node:n1 (21 of 63)");
    screen_press_for("k", "> 55 18.000 ms n1/main send ping 18\n 58 ");
    screen_press_for("Escape", "[ticks]");
    screen_press_for("o", "(20 of 63)");
    screen_enter_for(":6", "tick 6 of 62");
    screen_press_for("H", "what led to tick 6 (5 of 63)");
    screen_expect("send ping 0\n 4 ");
}

Test(debugger, lanes_show_messages_losses_and_crashes)
{
    open_cluster(80, 24);
    screen_press_for("v", "test n1 n2 n3");
    screen_expect("o │ │ X crash n3");
    screen_expect("o │ │ : a ping was never");
    screen_press_for("'['", "│ ├──────────x│ drop");
    screen_expect("│ ├────>o │ deliver ping 6");
    screen_expect("│ o> │ │ send ping 7");
}

Test(debugger, the_mouse_picks_ticks_and_the_wheel_steps)
{
    open_cluster(80, 24);
    screen_mouse(0, 4, 20);
    screen_expect("tick 55 of 62");
    screen_mouse(64, 6, 20);
    screen_expect("tick 52 of 62");
    screen_mouse(65, 6, 20);
    screen_expect("tick 55 of 62");
    screen_mouse(0, 2, 2);
    screen_expect("tick 0 of 62");
}

Test(debugger, without_the_program_it_says_why_it_cannot_run_and_still_saves)
{
    open_cluster(80, 24);
    screen_press_for("e", "This tick decided nothing; [ goes back");
    screen_press_for("'[' e", "> drop recorded FAIL");
    screen_press_for("k Enter", "Cannot re-run without the program (/programs/story");
    screen_press_for("Escape", "[ticks]");
    screen_press_for("s Enter", "Saved story.yaml.");
    expect_contains(shell_read("story.yaml"), "ping#4");
    shell_write("story.yaml", "mine");
    screen_press_for("s Enter", "story.yaml exists. Replace it? [y/N]");
    screen_press_for("n S Enter", "Saved story.btrace.");
    cr_assert_str_eq(shell_read("story.yaml"), "mine");
    shell_expect(0, "cmp story.btrace bad.btrace");
    screen_enter_for(":save-script bad.btrace", "bad.btrace is open as branch 1");
    screen_enter_for(":save-script absent/a.yaml", "absent/a.yaml: No such file");
}

Test(debugger, two_traces_open_side_by_side_at_their_first_difference)
{
    cluster_story_write("a.btrace", 20, 7);
    cluster_story_write("b.btrace", 20, 12);
    screen_start(120, 30, "backtick debug a.btrace b.btrace");
    screen_expect("first difference at tick 23");
    screen_expect("># 23 n1->n3 ping drop, lose ping 7 │ # 23 n1->n3 ping deliver ping 7");
    screen_press_for("j", "acked = 7 │ acked = 8");
    screen_press_for("']'", "># 38 n1->n2 ping deliver ping 12");
    screen_press_for("']'", "No later difference.");
    screen_press_for("l Enter", "branch 2 of 2");
    screen_expect("> * 38 13.000 ms");
}

static void write_steps(const char *path, const char *names)
{
    struct story story = story_begin(path);
    for (const char *name = names; *name != '\0'; name++) {
        story_step(&story, (char[]){*name, '\0'}, 1);
    }
    story_end(&story, NULL);
}

Test(debugger, a_diff_tells_moved_ticks_from_added_and_removed_ones)
{
    write_steps("a.btrace", "mabcxd");
    write_steps("b.btrace", "abcmdy");
    screen_start(80, 24, "backtick debug a.btrace b.btrace");
    screen_expect(">~ 0 m runs │ (at tick 3)");
    screen_expect(" 1 a runs │ 0 a runs");
    screen_expect("- 4 x runs │\n");
    screen_expect("│ + 5 y runs");
}

Test(debugger, the_marked_watch_stays_marked_as_others_come_and_go)
{
    struct story story = story_begin("a.btrace");
    story_step(&story, "a", 1);
    story_watch(&story, "n2/term", "1");
    story_step(&story, "a", 2);
    story_watch(&story, "n2/term", "2");
    story_step(&story, "a", 3);
    story_watch(&story, "n1/term", "7");
    story_end(&story, "wrong");
    screen_start(80, 24, "backtick debug a.btrace");
    screen_expect("> n1/term 7 new");
    screen_press_for("Tab Tab j w", "> n2/term 2 was 1");
    screen_press_for("BSpace", "n1/term 7 new");
    screen_expect("> n2/term 2");
}
