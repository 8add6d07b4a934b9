/* Finds the frame that holds a tick, and walks the decoder to it.
 *
 * The decoder only goes forwards, so a step back means starting again from the keyframe. The last
 * RECENT_COUNT ticks that it passed are kept, which makes a scan backwards, or a screen of ticks,
 * pay for that once in a while and not for every tick. */
#include "formats/trace/trace.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/trace/container.h"
#include "formats/trace/decoder.h"
#include "formats/trace/summary.h"

#include <inttypes.h>

enum {
    RECENT_COUNT = 256,
    /* Arrays that one huge tick has grown beyond this are not kept for the next frame. */
    RECENT_ITEMS_KEPT = 256,
    /* A file without its index is expanded as it opens. Against a zip bomb, that stops at
     * SCAN_BYTES_FREE plus SCAN_RATIO_MAX times the file's size. */
    SCAN_BYTES_FREE = 512 << 20,
    SCAN_RATIO_MAX = 64,
    /* Sources stay in memory once they are read. */
    SOURCE_BYTES_MAX = 256 << 20,
};

struct source_file {
    struct index_entry place;
    struct frame frame; /* read at first use */
    const char *path, *contents;
    size_t size;
};

struct trace {
    struct text path;
    struct container container;
    struct frame header_frame, end_frame;
    struct trace_header header;
    struct trace_summary summary;
    index_array frames; /* of ticks, then one entry that holds the totals */
    ARRAY(struct source_file) sources;
    size_t source_bytes;
    uint64_t unread_fingerprints; /* the offset of their frame, or 0 */
    struct frame fingerprint_frame;
    fingerprint_array fingerprints;
    ARRAY(struct added_watch) added;

    struct frame frame;
    const struct index_entry *loaded; /* the frame in the decoder, or NULL */
    struct decoder decoder;
    struct trace_tick recent[RECENT_COUNT]; /* by number, modulo the count */
    const struct trace_tick *current;
};

static bool read_frame_of_kind(struct trace *trace, uint64_t offset, enum frame_kind kind,
                               struct frame *frame, struct error *error)
{
    return container_read_frame(&trace->container, offset, frame, error) &&
           (frame->kind == kind ||
            error_set(error, "damaged at byte %" PRIu64 ": the wrong kind of frame", offset));
}

/* Returns false if the index, or the verdict that it leads to, is missing or damaged. */
static bool use_index(struct trace *trace)
{
    SCOPED(array_release) index_array index = {0};
    const bool is_intact =
        container_read_index(&trace->container, &index) && index.count > 0 &&
        read_frame_of_kind(trace, array_last(&index).offset, FRAME_END, &trace->end_frame,
                           &error_ignored) &&
        summary_get(trace->end_frame.content, trace->container.version, &trace->summary);
    if (!is_intact) {
        index.count = 0;
        array_free(&trace->summary.notes);
    }
    ARRAY_EACH (entry, &index) {
        if (entry->kind == FRAME_TICKS) {
            array_push(&trace->frames, *entry);
        } else if (entry->kind == FRAME_SOURCE) {
            array_push(&trace->sources, (struct source_file){.place = *entry});
        } else if (entry->kind == FRAME_FINGERPRINTS) {
            trace->unread_fingerprints = entry->offset;
        }
    }
    return is_intact;
}

/* For a file without its index: takes frames for as long as each is whole and follows the last. */
static void scan_frames(struct trace *trace)
{
    struct frame *frame = &trace->frame;
    struct totals totals = {0};
    const uint64_t expanded_max = SCAN_BYTES_FREE + SCAN_RATIO_MAX * trace->container.size;
    uint64_t expanded = 0;
    for (uint64_t offset = trace->header_frame.next_offset;
         expanded < expanded_max &&
         container_read_frame(&trace->container, offset, frame, &error_ignored);
         offset = frame->next_offset) {
        expanded += frame->bytes.count;
        if (frame->kind == FRAME_SOURCE) {
            const uint64_t key = hash_string(input_string(&frame->content), 0);
            array_push(&trace->sources,
                       (struct source_file){.place = {FRAME_SOURCE, offset, key, 0}});
        } else if (frame->kind == FRAME_TICKS && decoder_open(&trace->decoder, frame->content) &&
                   memcmp(&trace->decoder.frame_start, &totals, sizeof totals) == 0) {
            array_push(&trace->frames,
                       (struct index_entry){FRAME_TICKS, offset, totals.ticks, totals.decisions});
            totals = trace->decoder.frame_end;
        } else {
            break;
        }
    }
    trace->summary = summary_of_totals(&totals);
    if (expanded >= expanded_max) {
        trace->summary.message = "the trace is cut short, and was read only as far as the limit "
                                 "on expanding it: 512 MiB, and 64 times the size of the file";
    }
}

/* Callers size their work from the totals, so each must be one that the frames could hold. */
static bool check_frames(const index_array *frames, struct error *error)
{
    bool is_sound = frames->items[0].key == 0 && frames->items[0].first_decision == 0;
    for (size_t at = 1; at < frames->count; at++) {
        const struct index_entry *entry = &frames->items[at];
        is_sound &= entry->key - entry[-1].key - 1 < FRAME_ITEMS_MAX &&
                    entry->first_decision - entry[-1].first_decision <= FRAME_ITEMS_MAX;
    }
    return is_sound || error_set(error, "the index is damaged");
}

static bool read_structure(struct trace *trace, struct error *error)
{
    if (!read_frame_of_kind(trace, CONTAINER_FIRST_FRAME, FRAME_HEADER, &trace->header_frame,
                            error) ||
        !summary_get_header(trace->header_frame.content, trace->container.version, &trace->header,
                            error)) {
        return false;
    }
    trace->decoder.is_of_cluster = trace->header.invocation.is_cluster;
    if (!use_index(trace)) {
        scan_frames(trace);
    }
    array_push(&trace->frames, (struct index_entry){FRAME_END, 0, trace->summary.tick_count,
                                                    trace->summary.decision_count});
    return check_frames(&trace->frames, error);
}

/* `file` leads to what the reader is to know as `path`. */
static bool open_file(struct trace **trace, const char *file, const char *path, struct error *error)
{
    *trace = memset(memory_resize(NULL, 0, sizeof **trace), 0, sizeof **trace);
    text_append(&(*trace)->path, path);
    if (container_open(&(*trace)->container, file, error) && read_structure(*trace, error)) {
        return true;
    }
    trace_close(*trace);
    *trace = NULL;
    return error_prefix(error, "%s", path);
}

bool trace_open(struct trace **trace, const char *path, struct error *error)
{
    return open_file(trace, path, path, error);
}

bool trace_open_again(struct trace **trace, const struct trace *other, struct error *error)
{
    SCOPED(text_free) struct text file = {0};
    text_format(&file, "/proc/self/fd/%d", other->container.descriptor);
    return open_file(trace, text_string(&file), trace_path(other), error);
}

static void free_recent(struct trace *trace, size_t items_kept)
{
    for (struct trace_tick *tick = trace->recent; tick < trace->recent + RECENT_COUNT; tick++) {
        if (tick->decisions.capacity + tick->events.capacity + tick->changes.capacity +
                tick->passed.capacity + tick->packets.capacity >
            items_kept) {
            array_free(&tick->decisions);
            array_free(&tick->events);
            array_free(&tick->changes);
            array_free(&tick->passed);
            array_free(&tick->packets);
        }
    }
}

void trace_close(struct trace *trace)
{
    if (trace == NULL) {
        return;
    }
    free_recent(trace, 0);
    decoder_free(&trace->decoder);
    ARRAY_EACH (source, &trace->sources) {
        array_free(&source->frame.bytes);
    }
    array_free(&trace->sources);
    ARRAY_EACH (watch, &trace->added) {
        added_watch_free(watch);
    }
    array_free(&trace->added);
    array_free(&trace->fingerprints);
    array_free(&trace->fingerprint_frame.bytes);
    array_free(&trace->frames);
    array_free(&trace->summary.notes);
    summary_free_header(&trace->header);
    array_free(&trace->frame.bytes);
    array_free(&trace->end_frame.bytes);
    array_free(&trace->header_frame.bytes);
    container_close(&trace->container);
    text_free(&trace->path);
    memory_resize(trace, sizeof *trace, 0);
}

const char *trace_path(const struct trace *trace)
{
    return text_string(&trace->path);
}

const struct trace_header *trace_header(const struct trace *trace)
{
    return &trace->header;
}

const struct trace_summary *trace_summary(const struct trace *trace)
{
    return &trace->summary;
}

static void load_source(struct trace *trace, struct source_file *source)
{
    source->path = "";
    if (trace->source_bytes < SOURCE_BYTES_MAX &&
        read_frame_of_kind(trace, source->place.offset, FRAME_SOURCE, &source->frame,
                           &error_ignored)) {
        struct input *in = &source->frame.content;
        source->path = input_string(in);
        const char *contents = input_text(in, &source->size);
        source->contents = in->failed ? NULL : contents;
    }
    trace->source_bytes += source->frame.bytes.count;
}

const char *trace_source(struct trace *trace, const char *path, size_t *size)
{
    const uint64_t key = hash_string(path, 0);
    ARRAY_EACH (source, &trace->sources) {
        if (source->place.key == key) {
            if (source->path == NULL) {
                load_source(trace, source);
            }
            *size = source->size;
            return strcmp(source->path, path) == 0 ? source->contents : NULL;
        }
    }
    return NULL;
}

const fingerprint_array *trace_fingerprints(struct trace *trace)
{
    struct frame *frame = &trace->fingerprint_frame;
    if (trace->unread_fingerprints != 0 &&
        read_frame_of_kind(trace, trace->unread_fingerprints, FRAME_FINGERPRINTS, frame,
                           &error_ignored) &&
        !summary_get_fingerprints(frame->content, &trace->fingerprints)) {
        array_free(&trace->fingerprints);
    }
    trace->unread_fingerprints = 0;
    return &trace->fingerprints;
}

bool trace_is_same_build(struct trace *left, struct trace *right)
{
    SCOPED(map_free) struct map by_path = {0};
    ARRAY_EACH (file, trace_fingerprints(left)) {
        map_put(&by_path, hash_string(file->path, 0), MAP_POINTER(file));
    }
    bool is_same = strcmp(left->header.build_id, right->header.build_id) == 0;
    ARRAY_EACH (file, trace_fingerprints(right)) {
        const struct fingerprint *other = map_get(&by_path, hash_string(file->path, 0)).pointer;
        is_same = is_same && (other == NULL || fingerprint_is_same(file, other));
    }
    return is_same;
}

/* The last frame that starts at or before a tick or a decision. */
static const struct index_entry *find_frame(const struct trace *trace, uint64_t wanted,
                                            bool by_decision)
{
    INVARIANT(trace->frames.count > 1);
    size_t low = 0;
    size_t high = trace->frames.count - 1;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        const struct index_entry *entry = &trace->frames.items[middle];
        if ((by_decision ? entry->first_decision : entry->key) <= wanted) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return &trace->frames.items[low];
}

static bool refuse_frame(struct trace *trace, const struct index_entry *entry, struct error *error)
{
    trace->loaded = NULL;
    trace->current = NULL;
    return error_set(error, "%s: damaged at byte %" PRIu64 ": the ticks there make no sense",
                     trace_path(trace), entry->offset);
}

static bool load_frame(struct trace *trace, const struct index_entry *entry, struct error *error)
{
    if (entry == trace->loaded) {
        return true;
    }
    trace->loaded = NULL;
    trace->current = NULL;
    free_recent(trace, RECENT_ITEMS_KEPT);
    if (!read_frame_of_kind(trace, entry->offset, FRAME_TICKS, &trace->frame, error)) {
        return error_prefix(error, "%s", trace_path(trace));
    }
    struct decoder *decoder = &trace->decoder;
    trace->loaded = entry;
    return (decoder_open(decoder, trace->frame.content) &&
            decoder->frame_start.ticks == entry->key && decoder->frame_end.ticks == entry[1].key &&
            decoder->frame_start.decisions == entry->first_decision &&
            decoder->frame_end.decisions == entry[1].first_decision && decoder_rewind(decoder)) ||
           refuse_frame(trace, entry, error);
}

static void note_added_watches(const struct trace *trace, struct trace_tick *tick)
{
    ARRAY_EACH (watch, &trace->added) {
        const char *was = added_watch_before(watch, tick->number);
        const char *value = added_watch_before(watch, tick->number + 1);
        if (value != was) {
            array_push(&tick->changes,
                       (struct trace_entry){SECTION_WATCH, watch->name, 0, value, was});
        }
    }
}

/* Makes tick `number`, of the loaded frame, the decoder's latest. */
static bool decode_until(struct trace *trace, uint64_t number)
{
    struct decoder *decoder = &trace->decoder;
    INVARIANT(trace->loaded != NULL && number >= trace->loaded->key);
    if (decoder->totals.ticks > number + 1 && !decoder_rewind(decoder)) {
        return false;
    }
    while (decoder->totals.ticks <= number) {
        struct trace_tick *tick = &trace->recent[decoder->totals.ticks % RECENT_COUNT];
        if (!decoder_next(decoder, tick)) {
            return false;
        }
        if (tick->number + 1 == trace->summary.tick_count && trace->summary.site.path != NULL) {
            tick->site = trace->summary.site;
        }
        note_added_watches(trace, tick);
    }
    return true;
}

const struct trace_tick *trace_read_tick(struct trace *trace, uint64_t number, struct error *error)
{
    if (number >= trace->summary.tick_count) {
        error_set(error, "%s: there is no tick %" PRIu64 "; the trace has %" PRIu64,
                  trace_path(trace), number, trace->summary.tick_count);
        return NULL;
    }
    const struct index_entry *entry = trace->loaded;
    if (entry == NULL || number < entry->key || number >= entry[1].key) {
        entry = find_frame(trace, number, false);
        if (!load_frame(trace, entry, error)) {
            return NULL;
        }
    }
    const uint64_t decoded = trace->decoder.totals.ticks;
    if ((number >= decoded || decoded - number > RECENT_COUNT) && !decode_until(trace, number)) {
        refuse_frame(trace, entry, error);
        return NULL;
    }
    trace->current = &trace->recent[number % RECENT_COUNT];
    return trace->current;
}

const struct trace_decision *trace_read_decision(struct trace *trace, uint64_t index,
                                                 struct error *error)
{
    if (index >= trace->summary.decision_count) {
        error_set(error, "%s: there is no decision %" PRIu64 "; the trace has %" PRIu64,
                  trace_path(trace), index, trace->summary.decision_count);
        return NULL;
    }
    const struct index_entry *entry = find_frame(trace, index, true);
    if (!load_frame(trace, entry, error)) {
        return NULL;
    }
    /* Walks from the current tick towards the decision; the frame's totals say that it is there. */
    uint64_t number = trace->current == NULL ? entry->key : trace->current->number;
    bool goes_back = false;
    for (;; number = goes_back ? number - 1 : number + 1) {
        const struct trace_tick *tick = trace_read_tick(trace, number, error);
        if (tick == NULL) {
            return NULL;
        }
        if (tick->decisions.count == 0) {
            /* This tick gives no direction, so go on, and turn round at the frame's end. */
            goes_back |= number + 1 == entry[1].key;
            continue;
        }
        const uint64_t first = tick->decisions.items[0].index;
        if (index - first < tick->decisions.count) {
            return &tick->decisions.items[index - first];
        }
        goes_back = index < first;
        if (goes_back && first - index > RECENT_COUNT) {
            number = entry->key - 1;
            goes_back = false;
        }
    }
}

/* Rewinds the decoder to the current tick, which it may have passed. That fills the recent ticks
 * again with the same values, so no pointer that the caller holds goes stale. */
static struct decoder *decoder_at_current(struct trace *trace)
{
    const bool decoded_before = decode_until(trace, trace->current->number);
    INVARIANT(decoded_before);
    return &trace->decoder;
}

void trace_state(struct trace *trace, trace_entry_array *entries)
{
    entries->count = 0;
    if (trace->current == NULL) {
        return;
    }
    ARRAY_EACH (watch, &trace->added) {
        const char *value = added_watch_before(watch, trace->current->number + 1);
        if (value != NULL) {
            array_push(entries, (struct trace_entry){SECTION_WATCH, watch->name, .value = value});
        }
    }
    const struct decoder *decoder = decoder_at_current(trace);
    for (const struct state_entry *entry = state_next(&decoder->state, NULL); entry != NULL;
         entry = state_next(&decoder->state, entry)) {
        array_push(entries, (struct trace_entry){entry->section, decoder_name(decoder, entry->name),
                                                 entry->number, entry->value, NULL});
    }
}

bool trace_remove_watch(struct trace *trace, const char *name)
{
    trace->loaded = NULL;
    trace->current = NULL;
    const size_t count = trace->added.count;
    trace->added.count = 0;
    for (size_t at = 0; at < count; at++) {
        if (strcmp(trace->added.items[at].name, name) == 0) {
            added_watch_free(&trace->added.items[at]);
        } else {
            trace->added.items[trace->added.count++] = trace->added.items[at];
        }
    }
    return trace->added.count < count;
}

void trace_add_watch(struct trace *trace, struct added_watch watch)
{
    trace_remove_watch(trace, watch.name);
    array_push(&trace->added, watch);
}

struct trace_actor trace_ready_actor(struct trace *trace, uint64_t option)
{
    const struct decoder *decoder = decoder_at_current(trace);
    return decoder_actor(decoder, ready_set_at(&decoder->ready_set, option));
}

static bool append_actor(struct trace *trace, const struct trace_decision *decision,
                         uint64_t option, struct text *out)
{
    struct trace_actor actor = {.name = decision->point, .occurrence = decision->occurrence};
    if (option >= decision->option_count) {
        return false;
    }
    if (option != decision->pick) {
        if (trace->current == NULL || trace->current->number != decision->tick) {
            return false;
        }
        actor = trace_ready_actor(trace, option);
    }
    text_append(out, "run ");
    occurrence_describe(actor.name, actor.occurrence, 0, out);
    return true;
}

bool trace_option(struct trace *trace, const struct trace_decision *decision, uint64_t option,
                  struct text *out)
{
    if (decision->kind == DECISION_SCHEDULE) {
        return append_actor(trace, decision, option, out);
    }
    if (option == decision->pick) {
        text_append(out, decision->value);
        return true;
    }
    for (size_t at = 0; at < decision->options_size; at += strlen(decision->options + at) + 1) {
        if (option-- == 0) {
            text_append(out, decision->options + at);
            return true;
        }
    }
    return false;
}
