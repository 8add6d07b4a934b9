#include "tests/support/cluster_story.h"
#include "tests/support/shell.h"

static const char *member(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string == NULL ? "" : string;
}

static json_int_t number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static json_t *find_event(const json_t *root, const char *name)
{
    const json_t *events = json_object_get(root, "traceEvents");
    for (size_t at = 0; at < json_array_size(events); at++) {
        if (strcmp(member(json_array_get(events, at), "name"), name) == 0) {
            return json_array_get(events, at);
        }
    }
    cr_assert_fail("no event is named %s", name);
    return NULL;
}

Test(diagram, perfetto_joins_a_send_to_its_delivery_and_keeps_ticks_apart)
{
    cluster_story_write("t.btrace", 3, 1);
    const json_t *root =
        shell_json(shell_expect(0, "backtick show t.btrace --format perfetto").out);
    const json_t *send = find_event(root, "send ping 2");
    const json_t *delivery = find_event(root, "deliver ping 2");
    cr_assert(json_is_true(json_object_get(send, "flow_out")));
    cr_assert(json_is_true(json_object_get(delivery, "flow_in")));
    cr_assert_eq(number(send, "bind_id"), number(delivery, "bind_id"));
    cr_assert_neq(number(send, "bind_id"), number(find_event(root, "send ping 0"), "bind_id"));
    const json_t *receiver = find_event(root, "n2/main#2");
    cr_assert_eq(number(receiver, "ts"), 9000);
    cr_assert_eq(number(receiver, "pid"), number(delivery, "pid"));
    cr_assert_neq(number(receiver, "tid"), number(delivery, "tid"));
    cr_assert_neq(number(send, "pid"), number(delivery, "pid"));
    cr_assert_str_eq(member(find_event(root, "acked"), "ph"), "C");
    cr_assert_str_eq(member(find_event(root, "* n1->n3 ping#1: drop"), "cat"), "departure");
    find_event(root, "FAIL at tick 11: a ping was never acknowledged");
}

Test(diagram, mermaid_shows_the_end_of_a_long_run_and_says_what_it_left_out)
{
    cluster_story_write("t.btrace", 2000, 1998);
    const char *out = shell_expect(0, "backtick show t.btrace --format mermaid").out;
    expect_contains(out, "    participant L0 as n1\n    participant L1 as n2\n");
    expect_contains(out, " to 6002. Left out: 59");
    expect_contains(out, "    L0-xL1: [5996] lose ping 1998\n");
    expect_contains(out, "    L0->>L2: [5999] ping 1999 (sent at 5998)\n");
    expect_contains(out, "    Note over L2: [6001] crash n3\n"
                         "    Note over L0,L2: FAIL at tick 6002: a ping was never acknowledged\n");
    expect_lacks(out, "in flight");
    cr_assert_lt(strlen(out), 5000);
}

Test(diagram, a_crowd_with_long_names_stays_within_what_mermaid_takes)
{
    struct story story = story_begin("t.btrace");
    char text[500] = {0};
    memset(text, ';', sizeof text - 1);
    for (int task = 0; task < 100; task++) {
        text[0] = (char)('A' + task % 26);
        story_step(&story, text, (uint64_t)task + 1);
        story_log(&story, text);
    }
    story_end(&story, text);
    const char *out = shell_expect(0, "backtick show t.btrace --format mermaid").out;
    expect_contains(out, "as (others)\n");
    expect_lacks(out, "L11");
    cr_assert_lt(strlen(out), 50000);
}

Test(diagram, the_programs_text_stays_text)
{
    shell_expect(1, "backtick run $PROGRAMS/reported --test talk");
    const char *out = shell_expect(0, "backtick show --format mermaid").out;
    cr_assert_null(strpbrk(out, "<%$`&\"\x1b\xff"), "%s", out);
    expect_contains(out, "participant L1 as end#59;#60;b#62;#35;#37;#37;\n");
    expect_contains(out, "wrap#58; style a#58;#35;b#59; end");
    expect_contains(out, "in flight: late\n");
    expect_contains(out, "[2J#92;n#36;");
    out = shell_expect(0, "backtick show --format perfetto").out;
    cr_assert_null(strpbrk(out, "\x1b\xff"), "%s", out);
    find_event(shell_json(out), "send <u>;#ping to end;<b>#%%");
}
