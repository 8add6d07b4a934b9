#include "tests/support/shell.h"
#include "tests/support/story.h"

static void write_stale_read(void)
{
    struct story story = story_begin("t.btrace");
    story_ready(&story, "client", 1);
    story_ready(&story, "server", 1);
    story_tick(&story, 1);
    story_watch(&story, "count", "1");
    story_yield(&story, "/src/story.c:12");
    story_add(&story, (struct record){RECORD_CLOCK, .clock = {4210000}}, NULL);
    story_tick(&story, 0);
    story_decide(&story, DECISION_SNAPSHOT, "count", 1, 1, "reveal 2|reveal 1");
    story_log(&story, "a \"b\"\x1b[2J\xff\n");
    story_watch(&story, "count", "2");
    const uint64_t site = story_string(&story, "/src/story.c:99");
    story_add(&story, (struct record){RECORD_NOTE, .note = {site, 1}}, "check_reply");
    story_end(&story, "read 1");
}

Test(show, text_tells_the_run_and_shows_control_characters_as_text)
{
    write_stale_read();
    cr_assert_str_eq(shell_expect(0, "backtick show t.btrace").out,
                     "story  retries=1  seed 42\n"
                     "program /programs/story\n"
                     "2 ticks, 3 decisions, 2 departures (marked *)\n"
                     "\n"
                     "tick 0  0.000 ms  server#1  until story.c:12\n"
                     "  * decision 0  schedule  server#1: before client#1\n"
                     "        [0] run client#1  >[1] run server#1\n"
                     "    watch count = 1\n"
                     "tick 1  4.210 ms  client#1  until story.c:99\n"
                     "    decision 1  schedule  client#1: before server#2\n"
                     "        >[0] run client#1  [1] run server#2\n"
                     "  * decision 2  snapshot  count#1: reveal 1  at story.c:7\n"
                     "        [0] reveal 2  >[1] reveal 1\n"
                     "    log \"a \"b\"\\x1b[2J\\xff\"\n"
                     "    watch count 1 -> 2\n"
                     "\n"
                     "FAIL at tick 1: read 1  at story.c:99\n"
                     "    #0 check_reply  at story.c:99\n");
}

Test(show, jsonl_is_an_object_a_line)
{
    write_stale_read();
    const char *out = shell_expect(0, "backtick show t.btrace --format jsonl").out;
    struct text types = {0};
    for (const char *line = out; *line != '\0'; line = strchr(line, '\n') + 1) {
        json_t *object = json_loadb(line, strcspn(line, "\n"), JSON_REJECT_DUPLICATES, NULL);
        cr_assert_not_null(object, "%s", line);
        text_format(&types, "%s ", json_string_value(json_object_get(object, "type")));
        json_decref(object);
    }
    cr_assert_str_eq(text_string(&types),
                     "header tick decision state tick decision decision event state frame end ");
    text_free(&types);
    expect_contains(out, "\"seed\":\"42\",\"choices\":{\"retries\":\"1\"}");
    expect_contains(out, "\"index\":2,\"tick\":1,\"kind\":\"snapshot\",\"point\":\"count\","
                         "\"occurrence\":1,\"pick\":1,\"options\":2,\"value\":\"reveal 1\","
                         "\"departure\":true,\"alternatives\":[\"reveal 2\",\"reveal 1\"]");
    expect_contains(out, "\"text\":\"a \\\"b\\\"\\u001B[2J\\\\xff\\n\"");
    expect_contains(out, "{\"type\":\"end\",\"verdict\":\"fail\",\"ticks\":2,\"complete\":true");
}

Test(show, a_long_list_of_options_is_cut_but_keeps_the_one_taken)
{
    struct story story = story_begin("t.btrace");
    for (uint64_t occurrence = 1; occurrence <= 100; occurrence++) {
        story_ready(&story, "timer", occurrence);
    }
    story_tick(&story, 70);
    story_end(&story, NULL);
    const char *out = shell_expect(0, "backtick show t.btrace").out;
    expect_contains(out, "[31] run timer#32");
    expect_lacks(out, "[32]");
    expect_contains(out, ">[70] run timer#71  and others up to [99]\n");
}

Test(show, a_cut_trace_is_shown_as_incomplete)
{
    write_stale_read();
    shell_expect(0, "head -c -1 t.btrace > cut.btrace");
    expect_contains(shell_expect(0, "backtick show cut.btrace").out, "\nINCOMPLETE after 2 ticks");
    expect_contains(shell_expect(0, "backtick show cut.btrace --format jsonl").out,
                    "\"verdict\":\"inconclusive\",\"ticks\":2,\"complete\":false");
}

Test(show, bad_input_gets_one_message)
{
    write_stale_read();
    shell_expect(0, "touch empty && mkfifo pipe && seq 100 > words");
    static const char *const cases[][2] = {
        {"missing", "backtick: missing: No such file or directory\n"},
        {"empty", "backtick: empty: not a backtick trace (the file is empty)\n"},
        {"words", "backtick: words: not a backtick trace\n"},
        {".", "backtick: .: not a backtick trace (it is a folder)\n"},
        {"pipe", "backtick: pipe: not a backtick trace (it is not a regular file)\n"},
        {"t.btrace > /dev/full", "backtick: cannot write the output: No space left on device\n"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        cr_assert_str_eq(shell_expect(2, "backtick show %s", cases[at][0]).err, cases[at][1]);
    }
    expect_contains(shell_expect(2, "backtick show t.btrace --format json").err, "jsonl");
}

Test(show, two_recordings_of_a_real_run_read_alike)
{
    for (int copy = 1; copy <= 2; copy++) {
        shell_expect(
            1, "backtick run \"$SOURCE/docs/examples/stale_read.c\" --mode exhaustive --out out%d",
            copy);
        shell_expect(0, "backtick show --format jsonl | tail -n +2 > %d.jsonl", copy);
    }
    cr_assert_str_eq(shell_read("1.jsonl"), shell_read("2.jsonl"));
    expect_contains(shell_read("1.jsonl"), "{\"type\":\"end\",\"verdict\":\"fail\"");
    const char *out = shell_expect(0, "backtick show").out;
    expect_contains(out, "  * decision 5  snapshot  stock#3: keep {deliveries: 1, crates: 5}");
    expect_contains(out, "[0] reveal {deliveries: 2, crates: 8}  >[1] keep");
    expect_contains(out, "    buffer asked: [2]\n");
    expect_contains(out, "    buffer asked: empty\n");
    shell_expect(0, "zstd -t out1/1/*.btrace");
}
