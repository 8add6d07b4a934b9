#include "engine/base/hash.h"
#include "formats/trace/describe.h"
#include "tests/support/shell.h"
#include "tests/support/story.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void expect_verdict(const struct trace *trace, const char *expected)
{
    struct text text = {0};
    describe_verdict(trace_summary(trace), &text);
    cr_assert_str_eq(text_string(&text), expected);
    text_free(&text);
}

static uint64_t size_of(const char *path)
{
    struct stat status;
    cr_assert_eq(stat(path, &status), 0);
    return (uint64_t)status.st_size;
}

Test(trace, keeps_its_header_sources_and_backtrace)
{
    struct story story = story_begin("t.btrace");
    story_step(&story, "test", 1);
    trace_writer_add_source(story.writer, "/src/story.c", "a\0b", 3);
    trace_writer_add_source(story.writer, "/src/empty.c", "", 0);
    const uint64_t site = story_string(&story, "/src/story.c:12");
    story_add(&story, (struct record){RECORD_NOTE, .note = {site, 1}}, "serve");
    story_end(&story, "read 1");

    struct trace *trace = story_open("t.btrace");
    const struct trace_header *header = trace_header(trace);
    struct text text = {0};
    describe_scenario(&header->scenario, &text);
    cr_assert_str_eq(text_string(&text), "story  retries=1  seed 42");
    cr_assert_str_eq(header->program, "/programs/story");
    cr_assert_str_eq(header->build_id, "c0ffee");
    size_t size = 0;
    cr_assert_arr_eq(trace_source(trace, "/src/story.c", &size), "a\0b", 4);
    cr_assert_eq(size, 3);
    cr_assert_str_eq(trace_source(trace, "/src/empty.c", &size), "");
    cr_assert_null(trace_source(trace, "story.c", &size));
    const struct trace_note *note = trace_summary(trace)->notes.items;
    cr_assert(note->is_frame && note->site.line == 12 && strcmp(note->text, "serve") == 0);
    expect_verdict(trace, "FAIL at tick 0: read 1");
    struct error error;
    cr_assert_eq(trace_read_tick(trace, 0, &error)->site.line, 99);
    cr_assert_null(trace_read_tick(trace, 1, &error));
    cr_assert_str_eq(error.message, "t.btrace: there is no tick 1; the trace has 1");
    text_free(&text);
    trace_close(trace);
}

Test(trace, a_run_that_ends_before_tick_0_keeps_its_output_as_notes)
{
    struct story story = story_begin("t.btrace");
    story_log(&story, "starting");
    story_end(&story, "aborted");
    struct trace *trace = story_open("t.btrace");
    expect_verdict(trace, "FAIL before the first tick: aborted");
    cr_assert_eq(trace_summary(trace)->notes.count, 1);
    cr_assert_str_eq(trace_summary(trace)->notes.items[0].text, "starting");
    trace_close(trace);
}

Test(trace, a_run_with_no_end_is_incomplete)
{
    struct story story = story_begin("t.btrace");
    story_step(&story, "test", 1);
    struct error error;
    cr_assert(trace_writer_close(story.writer, &error));
    struct trace *trace = story_open("t.btrace");
    expect_verdict(trace, "INCOMPLETE after 1 tick: the trace is cut short");
    trace_close(trace);
}

Test(trace, records_that_make_no_sense_are_refused_for_good)
{
    static const struct record bad[] = {
        {RECORD_TICK, .tick = {0, 0}},
        {RECORD_UNREADY, .unready = {0}},
        {RECORD_READY, .ready = {.name = 99}},
        {RECORD_READY, .ready = {.ticks_back = 1}},
        {RECORD_YIELD, .yield = {99, 0}},
        {RECORD_CLOCK, .clock = {UINT64_MAX}},
        {RECORD_DECISION, .decision = {.kind = DECISION_CHOOSE, .pick = 2, .option_count = 2}},
        {RECORD_DECISION, .decision = {.kind = DECISION_SCHEDULE, .option_count = 2}},
        {RECORD_EVENT, .event = {.kind = EVENT_KIND_COUNT}},
        {RECORD_STATE, .state = {.section = SECTION_COUNT}},
        {RECORD_NOTE, .note = {99, 0}},
        {RECORD_END, .end = {.verdict = VERDICT_COUNT}},
        {RECORD_TALLY, .tally = {0, 0}},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(bad); at++) {
        struct story story = story_begin("t.btrace");
        story_step(&story, "test", 1);
        cr_assert_not(trace_writer_add(story.writer, &bad[at]), "record %zu", at);
        cr_assert_not(trace_writer_add(story.writer, &(struct record){.type = RECORD_CLOCK}));
        struct error error;
        cr_assert_not(trace_writer_close(story.writer, &error));
        expect_contains(error.message,
                        bad[at].type == RECORD_TICK ? "no sense at tick 1" : "no sense at tick 0");
        close(story.descriptor);
    }
}

Test(trace, a_full_disk_is_reported)
{
    const int descriptor = open("/dev/full", O_WRONLY | O_CLOEXEC);
    struct error error;
    cr_assert_not(
        trace_writer_close(trace_writer_open(descriptor, "t", &(struct trace_header){0}), &error));
    cr_assert_str_eq(error.message, "t: No space left on device");
}

Test(trace, a_tick_that_prints_without_end_does_not_cost_the_verdict)
{
    static const char block[RECORD_TEXT_MAX];
    struct story story = story_begin("t.btrace");
    story_step(&story, "test", 1);
    for (int count = 0; count < 300; count++) {
        story_add(&story, (struct record){RECORD_EVENT, block, sizeof block, .event = {0}}, NULL);
    }
    story_end(&story, "hang");
    struct trace *trace = story_open("t.btrace");
    struct error error;
    cr_assert_str_eq(array_last(&trace_read_tick(trace, 0, &error)->events).text,
                     "236 more events of this tick are left out of the trace");
    expect_verdict(trace, "FAIL at tick 0: hang");
    trace_close(trace);
}

/* Five tasks yield at random, each at a site of its own, beside watches that never change. */
static uint64_t size_of_yields(uint64_t tick_count, uint64_t watch_count)
{
    static const char *const names[] = {"a", "b", "c", "d", "e"};
    struct story story = story_begin("t.btrace");
    for (uint64_t watch = 0; watch < watch_count; watch++) {
        char name[32];
        snprintf(name, sizeof name, "%llx", (unsigned long long)hash_mix(watch));
        story_watch(&story, name, name);
    }
    uint64_t slots[5];
    uint64_t by_age[5];
    for (size_t task = 0; task < 5; task++) {
        story_ready(&story, names[task], 1);
        by_age[task] = slots[task] = story_string(&story, names[task]);
    }
    for (uint64_t tick = 0; tick < tick_count; tick++) {
        const size_t pick = hash_below(hash_at(1, tick), 5);
        size_t oldest = 0;
        while (slots[oldest] != by_age[0]) {
            oldest++;
        }
        const size_t slot = pick == 0 ? oldest : (pick == oldest ? 0 : pick);
        const uint64_t site = slots[slot];
        size_t age = 0;
        while (by_age[age] != site) {
            age++;
        }
        memmove(&by_age[age], &by_age[age + 1], (4 - age) * sizeof *by_age);
        slots[slot] = slots[4];
        by_age[4] = slots[4] = site;
        story_tick(&story, pick);
        story_add(&story, (struct record){RECORD_YIELD, .yield = {site, 0}}, NULL);
    }
    story_end(&story, NULL);
    return size_of("t.btrace");
}

Test(trace, a_random_yield_takes_under_half_a_byte_and_zstd_accepts_the_file)
{
    cr_assert_lt(size_of_yields(100000, 0), 50000);
    shell_expect(0, "zstd -t t.btrace");
}

Test(trace, a_large_state_is_not_written_again_every_few_ticks)
{
    cr_assert_lt(size_of_yields(400000, 30000), 3 * size_of_yields(1, 30000) + 200000);
}
