/* Rows are gathered from the last tick backwards, so the cost does not grow with the trace. */
#include "formats/show/diagram.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/support/escape.h"
#include "formats/trace/describe.h"
#include "formats/trace/routine.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    TICKS_SCANNED_MAX = 5000,
    NAME_SIZE_MAX = 32,
};

struct builder {
    struct diagram *diagram;
    struct trace *trace;
    const struct trace_tick *tick;
    bool by_node;
    bool overflowed;    /* a row of the current tick did not fit */
    struct map names;   /* to lanes, counted from 1 */
    struct map landed;  /* by diagram_message_key */
    struct text phrase; /* for the next row */
};

/* Returns a copy that is cut to `size_max` and escaped, and empties `text`. */
static const char *keep(struct diagram *diagram, struct text *text, size_t size_max)
{
    size_t size = text->size < size_max ? text->size : size_max;
    while (size < text->size && size + 3 > size_max && (text->bytes[size] & 0xc0) == 0x80) {
        size--;
    }
    SCOPED(text_free) struct text safe = {0};
    escape_for_page(&safe, text_string(text), size);
    text_append(&safe, size < text->size ? "..." : "");
    const char *kept = pool_string(&diagram->pool, text_string(&safe));
    text_truncate(text, 0);
    return kept;
}

static size_t find_lane(struct builder *builder, const char *name)
{
    struct diagram *diagram = builder->diagram;
    const uint64_t key = hash_string(name, 0);
    const uint64_t known = map_get(&builder->names, key).number;
    if (known != 0) {
        return known - 1;
    }
    if (diagram->lanes.count <= DIAGRAM_LANES_MAX) {
        SCOPED(text_free) struct text label = {0};
        text_append(&label, diagram->lanes.count < DIAGRAM_LANES_MAX ? name : "(others)");
        array_push(&diagram->lanes, keep(diagram, &label, NAME_SIZE_MAX));
    }
    map_put(&builder->names, key, MAP_NUMBER(diagram->lanes.count));
    return diagram->lanes.count - 1;
}

static void add_row(struct builder *builder, enum diagram_kind kind, const char *from,
                    const char *to)
{
    struct diagram *diagram = builder->diagram;
    if (diagram->rows.count == DIAGRAM_ROWS_MAX) {
        builder->overflowed = true;
        text_truncate(&builder->phrase, 0);
        return;
    }
    struct diagram_row row = {kind, builder->tick->number, .time_ns = builder->tick->time_ns};
    row.to = find_lane(builder, to);
    row.from = find_lane(builder, from);
    row.text = keep(diagram, &builder->phrase, DIAGRAM_TEXT_MAX);
    array_push(&diagram->rows, row);
}

/* The "ping 3" of "send ping 3 to n2" or "deliver ping 3 from n1". */
static const char *find_message(const struct trace_event *event, size_t *size)
{
    const char *space = strchr(event->text, ' ');
    const char *message = space == NULL ? event->text : space + 1;
    const char *link = event->kind == EVENT_SEND ? " to " : " from ";
    const size_t tail = strlen(link) + (event->peer == NULL ? 0 : strlen(event->peer));
    *size = strlen(message);
    if (*size > tail && strncmp(message + *size - tail, link, strlen(link)) == 0) {
        *size -= tail;
    }
    return message;
}

uint64_t diagram_message_key(const struct trace_event *event, const char *receiver)
{
    size_t size = 0;
    const char *message = find_message(event, &size);
    return hash_bytes(message, size, hash_string(receiver, event->cause));
}

static bool has_crash(const struct trace_tick *tick)
{
    ARRAY_EACH (event, &tick->events) {
        if (event->kind == EVENT_CRASH) {
            return true;
        }
    }
    return false;
}

/* A drop's text does not give the whole message, so a drop matches any message that the same tick
 * sent to the same receiver. */
static uint64_t drop_key(const struct trace_event *event, const char *receiver)
{
    return hash_string(receiver, event->cause);
}

static void add_drop(struct builder *builder, const struct trace_event *event, const char *here)
{
    const bool is_at_sender = event->cause == builder->tick->number;
    describe_event(event, &builder->phrase);
    if (!is_at_sender && has_crash(builder->tick)) {
        /* An inbox is lost in a tick of whoever crashed its node, who is not the receiver. */
        add_row(builder, DIAGRAM_FAULT, event->peer, event->peer);
        return;
    }
    const char *receiver = is_at_sender ? event->peer : here;
    const uint64_t key = drop_key(event, receiver);
    map_put(&builder->landed, key, MAP_NUMBER(map_get(&builder->landed, key).number + 1));
    add_row(builder, DIAGRAM_LOSS, is_at_sender ? here : event->peer, receiver);
}

/* A message has one row, where it lands. Only one that never does is drawn where it was sent. */
static void add_message(struct builder *builder, const struct trace_event *event, const char *here)
{
    size_t size = 0;
    const char *message = find_message(event, &size);
    if (event->kind == EVENT_DELIVER) {
        map_put(&builder->landed, diagram_message_key(event, here), MAP_NUMBER(1));
        text_append_bytes(&builder->phrase, message, size);
        text_format(&builder->phrase, " (sent at %" PRIu64 ")", event->cause);
        add_row(builder, DIAGRAM_DELIVERY, event->peer, here);
        return;
    }
    if (map_get(&builder->landed, diagram_message_key(event, event->peer)).number != 0) {
        return;
    }
    const uint64_t key = drop_key(event, event->peer);
    const uint64_t drops = map_get(&builder->landed, key).number;
    if (drops > 1) {
        map_put(&builder->landed, key, MAP_NUMBER(drops - 1));
    } else if (drops == 1) {
        map_remove(&builder->landed, key);
    } else {
        text_append(&builder->phrase, "in flight: ");
        text_append_bytes(&builder->phrase, message, size);
        add_row(builder, DIAGRAM_IN_FLIGHT, here, event->peer);
    }
}

static void add_event(struct builder *builder, const struct trace_event *event, const char *here)
{
    const enum event_kind kind = event->peer == NULL ? EVENT_NOTE : event->kind;
    if (kind == EVENT_SEND || kind == EVENT_DELIVER) {
        add_message(builder, event, here);
    } else if (kind == EVENT_DROP) {
        add_drop(builder, event, here);
    } else if (kind == EVENT_CRASH || kind == EVENT_RESTART) {
        describe_event(event, &builder->phrase);
        add_row(builder, DIAGRAM_FAULT, event->peer, event->peer);
    } else if (kind != EVENT_RECEIVE && !event_is_routine(builder->tick, event)) {
        /* A node's lane does not tell its tasks and timers apart. */
        const char *task = strchr(builder->tick->actor.name, '/');
        if (builder->by_node && task != NULL && strcmp(task, "/main") != 0) {
            text_format(&builder->phrase, "%s: ", task + 1);
        }
        describe_event(event, &builder->phrase);
        add_row(builder, DIAGRAM_NOTE, here, here);
    }
}

static void add_tick(struct builder *builder)
{
    const struct trace_tick *tick = builder->tick;
    const char *here = builder->by_node ? tick->actor.node : tick->actor.name;
    const size_t rows_before = builder->diagram->rows.count;
    for (size_t at = tick->changes.count; at-- > 0 && !builder->overflowed;) {
        if (tick->changes.items[at].section == SECTION_WATCH) {
            describe_change(&tick->changes.items[at], &builder->phrase);
            add_row(builder, DIAGRAM_NOTE, here, here);
        }
    }
    for (size_t at = tick->events.count; at-- > 0 && !builder->overflowed;) {
        add_event(builder, &tick->events.items[at], here);
    }
    if (!builder->by_node && builder->diagram->rows.count == rows_before) {
        text_append(&builder->phrase, "runs");
        describe_site_after(" to ", tick->site, &builder->phrase);
        add_row(builder, DIAGRAM_NOTE, here, here);
    }
    for (size_t at = tick->decisions.count; at-- > 0 && !builder->overflowed;) {
        if (tick->decisions.items[at].is_departure) {
            text_append(&builder->phrase, "* ");
            describe_decision(&tick->decisions.items[at], &builder->phrase);
            add_row(builder, DIAGRAM_DEPARTURE, here, here);
        }
    }
}

static bool add_wake(struct builder *builder, struct error *error)
{
    /* Reading the cause invalidates this tick, so it is copied first. */
    struct pool *pool = &builder->diagram->pool;
    const struct trace_tick woken = *builder->tick;
    const char *name = pool_string(pool, woken.actor.name);
    const struct trace_tick *cause = trace_read_tick(builder->trace, woken.cause, error);
    if (cause != NULL && strcmp(cause->actor.name, name) != 0) {
        builder->tick = &woken;
        text_format(&builder->phrase, "%s at %" PRIu64,
                    woken.actor.occurrence == 1 ? "started" : "woken", woken.cause);
        add_row(builder, DIAGRAM_WAKE, cause->actor.name, name);
    }
    builder->tick = NULL;
    return cause != NULL;
}

/* Leaves the earliest tick that the rows cover in `first`. */
static bool gather(struct builder *builder, uint64_t *first, struct error *error)
{
    const uint64_t count = trace_summary(builder->trace)->tick_count;
    const uint64_t floor = count > TICKS_SCANNED_MAX ? count - TICKS_SCANNED_MAX : 0;
    for (uint64_t number = floor; number < count && !builder->by_node; number++) {
        const struct trace_tick *tick = trace_read_tick(builder->trace, number, error);
        if (tick == NULL) {
            return false;
        }
        builder->by_node = strcmp(tick->actor.node, "test") != 0;
    }
    for (*first = count; *first > floor && builder->diagram->rows.count < DIAGRAM_ROWS_MAX;) {
        builder->tick = trace_read_tick(builder->trace, --*first, error);
        if (builder->tick == NULL) {
            return false;
        }
        add_tick(builder);
        if (!builder->by_node && !add_wake(builder, error)) {
            return false;
        }
    }
    return true;
}

static int compare_lanes(const void *left, const void *right)
{
    const char *first = *(const char *const *)left;
    const char *second = *(const char *const *)right;
    const int by_role = (strcmp(second, "test") == 0) - (strcmp(first, "test") == 0);
    return by_role != 0 ? by_role : strverscmp(first, second);
}

/* Puts the rows in order of time, and the lanes in order of name after the test's. */
static void arrange(struct diagram *diagram)
{
    const char *names[DIAGRAM_LANES_MAX + 1];
    size_t places[DIAGRAM_LANES_MAX + 1] = {0};
    const size_t count = diagram->lanes.count;
    memcpy((void *)names, (const void *)diagram->lanes.items, count * sizeof *names);
    qsort((void *)diagram->lanes.items, count, sizeof *names, compare_lanes);
    for (size_t old = 0; old < count; old++) {
        while (diagram->lanes.items[places[old]] != names[old]) {
            places[old]++;
        }
    }
    struct diagram_row *rows = diagram->rows.items;
    for (size_t at = 0; at < diagram->rows.count / 2; at++) {
        const struct diagram_row later = rows[at];
        rows[at] = rows[diagram->rows.count - 1 - at];
        rows[diagram->rows.count - 1 - at] = later;
    }
    ARRAY_EACH (row, &diagram->rows) {
        row->from = places[row->from];
        row->to = places[row->to];
    }
}

static void describe_window(const struct builder *builder, uint64_t first, struct text *out)
{
    const uint64_t count = trace_summary(builder->trace)->tick_count;
    if (first == 0 && !builder->overflowed) {
        text_append(out, "The whole run, ");
        describe_count(count, "tick", out);
        return;
    }
    text_format(out, "Ticks %" PRIu64 " to %" PRIu64 ". Left out: ", first, count - 1);
    describe_count(first, "earlier tick", out);
    if (builder->overflowed) {
        text_format(out, " and the start of tick %" PRIu64, first);
    }
}

bool diagram_build(struct diagram *diagram, struct trace *trace, struct error *error)
{
    *diagram = (struct diagram){0};
    struct builder builder = {diagram, .trace = trace};
    uint64_t first = 0;
    const bool built = gather(&builder, &first, error);
    if (diagram->lanes.count == 0) {
        find_lane(&builder, "test");
    }
    arrange(diagram);
    describe_window(&builder, first, &builder.phrase);
    diagram->window = keep(diagram, &builder.phrase, 2 * DIAGRAM_TEXT_MAX);
    describe_scenario(&trace_header(trace)->scenario, &builder.phrase);
    diagram->title = keep(diagram, &builder.phrase, 2 * DIAGRAM_TEXT_MAX);
    describe_verdict(trace_summary(trace), &builder.phrase);
    diagram->verdict = keep(diagram, &builder.phrase, 2 * DIAGRAM_TEXT_MAX);
    map_free(&builder.names);
    map_free(&builder.landed);
    text_free(&builder.phrase);
    return built;
}

void diagram_free(struct diagram *diagram)
{
    array_free(&diagram->lanes);
    array_free(&diagram->rows);
    pool_free(&diagram->pool);
}
