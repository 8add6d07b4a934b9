/* Scans of a whole run, through the inspector itself. */
#include "engine/base/memory.h"
#include "formats/trace/trace.h"
#include "recorder/inspect/inspector.h"
#include "recorder/program/program.h"
#include "recorder/replay/replay.h"
#include "tests/support/shell.h"

#include <stdlib.h>

static struct trace *trace;
static struct program program;
static struct inspector *inspector;
static struct error error;

static void inspect(const char *test)
{
    shell_expect(1, "backtick run \"$PROGRAMS/inspected\" --jobs 1 --no-shrink --test %s", test);
    cr_assert(trace_open(&trace, formatted(".backtick/1/%s.btrace", test), &error) &&
                  replay_find_program(trace, NULL, &program, &error),
              "%s", error.message);
    inspector = inspector_open(trace, &program, 0, &error);
    cr_assert(inspector != NULL, "%s", error.message);
}

static void finish(void)
{
    inspector_close(inspector);
    trace_release(&trace);
}

TestSuite(inspector, .fini = finish);

static struct probe probe_of(enum probe_kind kind, const char *symbol, uint64_t size)
{
    const char *address = shell_expect(0, "nm \"$PROGRAMS/inspected\" | grep ' %s$'", symbol).out;
    return (struct probe){kind, .address = strtoull(address, NULL, 16), .size = size,
                          .space = inspector_pause(inspector)->space};
}

struct tally {
    size_t count;
    struct sighting *last; /* without its bytes */
    struct text ticks;     /* of the first few */
    uint8_t last_byte;
};

static bool count_event(void *context, const struct sighting *event)
{
    struct tally *tally = context;
    if (tally->count++ < 8) {
        text_format(&tally->ticks, "%d ", (int)event->tick);
    }
    *tally->last = *event;
    tally->last_byte = event->size == 0 ? 0 : event->bytes[0];
    return true;
}

/* It lasts until the next scan. */
static const struct tally *scan(struct probe probe)
{
    static struct sighting last;
    static struct tally tally;
    text_free(&tally.ticks);
    tally = (struct tally){.last = &last};
    cr_assert(
        inspector_scan(inspector, &(probe_array){&probe, .count = 1}, count_event, &tally, &error),
        "%s", error.message);
    return &tally;
}

static long read_number(struct probe probe)
{
    long number = 0;
    cr_assert_eq(inspector_read(inspector, probe.space, probe.address, &number, sizeof number),
                 sizeof number);
    return number;
}

Test(inspector, a_scan_gives_each_write_and_pass_and_leads_back_to_them)
{
    inspect("turns");
    const struct probe early = probe_of(PROBE_WRITE, "counts", sizeof(long));
    const struct probe mark = probe_of(PROBE_PASS, "mark", 0);
    cr_assert(inspector_go_after(inspector, 7, &error));
    const struct tally *writes = scan(early);
    cr_assert_str_eq(writes->ticks.bytes, "7 8 ");
    cr_assert_eq(writes->last_byte, 8);
    cr_assert(writes->last->code - mark.address < 32);
    cr_assert_eq(read_number(early), 7, "a scan must leave it where it stood");
    cr_assert(inspector_go_to_event(inspector, &early, writes->last, &error));
    cr_assert_eq(read_number(early), 8);

    const struct tally *passes = scan(mark);
    cr_assert_str_eq(passes->ticks.bytes, "7 8 ");
    cr_assert(inspector_go_to_event(inspector, &mark, passes->last, &error));
    cr_assert_eq(inspector_tick(inspector), 8);
    cr_assert_eq(read_number(early), 7);
}

Test(inspector, a_change_is_what_a_whole_tick_leaves)
{
    inspect("writers");
    cr_assert_str_eq(scan(probe_of(PROBE_WRITE, "table", 256))->ticks.bytes, "2 2 3 ");
    cr_assert_str_eq(scan(probe_of(PROBE_CHANGE, "table", 256))->ticks.bytes, "3 ");
}

Test(inspector, a_scan_may_have_more_events_than_its_log_holds)
{
    inspect("million");
    const struct tally *changes = scan(probe_of(PROBE_CHANGE, "counts", 2 * sizeof(long)));
    cr_assert_eq(changes->count, 999980);
    cr_assert_eq(changes->last->tick, 999980);
}
