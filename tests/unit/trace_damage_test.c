/* Whatever is done to a trace, reading it gives an error or a true prefix. */
#include "engine/base/hash.h"
#include "formats/show/show.h"
#include "formats/support/file.h"
#include "formats/trace/container.h"
#include "tests/support/shell.h"
#include "tests/support/story.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    TICK_COUNT = 6
};

/* With `padding`, two ticks fill a frame. */
static void write_sample(size_t padding)
{
    static const char filler[1 << 17];
    struct story story = story_begin("whole.btrace");
    trace_writer_add_source(story.writer, "/src/story.c", "int x;\n", 7);
    story_ready(&story, "first", 1);
    story_ready(&story, "second", 1);
    for (uint64_t tick = 0; tick < TICK_COUNT; tick++) {
        story_tick(&story, tick % 2);
        story_decide(&story, DECISION_SNAPSHOT, "count", tick + 1, tick % 2, "reveal 2|reveal 1");
        story_watch(&story, "x", tick % 3 == 0 ? "0" : "1");
        story_add(&story, (struct record){RECORD_EVENT, filler, padding, .event = {0}}, NULL);
        story_yield(&story, "/src/story.c:3");
    }
    story_end(&story, "lost");
}

static uint64_t hash_tick(struct trace *trace, const struct trace_tick *tick)
{
    /* The padding would be slow to spell out, and the last tick's site comes from the verdict. */
    struct trace_tick short_tick = *tick;
    short_tick.events.count = 0;
    short_tick.site.path = NULL;
    struct lines lines = {0};
    show_jsonl_tick(trace, &short_tick, &lines);
    uint64_t hash = hash_string(text_string(&lines.block), 0);
    ARRAY_EACH (event, &tick->events) {
        hash = hash_bytes(event->text, event->text_size, hash);
    }
    text_free(&lines.line);
    text_free(&lines.scratch);
    text_free(&lines.block);
    return hash;
}

struct reading {
    bool opened, complete, has_error;
    uint64_t cover; /* a hash of the header and the verdict */
    uint64_t tick_count, ticks[TICK_COUNT];
};

static struct reading read_bytes(const void *bytes, size_t size)
{
    const int descriptor = memfd_create("trace", MFD_CLOEXEC);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct trace *trace = NULL;
    struct error error = {0};
    struct reading reading = {.opened = write(descriptor, bytes, size) == (ssize_t)size &&
                                        trace_open(&trace, path, &error)};
    if (reading.opened) {
        const struct trace_summary *summary = trace_summary(trace);
        reading.complete = summary->complete;
        reading.cover = hash_string(summary->message, trace_header(trace)->scenario.seed);
        for (; reading.tick_count < summary->tick_count; reading.tick_count++) {
            const struct trace_tick *tick = trace_read_tick(trace, reading.tick_count, &error);
            if (tick == NULL) {
                break;
            }
            reading.ticks[reading.tick_count % TICK_COUNT] = hash_tick(trace, tick);
        }
        for (uint64_t index = summary->decision_count; index-- > 0;) {
            if (trace_read_decision(trace, index, &error) == NULL) {
                break;
            }
        }
    }
    reading.has_error = error.message[0] != '\0';
    trace_close(trace);
    close(descriptor);
    return reading;
}

static bool is_true_prefix(const struct reading *part, const struct reading *whole)
{
    return part->tick_count <= TICK_COUNT &&
           memcmp(part->ticks, whole->ticks, part->tick_count * sizeof *part->ticks) == 0 &&
           (!part->complete || part->cover == whole->cover) &&
           (part->has_error ||
            (part->opened && (!part->complete || part->tick_count == TICK_COUNT)));
}

static struct text sample_bytes(size_t padding)
{
    write_sample(padding);
    struct text file = {0};
    struct error error;
    cr_assert(file_read("whole.btrace", 1 << 20, &file, &error));
    return file;
}

Test(trace_damage, a_cut_at_any_byte_leaves_the_whole_frames_before_it)
{
    struct text file = sample_bytes(1 << 17);
    const struct reading whole = read_bytes(file.bytes, file.size);
    cr_assert(whole.complete && whole.tick_count == TICK_COUNT);
    struct text counts = {0};
    struct reading previous = {0};
    for (size_t size = 0; size < file.size; size++) {
        const struct reading part = read_bytes(file.bytes, size);
        cr_assert(is_true_prefix(&part, &whole) && !part.complete, "cut at %zu", size);
        if (part.opened != previous.opened || part.tick_count != previous.tick_count) {
            text_format(&counts, " %d", part.opened ? (int)part.tick_count : -1);
        }
        previous = part;
    }
    cr_log_info("%zu cuts", file.size);
    cr_assert_str_eq(text_string(&counts), " 0 2 4 6");
    text_free(&counts);
    text_free(&file);
}

static void flip_bits(size_t padding, size_t stride)
{
    struct text file = sample_bytes(padding);
    const struct reading whole = read_bytes(file.bytes, file.size);
    uint8_t *bytes = (uint8_t *)file.bytes;
    for (size_t bit = 0; bit < file.size * 8; bit += stride) {
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        const struct reading part = read_bytes(bytes, file.size);
        if (!is_true_prefix(&part, &whole)) {
            cr_assert_fail("bit %zu of byte %zu", bit % 8, bit / 8);
        }
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
    cr_log_info("%zu flips", (file.size * 8 + stride - 1) / stride);
    text_free(&file);
}

Test(trace_damage, no_flipped_bit_gives_wrong_data)
{
    flip_bits(0, 1);
    flip_bits(1 << 17, 13);
}

/* Writes the sample's frames again under good checksums, with a byte of one of them changed. */
static struct reading read_forgery(uint64_t seed)
{
    struct container container;
    struct container_writer writer;
    struct error error;
    index_array index = {0};
    struct frame frame = {0};
    const int descriptor = memfd_create("forgery", MFD_CLOEXEC);
    bool written = container_open(&container, "whole.btrace", &error) &&
                   container_read_index(&container, &index);
    written &= container_begin(&writer, descriptor, &error);
    for (size_t at = 0; written && at < index.count; at++) {
        written = container_read_frame(&container, index.items[at].offset, &frame, &error);
        const byte_array content = {frame.bytes.items + 1, frame.bytes.count - 1, 0};
        if (written && at == seed % index.count) {
            /* The padding, which comes last, is not worth changing. */
            const size_t size = content.count < 250 ? content.count : 250;
            content.items[hash_below(hash_at(seed, 1), size)] =
                (uint8_t)(hash_at(seed, 2) >> (56 + hash_below(hash_at(seed, 3), 8)));
        }
        written = written && container_write_frame(&writer, index.items[at], &content, 1, &error);
    }
    uint8_t bytes[4096];
    written = written && container_write_index(&writer, &error);
    const ssize_t size = pread(descriptor, bytes, sizeof bytes, 0);
    cr_assert(written && size > 0 && (size_t)size < sizeof bytes);
    container_writer_free(&writer);
    container_close(&container);
    array_free(&frame.bytes);
    array_free(&index);
    close(descriptor);
    return read_bytes(bytes, (size_t)size);
}

Test(trace_damage, forged_frames_are_read_or_refused)
{
    size_t refused = 0;
    for (uint64_t seed = 0; seed < 1200; seed++) {
        if (seed % 900 == 0) {
            write_sample(seed == 0 ? 0 : 1 << 17);
        }
        const struct reading reading = read_forgery(seed);
        cr_assert(reading.has_error || reading.tick_count == TICK_COUNT, "seed %d", (int)seed);
        refused += reading.has_error;
    }
    cr_assert_gt(refused, 200);
}

static void expect_refusal(const void *bytes, size_t size, const char *message)
{
    struct trace *trace = NULL;
    struct error error;
    cr_assert(file_write("bad.btrace", bytes, size, &error));
    cr_assert_not(trace_open(&trace, "bad.btrace", &error));
    cr_assert_str_eq(error.message, message);
}

Test(trace_damage, a_newer_version_and_a_huge_frame_are_refused_by_name)
{
    struct text file = sample_bytes(0);
    /* The start of a zstd frame that has a checksum and claims one byte more than 256 MiB. */
    static const uint8_t huge[] = {0x28, 0xb5, 0x2f, 0xfd, 0x84, 0x00, 0x01, 0x00, 0x00, 0x10};
    memcpy(file.bytes + CONTAINER_FIRST_FRAME, huge, sizeof huge);
    expect_refusal(file.bytes, file.size,
                   "bad.btrace: damaged at byte 20: the frame expands past the limit of 256 MiB");
    file.bytes[16] = 3;
    expect_refusal(
        file.bytes, file.size,
        "bad.btrace: trace format 3 is newer than format 2, which backtick " BACKTICK_VERSION
        " reads");
    text_free(&file);
}

/* A trace with no index whose frames, of 256 MiB each, would expand to 100 GiB. */
static void write_bomb(const char *path)
{
    struct text file = sample_bytes(0);
    struct container container;
    struct frame header = {0};
    struct error error;
    cr_assert(container_open(&container, "whole.btrace", &error) &&
              container_read_frame(&container, CONTAINER_FIRST_FRAME, &header, &error));
    text_truncate(&file, header.next_offset);

    const size_t size = (size_t)FRAME_MIB_MAX << 20;
    char *content = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    content[0] = FRAME_SOURCE;
    static char frame[1 << 14];
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    const size_t frame_size = ZSTD_compress2(context, frame, sizeof frame, content, size);
    cr_assert_not(ZSTD_isError(frame_size));
    for (int copy = 0; copy < 400; copy++) {
        text_append_bytes(&file, frame, frame_size);
    }
    cr_assert(file_write(path, file.bytes, file.size, &error));
    ZSTD_freeCCtx(context);
    munmap(content, size);
    array_free(&header.bytes);
    container_close(&container);
    text_free(&file);
}

Test(trace_damage, a_small_file_cannot_take_much_memory_or_time)
{
    /* The cap is on processor time, so a busy machine does not matter. ASan reserves terabytes. */
    const char *caps = shell("nm \"$(command -v backtick)\" | grep -q __asan_init").code == 0
                           ? "--cpu=20"
                           : "--cpu=5 --as=600000000";
    write_bomb("bomb.btrace");
    expect_contains(
        shell_expect(0, "prlimit %s backtick show bomb.btrace --format jsonl", caps).out,
        "the limit on expanding it: 512 MiB, and 64 times the size of the file");
}
