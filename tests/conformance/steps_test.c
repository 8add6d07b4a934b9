#include "tests/support/cases.h"

#define FORGOTTEN "scripted hook has buffered input but no decision"
#define NEVER "can never be honoured"
#define STEPPED "\"$PROGRAMS/stepped\""
#define DECISIONS "backtick show --format jsonl | grep '\"type\": *\"decision\"'"

/* The steps begin on line 5. */
struct row {
    const char *choose, *steps;
    struct expected_case expected;
    unsigned line; /* of the script, if the row is an error */
};

static void write_row(const char *path, const struct row *row)
{
    struct text yaml = {0};
    text_format(&yaml, "backtick: 1\ntest: %s\nchoose: {%s}\nsteps:\n%s\n", row->expected.test,
                row->choose, row->steps);
    shell_write(path, yaml.bytes);
    text_free(&yaml);
}

static void expect_rows(const struct row *rows, size_t count)
{
    char path[32];
    for (size_t at = 0; at < count; at++) {
        snprintf(path, sizeof path, "%02u.yaml", (unsigned)at);
        write_row(path, &rows[at]);
    }
    json_t *tests = tests_of_run(shell("backtick run --json " STEPPED " --script ."));
    cr_assert_eq(json_array_size(tests), count);
    for (size_t at = 0; at < count; at++) {
        json_t *test = json_array_get(tests, at);
        expect_case(test, &rows[at].expected);
        if (rows[at].line != 0) {
            json_t *failure = json_array_get(json_object_get(test, "failures"), 0);
            snprintf(path, sizeof path, "%02u.yaml:%u", (unsigned)at, rows[at].line);
            expect_contains(shell_expect(0, "backtick script %s | head -1",
                                         json_string_value(json_object_get(failure, "trace")))
                                .out,
                            path);
        }
    }
}

#define GIVES(test, text) .expected = {test, "pass", .outcomes = text "; "}
#define REFUSED(test, at, ...) {test, "error", .says = {__VA_ARGS__}}, at

Test(steps, are_followed)
{
    static const struct row rows[] = {
        {"in: 11, reads: 0", "- count: {reveal: 1}\n  reads: {release: 1}\n- count: pause",
         GIVES("tally", "0 1")},
        {"in: 111, reads: 78",
         "- {count: {reveal: 1}, reads: {release: 1}}\n- {count: {reveal: 3}, reads: {release: 1}}",
         GIVES("tally", "7 1 8 3")},
        {"in: 111, reads: 789",
         "- {count: {reveal: 1}, reads: &one {release: 1}}\n- {count: keep, reads: *one}\n"
         "- {count: reveal_latest, reads: *one}",
         GIVES("tally", "7 1 8 1 9 3")},
        {"in: 1, reads: 1",
         "- count: {pause_until_versions: 2}\n- {count: reveal_next, reads: release_empty}\n"
         "- {count: reveal_next, reads: release_all}",
         GIVES("tally", "1 1")},
        {"", "- batch: {release: 2}\n- batch: {release_values: [4]}",
         .expected = {.test = "sum_in_rounds", .verdict = "pass"}},
        {"in: 12", "- batch: {release_values: [1, 2]}", GIVES("sum_left_running", "3")},
        {"in: 12", "- batch: {release: 1}\n- batch: {release: 1}",
         GIVES("sum_left_running", "1; 2")},
        {"in: 124", "- batch: auto_pause\n- batch: {release: 2}", GIVES("sum", "3")},
        {"in: 124", "- batch: {pause_until_count: 3}\n- batch: {release: 3}", GIVES("sum", "7")},
        {"in: 1241", "- batch: {release_values: [4, 1, 1]}\n- batch: pause", GIVES("bag", "1 4 1")},
        {"in: 12", "- batch: {release: 2}\n- {other: pause}", GIVES("two_batches", "3")},
        {"in: 12", "- batch: {release: 2}\n- second: {release: 1}", GIVES("chain", "3")},
        {"in: 12", "- batch: {release: 2}", GIVES("half_hooked", "3")},
        {"in: 123", "- order: {next: 2}\n- order: {next: 1}\n- order: {next: 3}",
         GIVES("ordering", "2 1 3")},
        {"in: 123", "- order: {order: [2, 3, 1]}\n  batch: {release_values: [1, 2, 3]}",
         GIVES("shuffled", "2 3 1")},
        {"in: 124",
         "- total: auto_pause\n- seen: {reveal: 0}\n- total: {next: 2}\n- seen: {reveal: 2}\n"
         "- total: {next: 4}\n- seen: {reveal: 6}\n- total: {next: 1}\n- seen: {reveal: 7}",
         GIVES("fold", "0 2 6 7")},
        {"in: 12", "- n1/batch: {release: 2}", GIVES("on_a_node", "3")},
        {"in: 12", "- batch: {release: 2}\nmode: exhaustive", GIVES("pair", "10 20; 3; 30")},
        {"in: 12",
         "- second: {pause_until_count: 1}\n- second: release_all\n- second: pause\n"
         "mode: exhaustive",
         GIVES("chain", "1; 3")},
    };
    expect_rows(rows, ARRAY_LENGTH(rows));
}

Test(steps, that_cannot_be_honoured_are_errors_at_their_line)
{
    static const struct row rows[] = {
        {"in: 11, reads: 0", "- reads: {release: 1}\n  count: {reveal: 5}",
         REFUSED("tally", 6, "count: reveal 5", NEVER, "[0, 1, 2]")},
        {"in: 12", "- batch: resume", REFUSED("sum", 5, "batch: " FORGOTTEN, "[1, 2]")},
        {"in: 124", "- batch: pause\n- batch: {release: 2}", REFUSED("sum", 6, FORGOTTEN, "[4]")},
        {"in: 12", "- batch: {release: 3}", REFUSED("sum_left_running", 5, NEVER, "[1, 2]")},
        {"", "- batch: {release: 2}\n- batch: {release: 2}",
         REFUSED("sum_in_rounds", 6, NEVER, "[4]")},
        {"in: 12", "- batch: {release: 3}\nlimits: {ticks: 50}",
         REFUSED("sum_with_a_heartbeat", 5, NEVER)},
        {"in: 12", "- batch: {release: 3}", REFUSED("sum_eventually", 5, NEVER)},
        {"in: ''", "- batch: {release: 3}",
         .expected = {.test = "sum_eventually", .verdict = "fail"}},
        {"in: 12", "- batch: {release: 3}", REFUSED("sum_then_deadlock", 5, NEVER)},
        {"in: 12", "- batch: {release: 2}",
         .expected = {.test = "sum_then_deadlock", .verdict = "fail"}},
        {"in: 12", "- batch: {pause_until_count: 3}",
         REFUSED("sum", 5, "the wait can never end", "3 items", "[1, 2]")},
        {"in: 19", "- batch: {release_values: [1, 2]}", REFUSED("sum", 5, "item 1 is 9")},
        {"in: ''", "- {batch: release_empty, other: release_empty}",
         REFUSED("two_batches", 5, "nothing can trigger the tick")},
        {"in: 1", "- batch: {release: 1}\n- second: {release: 1}",
         REFUSED("pair", 5, "second: " FORGOTTEN, "[10, 20]")},
        {"in: 1", "- batch: {release: 1}\n  second: {release: 1}",
         REFUSED("pair", 6, "different slices")},
        {"in: 12", "- order: pause\n- batch: {release_values: [1, 2]}",
         REFUSED("shuffled", 6, "a choice the script did not make")},
        {"in: 1", "- bacth: {release: 1}",
         REFUSED("sum", 5, "no point named bacth", "the points are: batch")},
        {"in: 1", "- batch: {release: 1}\n- bacth: pause", REFUSED("sum", 6, "no point named")},
        {"in: 1", "- batch: {reveal: 1}", REFUSED("sum", 5, "cannot reveal", "release_values")},
        {"in: 1", "- batch: {release: 1}\n  test/batch: release_all",
         REFUSED("sum", 6, "two decisions")},
        {"in: 1", "- second: {release: 1}", REFUSED("half_hooked", 0, "both here and by the step")},
    };
    expect_rows(rows, ARRAY_LENGTH(rows));
}

#define NEXT(fields) "- order: auto_pause\n- order: {next: {" fields "}}"
#define PLAIN "large: 0, weight: 0, is_fragile: no, code: '', "
#define FRAGILE                                                                                    \
    "- order: auto_pause\n- order:\n    next:\n      sides:\n        - '1'\n        - 2.0\n"       \
    "      code: 007\n      note: |\n        a: \"b\", #c\n      is_fragile: True\n"               \
    "      weight: 1e-1\n      large: 0xffffffffffffffff\n      small: \"-128\""

Test(steps, values_are_read_by_the_type_of_their_point)
{
    static const struct row rows[] = {
        {"", FRAGILE, .expected = {"parcels", "fail", .says = {"a fragile parcel"}}},
        {"", NEXT(PLAIN "small: 0, sides: [0, 0], note: null"), GIVES("parcels", "no note")},
        {"", NEXT(PLAIN "small: 0, sides: [0, 0], note: 'null'"), GIVES("parcels", "null")},
        {"", NEXT(PLAIN "small: 256, sides: [0, 0], note: ~"),
         REFUSED("parcels", 6, "the field small must be an integer of 8 bits, not '256'")},
        {"", NEXT(PLAIN "small: 0.5, sides: [0, 0], note: ~"), REFUSED("parcels", 0, "not '0.5'")},
        {"", NEXT(PLAIN "small: 0x, sides: [0, 0], note: ~"), REFUSED("parcels", 0, "not '0x'")},
        {"", NEXT(PLAIN "small: 0, sides: [0], note: ~"), REFUSED("parcels", 0, "a list of 2")},
        {"", NEXT(PLAIN "small: 0, sides: [0, 0, 0], note: ~"), REFUSED("parcels", 0, "list of 2")},
        {"", NEXT(PLAIN "small: 0, sides: [0, 0]"), REFUSED("parcels", 0, "the fields small, ")},
        {"", NEXT(PLAIN "smal: 0, sides: [0, 0], note: ~"), REFUSED("parcels", 0, "smal: 0")},
        {"", NEXT("large: -1"), REFUSED("parcels", 0, "an unsigned integer of 64 bits")},
        {"", NEXT("large: 18446744073709551616"), REFUSED("parcels", 0, "of 64 bits")},
        {"", NEXT("weight: 1e99"), REFUSED("parcels", 0, "a floating-point number of 32 bits")},
        {"", NEXT("code: 12345"), REFUSED("parcels", 0, "at most 4 bytes")},
        {"", NEXT("is_fragile: 2"), REFUSED("parcels", 0, "true or false")},
        {"in: 1", "- order: {next: [1]}", REFUSED("ordering", 0, "an integer", "not '[1]'")},
        {"", "- order: {next: <3>}\n- order: {next: [1,2]}", GIVES("spans", "3")},
        {"", "- order: {next: '[1, 2]'}\n- order: pause", GIVES("spans", "1")},
        {"", "- order: {next: <4>}", REFUSED("spans", 5, "next <4>", NEVER, "[[1, 2], <3>]")},
    };
    expect_rows(rows, ARRAY_LENGTH(rows));
}

Test(steps, bad_ones_are_refused_with_their_column)
{
    static const char *const rows[][2] = {
        {"- batch: {relase: 1}", ":5:11: unknown verb 'relase'; the nearest is 'release'"},
        {"- batch: release", ":5:10: release needs a value"},
        {"- batch: {reveal: }", ":5:11: reveal needs a value"},
        {"- batch: {release: -1}", ":5:20: release: "},
        {"- batch: {release_values: 1}", ":5:27: release_values must be a list"},
        {"- batch: {pause: false}", ":5:18: pause takes no value"},
        {"- batch: {pause: , release: 1}", ":5:3: a point takes one verb"},
        {"- batch:pause", ":5:3: a step reads"},
        {"- batch: pause\n  batch: resume", ":6:3: duplicate key"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        write_row("s.yaml", &(struct row){"", rows[at][0], .expected = {.test = "sum"}});
        expect_contains(shell_expect(2, "backtick run " STEPPED " --script s.yaml").err,
                        rows[at][1]);
    }
}

Test(steps, travel_in_the_trace_so_that_it_replays_edits_and_exports_by_itself)
{
    write_row("s.yaml", &(struct row){"", FRAGILE, .expected = {.test = "parcels"}});
    shell_expect(1, "backtick run " STEPPED " --script s.yaml");
    const char *recorded = shell_expect(0, DECISIONS).out;
    shell_expect(0, "rm s.yaml; cp $(find .backtick -name '*.btrace') t.btrace && backtick script "
                    "-o again.yaml");
    expect_lacks(shell_read("again.yaml"), "pins");
    expect_contains(shell_expect(1, "backtick replay").out, "a fragile parcel");
    shell_expect(0, "backtick edit t.btrace --decision 0 --pick 0 -o edited.btrace");
    expect_contains(shell_expect(0, "backtick script edited.btrace").out, "steps:");
    shell_expect(1, "rm -r .backtick; backtick run " STEPPED " --script again.yaml");
    cr_assert_str_eq(shell_expect(0, DECISIONS).out, recorded);
}

Test(steps, a_long_script_is_followed_to_its_end)
{
    shell_expect(0, "printf 'backtick: 1\\ntest: long_line\\nchoose: {count: 100000}\\nsteps:\\n' "
                    "> s.yaml; seq 0 99999 | sed 's/.*/- batch: {release_values: [&]}/' >> s.yaml");
    expect_contains(shell_expect(0, "backtick run --json " STEPPED " --script s.yaml").out,
                    "\"100000\": 1");
}
