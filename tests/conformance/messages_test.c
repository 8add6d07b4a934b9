/* Overtaking, delays, and edits of messages and faults. */
#include "tests/support/shell.h"

#define MESSAGES "backtick run \"$PROGRAMS/messages\" --jobs 1 "

static void record(const char *test)
{
    shell_expect(0, MESSAGES "--test %s --mode plain --seed 3 --record", test);
    shell_expect(0, "cp .backtick/*/%s.btrace old.btrace", test);
}

static struct result edit(int code, const char *flags)
{
    return shell_expect(code, "backtick edit old.btrace %s -o new.btrace", flags);
}

/* "TIME  TEXT" for each event of a trace that matches. */
static const char *events(const char *trace, const char *pattern)
{
    return shell_expect(0,
                        "backtick show %s | awk -F '  +' '/^tick/ { time = $2 } "
                        "$2 ~ /%s/ { print time \"  \" $2 }'",
                        trace, pattern)
        .out;
}

Test(messages, an_overtaking_is_a_departure_that_all_name)
{
    shell_expect(0, MESSAGES "--test overtaken --mode plain");
    const char *report = shell_expect(1, MESSAGES "--test overtaken").out;
    expect_contains(report, "1 departure from the plain schedule");
    expect_contains(report, " overtakes seq#");
    expect_contains(shell_expect(0, "backtick explain").out, " overtakes seq#");
    shell_expect(0, "backtick script -o s.yaml");
    expect_contains(shell_read("s.yaml"), ": overtakes seq#");
    expect_contains(shell_expect(1, MESSAGES "--script s.yaml --strict --mode plain").out,
                    " overtakes seq#");
}

Test(messages, one_of_two_that_are_due_together_overtakes_too)
{
    expect_contains(shell_expect(1, MESSAGES "--test due_together").out,
                    "test->sink seq#2 overtakes seq#1");
}

Test(messages, a_script_of_format_1_overtakes_by_its_draws_alone)
{
    static const char pins[] = "test: overtaken\nmode: plain\nstrict: true\npins:\n"
                               "  - test->sink seq delay#1: draw 9000000\n"
                               "  - test->sink seq delay#2: draw 0\n";
    shell_write("one.yaml", formatted("backtick: 1\n%s", pins));
    shell_write("two.yaml", formatted("backtick: 2\n%s", pins));
    shell_expect(0, MESSAGES "--script two.yaml");
    const char *report = shell_expect(1, MESSAGES "--script one.yaml").out;
    expect_contains(report, "got 1 after 2");
    expect_contains(report, "seq#2 overtakes seq#1");

    shell_expect(0, "backtick script -o again.yaml");
    expect_contains(shell_read("again.yaml"), "delays: by_number");
    expect_contains(shell_expect(1, MESSAGES "--script again.yaml --strict --mode plain").out,
                    "got 1 after 2");
}

Test(messages, a_fault_that_only_renumbers_an_overtaking_is_not_blamed)
{
    shell_expect(1, MESSAGES "--test echo --mode fuzz --seed 1");
    shell_expect(0, "cp .backtick/*/echo.btrace old.btrace");
    static const char *const faults[] = {"duplicate", "drop"};
    for (size_t at = 0; at < 2; at++) {
        edit(1, formatted("--message seq#1 --value %s", faults[at]));
        const char *told = shell_expect(0, "backtick explain new.btrace").out;
        expect_contains(told, " overtakes ack#");
        expect_lacks(told, "seq#1 from test");
        shell_expect(0, "backtick shrink new.btrace -o small.btrace");
        expect_lacks(shell_expect(0, "backtick script small.btrace").out,
                     formatted("seq#1: %s", faults[at]));
    }
}

Test(messages, no_failure_of_order_lacks_its_overtaking_even_if_a_copy_is_passed)
{
    for (int seed = 1; seed <= 6; seed++) {
        expect_contains(shell_expect(1, MESSAGES "--test echo --mode fuzz --seed %d", seed).out,
                        " overtakes ack");
    }
}

Test(messages, a_duplicate_or_a_loss_moves_no_later_message)
{
    static const char later[] = "^deliver ack [12][0-9]";
    record("echo");
    const char *before = events("old.btrace", later);
    expect_contains(before, "deliver ack 29");
    expect_lacks(edit(0, "--message seq#2 --value duplicate").out, "inject");
    cr_assert_str_eq(events("new.btrace", later), before);
    edit(0, "--message seq#2 --value drop");
    cr_assert_str_eq(events("new.btrace", later), before);
    expect_lacks(events("new.btrace", "^deliver"), "ack 2 ");
}

Test(messages, a_copy_holds_up_nothing_on_a_link_that_keeps_order)
{
    record("echo_in_order");
    for (int number = 1; number <= 8; number++) {
        const char *next = formatted("^deliver seq %d ", number + 1);
        edit(0, formatted("--message seq#%d --value duplicate", number));
        cr_assert_str_eq(events("new.btrace", next), events("old.btrace", next));
    }
}

Test(messages, a_duplicate_moves_nothing_in_a_diff)
{
    record("echo");
    edit(0, "--message seq#2 --value duplicate");
    const json_t *counts =
        shell_json(shell_expect(1, "backtick diff old.btrace new.btrace --json").out);

    cr_assert_eq(json_integer_value(json_object_get(counts, "ticks_only_b")), 4);
    cr_assert_eq(json_integer_value(json_object_get(counts, "ticks_only_a")), 0);
    cr_assert_eq(json_integer_value(json_object_get(counts, "ticks_moved")), 0);
    cr_assert_eq(json_integer_value(json_object_get(counts, "changed")), 1);
}

Test(messages, a_delay_is_a_time_and_is_injected_only_beyond_the_latency)
{
    record("echo");
    expect_contains(edit(0, "--message seq#1 --value 'delay 2.5ms'").out,
                    "tick 0: test->echo seq delay#1: delay 2.500 ms\n");
    cr_assert_str_eq(events("new.btrace", "^deliver seq 1 "),
                     "2.500 ms  deliver seq 1 from test\n");
    edit(0, "--decision 1 --value '3 ms'");
    cr_assert_str_eq(events("new.btrace", "^deliver seq 1 "),
                     "3.000 ms  deliver seq 1 from test\n");
    expect_contains(edit(2, "--decision 1 --value 40ms").err, "within the link's latency");
    expect_contains(edit(1, "--message seq#1 --value 'delay 40ms'").out, "inject delay 40.000 ms");
    expect_contains(shell_expect(0, "backtick show new.btrace").out, "seq#2 overtakes seq#1");
}

Test(messages, one_is_put_before_another_within_the_settings_if_it_can_be)
{
    record("overtaken");
    expect_lacks(edit(1, "--message seq#2 --value 'before seq#1'").out, "inject");
    record("steady");
    const char *out = edit(1, "--message seq#3 --value 'before seq#2'").out;
    expect_contains(out, "test->sink seq#2: inject delay 11.001 ms out of order");
    expect_contains(out, "got 2 after 3");
}

Test(messages, an_injection_is_marked_and_lasts_in_replays_scripts_and_edits)
{
    record("steady");
    edit(1, "--message seq#3 --value 'before seq#2'");
    shell_expect(1, "backtick edit new.btrace --message seq#1 --value drop -o both.btrace");
    expect_contains(shell_expect(0, "backtick show both.btrace").out, "with injected faults");
    expect_lacks(shell("backtick replay both.btrace").out, "differ");
    shell_expect(0, "backtick shrink both.btrace -o small.btrace");
    const char *script = shell_expect(0, "backtick script small.btrace").out;
    expect_contains(script, "seq#2: inject delay");
    expect_lacks(script, "drop");
    shell_write("s.yaml", script);
    expect_contains(shell_expect(1, MESSAGES "--script s.yaml --strict").out, "got 2 after 3");
}

Test(messages, any_fault_follows_any_tick)
{
    static const char *const rows[][2] = {
        {"crash sink", "drop seq 2 from test (the node is down)"},
        {"kill sink", "kill sink"},
        {"restart sink", "spawn sink/main.2"},
        {"isolate sink", "drop seq to sink (the link is cut)"},
        {"deafen sink", "drop seq to sink (the link is cut)"},
        {"mute test", "drop seq to sink (the link is cut)"},
        {"pause sink for 15ms", "16.000 ms  receive seq 2"},
        {"slow sink by 1ms", "slow the links of sink by 1.000 ms"},
        {"skew back sink by 2s", "the wall clock of sink jumps to 2000.000 ms behind"},
        {"stall sink for 15ms", "16.000 ms  receive seq 2"},
    };
    record("steady");
    for (size_t at = 0; at < sizeof rows / sizeof *rows; at++) {
        const char *out = edit(0, formatted("--tick 3 --inject '%s'", rows[at][0])).out;
        expect_contains(out, "the test does not offer this");
        expect_contains(events("new.btrace", "."), rows[at][1]);
    }
    edit(0, "--tick 3 --inject 'isolate sink'");
    shell_expect(0, "backtick edit new.btrace --tick 4 --inject heal -o healed.btrace");
    expect_contains(events("healed.btrace", "^receive"), "seq 3");
    record("stored");
    expect_contains(edit(1, "--tick 3 --inject 'fail disk store'").out, "the write failed");
}

Test(messages, an_offered_crash_is_no_injection_and_its_tick_has_its_state)
{
    record("stored");
    expect_lacks(edit(0, "--tick 3 --inject 'crash store'").out, "inject");
    const char *tick =
        shell_expect(0, "backtick show new.btrace | sed -n '/^tick 3 /,/^tick 4 /p'").out;
    expect_contains(tick, "crash store");
    expect_contains(tick, "watch store/status up -> down");
}

Test(messages, an_edit_that_makes_no_sense_says_why_and_writes_nothing)
{
    static const char *const rows[][2] = {
        {"--message seq#99 --value drop", "no message 'seq#99'"},
        {"--message seq --value drop", "name one as in"},
        {"--message seq#1 --value lose", "takes drop, duplicate"},
        {"--message seq#1 --value 'delay 5'", "is no time"},
        {"--message seq#1 --value 'delay 99999999999999s'", "is no time"},
        {"--message seq#1 --value 'before seq#2'", "already"},
        {"--message ack#1 --value 'before seq#1'", "on which it depends"},
        {"--message seq#1", "needs --value"},
        {"--inject heal", "go together"},
        {"--tick 99999 --inject heal", "the run is over"},
        {"--tick 1 --inject 'crash nobody'", "no node 'nobody'"},
        {"--tick 1 --inject 'crash test'", "runs the body"},
        {"--tick 1 --inject 'stall echo'", "needs a time"},
        {"--tick 1 --inject 'skew back echo'", "as in 'skew back n1 by 5 ms'"},
        {"--tick 1 --inject 'slow echo by 999999999s'", "a year at most"},
        {"--tick 1 --inject 'pause test for 1s'", "runs the body"},
        {"--tick 1 --inject flood", "the faults are crash NODE"},
    };
    record("echo");
    for (size_t at = 0; at < sizeof rows / sizeof *rows; at++) {
        expect_contains(edit(2, rows[at][0]).err, rows[at][1]);
    }
    shell_expect(1, "test -e new.btrace");
}

Test(messages, a_datagram_shows_in_hex_and_its_duplicate_moves_no_later_reply)
{
    static const char later[] = "^deliver .* 0[3-8]> from echo";
    record("datagrams");
    const char *before = events("old.btrace", later);
    expect_contains(before, "<ff 00 08> from echo");
    edit(0, "--message 'test->echo udp:7000#1' --value duplicate");
    cr_assert_str_eq(events("new.btrace", later), before);
}

Test(messages, a_segment_shows_as_text_and_can_only_be_delayed)
{
    record("stream");
    expect_contains(edit(2, "--message 'test->server tcp:7000#3' --value drop").err, "TCP hides");
    expect_contains(edit(2, "--message tcp:7000#1 --value drop").err, "could be");
    edit(0, "--message 'test->server tcp:7000#3' --value 'delay 20ms'");
    cr_assert_str_eq(events("new.btrace", "^deliver .*GET"),
                     "22.000 ms  deliver tcp:7000 `GET "
                     "/a/path/that/goes/on/for/longer/than/is/shown HTTP/1.0` from test\n");
}
