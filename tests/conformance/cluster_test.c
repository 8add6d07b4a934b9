#include "tests/support/report.h"

#define CLUSTER "backtick run \"$PROGRAMS/cluster\" "
#define TIMING "backtick run \"$PROGRAMS/timing\" "

/* The last trace's events and the changes to its nodes, as "TIME ms  ACTOR  TEXT". */
static const char *events(void)
{
    return shell_expect(0,
                        "backtick show | awk -F '  +' '"
                        "/^tick/ { time = $2; sub(/\\.000/, \"\", time); actor = $3; "
                        "sub(/#.*/, \"\", actor) } "
                        "$2 ~ /^(send|drop|receive|log|crash|restart|cut|heal|stall|pause|slow|the "
                        "wall|node)/ "
                        "{ print time \"  \" actor \"  \" $2 }'")
        .out;
}

static void expect_events(const char *test, const char *expected)
{
    shell_expect(0, CLUSTER "--test %s --mode plain --record", test);
    const char *shown = events();
    cr_assert(strcmp(shown, expected) == 0, "the events of %s are:\n%s", test, shown);
}

Test(cluster, the_tests_that_check_themselves_pass)
{
    shell_expect(0, CLUSTER "--test 'passes_*' --runs 500");
    shell_expect(0, CLUSTER "--test 'passes_*' --mode fuzz --runs 500");
}

Test(cluster, a_cut_drops_a_message_in_flight)
{
    expect_events("cut_in_flight", "0 ms  a/pinger  send ping 1 to b\n"
                                   "5 ms  test  cut a->b\n"
                                   "5 ms  test  node a->b: cut since 5.000 ms\n"
                                   "10 ms  a->b ping  drop ping 1 from a (the link is cut)\n"
                                   "20 ms  test  heal\n"
                                   "20 ms  test  node a->b: healthy\n");
}

Test(cluster, a_cut_is_one_way_and_a_partition_both)
{
    expect_events("one_way_cut", "0 ms  test  cut b->a\n"
                                 "0 ms  test  node b->a: cut since 0.000 ms\n"
                                 "0 ms  a/pinger  send ping 1 to b\n"
                                 "10 ms  b/main  receive ping 1 from a\n"
                                 "10 ms  test  cut a->b\n"
                                 "10 ms  test  node a->b: cut since 10.000 ms\n"
                                 "10 ms  a/pinger.2  send ping 1 to b\n"
                                 "10 ms  a/pinger.2  drop ping to b (the link is cut)\n");
}

Test(cluster, nothing_of_a_crashed_node_reaches_its_next_life)
{
    expect_events("crash_and_restart",
                  "0 ms  test  send old 1 to a\n"
                  "0 ms  a/main  log \"boot with 0 in memory\"\n"
                  "5 ms  test  crash a\n"
                  "5 ms  test  drop old 1 from test (the inbox is lost)\n"
                  "5 ms  test  send late 2 to a\n"
                  "5 ms  test  node a: down since 5.000 ms\n"
                  "5 ms  test->a late  drop late 2 from test (the node is down)\n"
                  "6 ms  test  restart a\n"
                  "6 ms  test  node a: healthy\n"
                  "6 ms  a/main.2  log \"boot with 0 in memory\"\n");
    shell_expect(0, CLUSTER "--test crash_and_restart");
}

Test(cluster, a_stall_holds_messages_and_is_never_shortened)
{
    expect_events("stall", "0 ms  test  stall b for 30.000 ms\n"
                           "0 ms  test  send ping 1 to b\n"
                           "0 ms  test  node b: stalled until 30.000 ms\n"
                           "30 ms  test->b ping  node b: healthy\n"
                           "30 ms  b/main  receive ping 1 from test\n");
}

Test(cluster, any_receiver_that_takes_the_label_may_get_a_message)
{
    expect_json(run_json(0, "\"$PROGRAMS/cluster\" --test several_receivers"), "outcomes",
                "{'any got red':6,'red got red':6}");
}

Test(cluster, each_offered_fault_can_be_pinned_and_edited)
{
    static const char *const cases[][2] = {
        {"crash n1", "25 ms  faults  restart n1\n"},
        {"isolate n3", "10 ms  n1/main  drop append to n3 (the link is cut)\n"},
        {"stall node n2", "1 ms  n1->n2 append  stall n2 for "},
        {"stall n2/main", "1 ms  n1->n2 append  stall n2/main for "},
    };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        shell_expect(0,
                     "printf 'backtick: 1\\ntest: offered\\npins:\\n"
                     "  - after n1->n2 append#1: %s\\n' >s.yaml && " CLUSTER
                     "--script s.yaml --strict --record",
                     cases[at][0]);
        const char *pinned = events();
        expect_contains(pinned, cases[at][1]);
        shell_expect(0,
                     CLUSTER
                     "--test offered --record && backtick edit -o e.btrace --value '%s' "
                     "--decision $(backtick show | awk '/after n1->n2 append#1:/ {print $2}')",
                     cases[at][0]);
        cr_assert_str_eq(events(), pinned);
    }
}

Test(cluster, a_script_can_repair_faults_and_set_their_details)
{
    shell_write("s.yaml", "backtick: 1\ntest: offered\npins:\n"
                          "  - after n1->n2 append#1: crash n1\n"
                          "  - after n2->n3 append#1: restart n1\n"
                          "  - after n3->n3 append#1: isolate n3\n"
                          "  - partition#1.2: take n2\n"
                          "  - after n3->n2 append#2: heal\n"
                          "  - after n3->n3 append#2: stall node n3\n"
                          "  - n3 stall#1: draw 0\n");
    shell_expect(0, CLUSTER "--script s.yaml --strict --record");
    const char *shown = events();
    expect_contains(shown, "1 ms  n2->n3 append  restart n1\n");
    expect_contains(shown, "1 ms  n3->n3 append  cut n3, n2 off from the rest\n");
    expect_contains(shown, "11 ms  n3->n2 append  node partition: healthy\n");
    expect_contains(shown, "11 ms  n3->n3 append  stall n3 for 14.000 ms\n");
}

static const char *events_when_ailing(const char *pins)
{
    shell_write("s.yaml", formatted("backtick: 1\ntest: ailing\npins:\n%s", pins));
    shell_expect(0, CLUSTER "--script s.yaml --strict --record");
    return events();
}

Test(cluster, a_one_way_partition_loses_what_goes_one_way)
{
    const char *muted = events_when_ailing("  - after n1->n2 append#1: mute n3\n");
    expect_contains(muted, "10 ms  n3/main  drop append to n1 (the link is cut)\n");
    expect_lacks(muted, "drop append to n3");
    expect_contains(muted, "25 ms  faults  node partition: healthy\n");
    const char *deaf = events_when_ailing("  - after n1->n2 append#1: deafen n3\n");
    expect_contains(deaf, "10 ms  n1/main  drop append to n3 (the link is cut)\n");
    expect_lacks(deaf, "drop append to n1");
}

Test(cluster, a_script_can_set_the_size_of_a_pause_a_skew_and_a_slowness)
{
    const char *shown = events_when_ailing("  - after n1->n2 append#1: pause n2\n"
                                           "  - n2 pause#1: delay 4 s\n"
                                           "  - after n1->n3 append#1: skew back n1\n"
                                           "  - n1 skew#1: delay 2 s\n"
                                           "  - after n3->n3 append#1: slow n3\n"
                                           "  - n3 slowness#1: delay 3 ms\n");
    expect_contains(shown, "node n2: paused until 4001.000 ms\n");
    expect_contains(shown, "node n1 clock: 2000.000 ms behind\n");
    expect_contains(shown, "14 ms  n1/main  receive append");
    expect_contains(shown, "25 ms  faults  node n2: healthy\n");
    expect_contains(shown, "25 ms  faults  node n1 clock: healthy\n");
    expect_contains(shown, "25 ms  faults  node n3 links: healthy\n");
}

Test(cluster, each_ailment_is_found_and_explained_and_its_rate_turns_it_off)
{
    static const char *const cases[][2] = {{"one_way_partition", "the network loses all that "},
                                           {"pause", "a pauses for "},
                                           {"skew", "the clock of a jumps "},
                                           {"slow_link", "the links of a slow down by "}};
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        shell_expect(1, CLUSTER "--test impatient --leaf kind=%zu --mode fuzz", at);
        expect_contains(shell_expect(0, "backtick explain").out, cases[at][1]);
        shell_expect(0, "backtick script >s.yaml");
        shell_expect(1, CLUSTER "--script s.yaml --strict");
        shell_expect(0, CLUSTER "--test impatient --leaf kind=%zu --rate %s=0", at, cases[at][0]);
    }
}

Test(cluster, a_script_can_set_the_fate_and_delay_of_a_message)
{
    shell_write("s.yaml", "backtick: 1\ntest: lossy\npins:\n"
                          "  - a->b ping#1: drop\n"
                          "  - a->b ping#2: duplicate\n"
                          "  - a->b ping delay#2: draw 1000000\n"
                          "  - a->b ping copy delay#2: draw 2000000\n");
    shell_expect(0, CLUSTER "--script s.yaml --strict --record");
    cr_assert_str_eq(events(), "0 ms  a/first  send ping 1 to b\n"
                               "0 ms  a/first  drop ping to b (lost)\n"
                               "0 ms  a/second  send ping 1 to b\n"
                               "2 ms  b/main  receive ping 1 from a\n"
                               "3 ms  b/main  receive ping 1 from a\n");
}

Test(cluster, draws_and_faults_on_one_node_move_nothing_on_another)
{
    /* A seed that drops none of b's messages shows too little, and does not count. */
    for (int seed = 1, with_drops = 0; with_drops < 3; seed++) {
        cr_assert(seed <= 50, "too few seeds drop a message");
        for (int busy = 0; busy <= 1; busy++) {
            shell_expect(0,
                         CLUSTER "--test neighbours --seed %d --leaf busy=%d --record && backtick "
                                 "show | grep -oE '(fault|random)  b[/-].*' | sort >%d",
                         seed, busy, busy);
        }
        shell_expect(0, "grep -q 'b/luck#20' 0 && diff 0 1");
        with_drops += strstr(shell_read("0"), ": drop") != NULL;
    }
}

Test(cluster, misuse_is_an_error_that_names_the_cause)
{
    const char *report = shell_expect(2, CLUSTER "--test misuse").out;
    expect_contains(report, "two nodes are named a: at cluster.c:");
    expect_contains(report, "the node \"test\" runs the body, and cannot crash");
    expect_contains(report, ".drop is a chance from 0 to 1, and cannot be 5");
    expect_contains(report, "<= .latency_max, and was given 2 and 1 ns");
    expect_contains(report, "4 bytes, as first asked for, and cannot grow to 8");
    expect_contains(report, "bt_send needs `to`");
}

Test(cluster, a_thousand_nodes_run_ten_thousand_tasks)
{
    shell_expect(0, "backtick run \"$PROGRAMS/ring\" --test ring_with_faults");
}

Test(timing, the_tests_that_check_themselves_pass)
{
    shell_expect(0, TIMING "--test 'passes_*'");
}

Test(timing, derived_seeds_are_frozen_and_consume_nothing)
{
    const char *report = shell_expect(0, TIMING "--test derived_seeds").out;
    expect_contains(report, "derived 13988757578969858303.");
    expect_contains(report, "drew 15219524087427154987.");
    expect_contains(shell_expect(0, TIMING "--test no_derived_seeds").out,
                    "drew 15219524087427154987.");
    expect_lacks(shell_expect(0, TIMING "--test derived_seeds --seed 2").out,
                 "derived 13988757578969858303.");
}

Test(timing, the_schedule_changes_no_draw)
{
    json_t *plain = run_json(0, "\"$PROGRAMS/timing\" --test draws --seed 5 --mode plain");
    json_t *fuzz = run_json(0, "\"$PROGRAMS/timing\" --test draws --seed 5 --mode fuzz --tactic "
                               "uniform --runs 1 --record");
    shell_expect(0, "backtick show | grep -q '[*] decision'");
    cr_assert_eq(json_object_size(json_object_get(plain, "outcomes")), 8);
    cr_assert(json_equal(json_object_get(plain, "outcomes"), json_object_get(fuzz, "outcomes")));
}

static void expect_diagnosis(const char *test, const char *pattern)
{
    shell_expect(1, TIMING "--test %s --limit ticks=2000 --limit tick_ms=200 >report", test);
    shell_expect(0, "cat report && grep -zqE '%s' report", pattern);
}

Test(timing, each_way_of_not_ending_has_its_own_diagnosis)
{
#define AT " at timing.c:[0-9]+"
#define SITE "  timing.c:[0-9]+"
#define WAIT "client waits for a message labelled reply, since 3.000 ms" SITE
    expect_diagnosis("deadlock", "deadlock" AT ": nothing can run\\s+test waits for client.*" WAIT);
    expect_diagnosis("hang", "hang" AT ": no end after 4000 ticks.*" WAIT);
    expect_diagnosis("spin_that_yields", "spinner spins, yielding without ever blocking" SITE);
    expect_diagnosis("loop_that_never_yields", "hang" AT ": looper is in a loop that never yields");
}

Test(timing, a_spin_on_a_sleeper_passes_in_every_mode)
{
    shell_expect(0, "for mode in plain deterministic exhaustive 'fuzz --runs 20' 'auto --runs 20'; "
                    "do " TIMING "--test spin_on_a_sleeper --mode $mode || exit; done");
    shell_expect(0, TIMING "--test spin_on_a_sleeper --runs 20 --limit ticks=2000");
}

Test(timing, only_a_stall_makes_a_lease_run_out)
{
    shell_expect(0, TIMING "--test lease --leaf stall=0");
    const char *report = shell_expect(1, TIMING "--test lease --leaf stall=50").out;
    expect_contains(report, "acted after the lease ran out");
    expect_contains(report, "after holder#1: stall holder");
}

Test(cluster, a_pin_on_a_node_that_does_not_exist_is_an_error)
{
    shell_write("s.yaml",
                "backtick: 1\ntest: offered\npins:\n  - after n1->n2 append#1: crash n7\n");
    const char *report = shell_expect(2, CLUSTER "--script s.yaml --runs 20").out;
    expect_contains(report, "s.yaml:4");
    expect_contains(report, "'n7'");
}

Test(timing, a_task_that_spins_on_the_clock_sees_it_move)
{
    shell_write("watcher.c", "#include <backtick.h>\nBT_TEST(watcher) {\n"
                             "    while (bt_now() < BT_SECONDS(60)) bt_yield();\n"
                             "    BT_CHECK(bt_now() < BT_SECONDS(62));\n}\n");
    shell_expect(0, "backtick run watcher.c");
}
