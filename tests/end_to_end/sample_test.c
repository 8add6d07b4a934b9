/* Trace format 1 and script format 1 are frozen. The files in tests/samples and the numbers here
 * stand for what users have kept, so a change that fails these tests is what must give way. */
#include "engine/base/hash.h"
#include "formats/trace/container.h"
#include "formats/trace/decoder.h"
#include "formats/trace/trace.h"
#include "tests/support/shell.h"

#include <inttypes.h>

#define SAMPLES SOURCE_FOLDER "/tests/samples/"

static const struct sample {
    const char *path;
    uint64_t tick_count, digest;
} samples[] = {
    {SAMPLES "relay.btrace", 17, 0xa0edf779624ee8b8},
    {SAMPLES "till.btrace", 7, 0x340818a5cb3daa35},
    {SAMPLES "steps.btrace", 5, 0x46c382bb87b06700},
    {SAMPLES "marathon.btrace", 17017, 0xde21a3bc5c67704d},
    {SAMPLES "incomplete.btrace", 16384, 0x3af1a9f4f29b655},
};

/* A hash of all that a reader is told, and a bit for each value of an enumeration that it met. */
struct reading {
    uint64_t digest;
    unsigned decisions, events, sections;
};

static void take(struct reading *reading, const char *text, uint64_t number)
{
    reading->digest = hash_string(text == NULL ? "(none)" : text, hash_at(reading->digest, number));
}

static void take_summary(struct reading *reading, struct trace *trace)
{
    const struct trace_header *header = trace_header(trace);
    const struct scenario *scenario = &header->scenario;
    take(reading, header->program, scenario->race_points);
    take(reading, header->build_id, header->marks.exist);
    take(reading, scenario->test, scenario->seed);
    take(reading, scenario->steps_path, scenario->limits.of[LIMIT_TICKS]);
    ARRAY_EACH (choice, &scenario->choices) {
        take(reading, choice->axis, hash_string(choice->value, 0));
    }
    ARRAY_EACH (script_step, &scenario->script_steps) {
        take(reading, script_step->point, script_step->verb * 2U + script_step->joins);
        take(reading, script_step->operand, hash_at(script_step->count, script_step->line));
    }
    ARRAY_EACH (index, &header->marks.needed) {
        take(reading, "needed", *index);
    }
    const struct trace_summary *summary = trace_summary(trace);
    take(reading, summary->complete ? summary->message : NULL, summary->verdict);
    take(reading, summary->site.path, hash_at(summary->site.line, summary->failure));
    ARRAY_EACH (note, &summary->notes) {
        take(reading, note->text, note->site.line * 2U + note->is_frame);
    }
    size_t size = 0;
    const char *source = trace_source(trace, "/tmp/sample/sample.c", &size);
    cr_assert(source != NULL);
    take(reading, source, size);
}

static void take_tick(struct reading *reading, struct trace *trace, const struct trace_tick *tick)
{
    struct text option = {0};
    trace_entry_array state = {0};
    take(reading, tick->actor.name, hash_at(tick->actor.occurrence, tick->cause));
    take(reading, tick->actor.node, (uint64_t)tick->time_ns);
    take(reading, tick->site.path, tick->site.line);
    ARRAY_EACH (decision, &tick->decisions) {
        reading->decisions |= 1U << decision->kind;
        take(reading, decision->point, hash_at(decision->occurrence, decision->part));
        take(reading, decision->value, hash_at(decision->pick, decision->option_count));
        take(reading, decision->site.path, hash_at(decision->kind, decision->flags));
        for (uint64_t at = 0; trace_option(trace, decision, at, &option); at++) {
        }
    }
    take(reading, text_string(&option), tick->changes.count);
    ARRAY_EACH (event, &tick->events) {
        reading->events |= 1U << event->kind;
        take(reading, event->text, hash_at(event->kind, event->cause));
        take(reading, event->peer, event->site.line);
    }
    trace_state(trace, &state);
    ARRAY_EACH (entry, &state) {
        reading->sections |= 1U << entry->section;
        take(reading, entry->name, entry->section);
        take(reading, entry->value, entry->number);
    }
    array_free(&state);
    text_free(&option);
}

Test(sample, every_trace_reads_as_it_did_when_it_was_recorded)
{
    struct reading reading = {0};
    for (const struct sample *each = samples; each < samples + ARRAY_LENGTH(samples); each++) {
        struct trace *trace = NULL;
        struct error error;
        cr_assert(trace_open(&trace, each->path, &error), "%s", error.message);
        cr_assert(trace_summary(trace)->tick_count == each->tick_count, "%s", each->path);
        reading.digest = 0;
        take_summary(&reading, trace);
        for (uint64_t number = 0; number < each->tick_count; number++) {
            const struct trace_tick *tick = trace_read_tick(trace, number, &error);
            if (tick == NULL) {
                cr_assert_fail("%s", error.message);
                break;
            }
            take_tick(&reading, trace, tick);
        }
        cr_expect(reading.digest == each->digest, "%s: 0x%" PRIx64, each->path, reading.digest);
        trace_close(trace);
    }
    /* Format 1 has seven kinds of decision, ten of event, and six sections. */
    cr_assert(reading.decisions == 0x7f && reading.events == 0x3ff && reading.sections == 0x3f,
              "%x %x %x", reading.decisions, reading.events, reading.sections);
}

Test(sample, the_traces_hold_every_record_code)
{
    uint64_t codes = 0;
    for (const struct sample *each = samples; each < samples + ARRAY_LENGTH(samples); each++) {
        struct container container;
        struct frame frame = {.next_offset = CONTAINER_FIRST_FRAME};
        struct decoder decoder = {0};
        struct error error;
        cr_assert(container_open(&container, each->path, &error));
        while (container_read_frame(&container, frame.next_offset, &frame, &error)) {
            if (frame.kind == FRAME_TICKS && decoder_open(&decoder, frame.content)) {
                for (struct input in = decoder.whole_columns[COLUMN_CODES]; in.at < in.end;) {
                    codes |= UINT64_C(1) << *in.at++;
                }
            }
        }
        decoder_free(&decoder);
        array_free(&frame.bytes);
        container_close(&container);
    }
    cr_assert(codes == UINT64_C(0x3000003fe), "codes 1 to 9, 32 and 33, not 0x%" PRIx64, codes);
}

Test(sample, every_script_still_finds_its_failure_and_its_seed_draws_the_same)
{
    static const char run[] = "backtick run sample --strict --script $SOURCE/tests/samples";
    shell_expect(0, "backtick build $SOURCE/tests/samples/sample.c -o sample");
    expect_contains(shell_expect(1, "%s/full.yaml", run).out, "the total is 5");
    expect_contains(shell_expect(1, "%s/steps.yaml", run).out, "the total is 6");
    expect_contains(shell_expect(1, "%s/pins.yaml", run).out, "a ping was lost");
    const char *shown = shell_expect(0, "backtick show").out;
    expect_contains(shown, "test->n1 ping delay#1: delay 2.384501 ms");
    expect_contains(shown, "[0] draw 5  >[1] draw 0");
    expect_contains(shown, "[0] draw 4  >[2] draw 0");
    expect_contains(shown, "derived 5165018664444574859");
}

Test(sample, the_hashes_under_every_seed_keep_their_values)
{
    cr_assert(hash_string("", 0) == UINT64_C(0x2d06800538d394c2));
    cr_assert(hash_string("n1/die", 0) == UINT64_C(0x5e8cd1a513bced6a));
    cr_assert(hash_string("n1->n2 append", 42) == UINT64_C(0x075f33b873247ae2));
    cr_assert(hash_at(0, 1) == UINT64_C(0xe220a8397b1dcdaf));
    cr_assert(hash_at(1234567, 2) == UINT64_C(3203168211198807973));
    cr_assert(hash_below(UINT64_C(0xe220a8397b1dcdaf), 1000) == 883);
}
