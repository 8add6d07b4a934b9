/* `show --format perfetto`: Chrome's JSON trace events.
 *
 * Most ticks share their virtual instant with others and none takes any time, so on an axis of
 * virtual time they would pile up unseen. Tick N stands at N ms instead, which makes the ruler read
 * in ticks, and virtual time is a counter. A tick's decisions and events are slices inside it. */
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/show/diagram.h"
#include "formats/show/json.h"
#include "formats/show/show.h"
#include "formats/trace/describe.h"

#include <math.h>
#include <stdlib.h>

enum {
    TICK_STEP_US = 1000,
    TICK_WIDTH_US = 900,
    /* Bounds our memory and the viewer's. Later actors share one track for each node. */
    TRACKS_MAX = 2000,
};

struct perfetto {
    struct lines *out;
    struct map processes, tracks; /* from hashed names to ids, which the two never share */
    int64_t time_ns;
    uint64_t process, track; /* of the current tick */
};

static void begin_event(struct perfetto *perfetto, const char *phase, uint64_t process,
                        uint64_t time_us)
{
    struct text *line = &perfetto->out->line;
    put_string(line, ",{\"ph\":", phase);
    put_number(line, KEY("pid"), process);
    put_number(line, KEY("ts"), time_us);
}

static void end_event(struct perfetto *perfetto, const char *closing)
{
    text_append(&perfetto->out->line, closing);
    lines_end_unescaped(perfetto->out);
}

/* Names the event with the scratch text, and empties that. */
static void put_name(struct lines *out)
{
    text_append(&out->line, KEY("name"));
    put_bytes(&out->line, text_string(&out->scratch), out->scratch.size);
    text_truncate(&out->scratch, 0);
}

/* Adds a process, or a track of process `parent`. */
static uint64_t announce(struct perfetto *perfetto, uint64_t parent, uint64_t key, const char *name)
{
    const uint64_t id = perfetto->processes.count + perfetto->tracks.count + 1;
    map_put(parent == 0 ? &perfetto->processes : &perfetto->tracks, key, MAP_NUMBER(id));
    struct text *line = &perfetto->out->line;
    begin_event(perfetto, "M", parent == 0 ? id : parent, 0);
    put_number(line, KEY("tid"), id);
    put_string(line, KEY("name"), parent == 0 ? "process_name" : "thread_name");
    put_string(line, KEY("args") "{\"name\":", name);
    end_event(perfetto, "}}");
    return id;
}

static uint64_t find_process(struct perfetto *perfetto, const char *node)
{
    const uint64_t key = hash_string(node, 0);
    const uint64_t id = map_get(&perfetto->processes, key).number;
    return id != 0 ? id : announce(perfetto, 0, key, node);
}

static uint64_t find_track(struct perfetto *perfetto, const char *name)
{
    uint64_t key = hash_string(name, perfetto->process);
    uint64_t id = map_get(&perfetto->tracks, key).number;
    if (id == 0 && perfetto->tracks.count >= TRACKS_MAX) {
        name = "(other actors)";
        key = hash_string(name, perfetto->process);
        id = map_get(&perfetto->tracks, key).number;
    }
    return id != 0 ? id : announce(perfetto, perfetto->process, key, name);
}

static void begin_slice(struct perfetto *perfetto, const char *category, uint64_t time_us,
                        uint64_t width_us)
{
    struct text *line = &perfetto->out->line;
    begin_event(perfetto, "X", perfetto->process, time_us);
    put_number(line, KEY("tid"), perfetto->track);
    put_number(line, KEY("dur"), width_us);
    put_string(line, KEY("cat"), category);
    put_name(perfetto->out);
}

/* A flow's id is made of what both its ends know: the tick that sent it, the receiver and the
 * message. One start may have several ends, as a duplicated message does. */
static void put_flow(struct text *line, const struct trace_event *event, const char *receiver,
                     const char *end)
{
    put_number(line, KEY("bind_id"), diagram_message_key(event, receiver) >> 11);
    text_append(line, end);
}

static void show_event(struct perfetto *perfetto, const struct trace_tick *tick,
                       const struct trace_event *event, uint64_t time_us, uint64_t width_us)
{
    struct text *line = &perfetto->out->line;
    describe_event(event, &perfetto->out->scratch);
    begin_slice(perfetto, event_kind_words[event->kind], time_us, width_us);
    if (event->kind == EVENT_SEND && event->peer != NULL) {
        put_flow(line, event, event->peer, KEY("flow_out") "true");
    } else if (event->kind == EVENT_DELIVER) {
        put_flow(line, event, tick->actor.node, KEY("flow_in") "true");
    }
    put_number(line, KEY("args") "{\"cause\":", event->cause);
    put_site(line, event->site);
    end_event(perfetto, "}}");
}

static bool is_worth_a_slice(const struct trace_decision *decision)
{
    return decision->is_departure ||
           (decision->kind != DECISION_SCHEDULE && decision->option_count != 1);
}

static void show_decision(struct perfetto *perfetto, const struct trace_decision *decision,
                          uint64_t time_us, uint64_t width_us)
{
    struct lines *out = perfetto->out;
    text_append(&out->scratch, decision->is_departure ? "* " : "");
    describe_decision(decision, &out->scratch);
    begin_slice(perfetto, decision->is_departure ? "departure" : "decision", time_us, width_us);
    put_number(&out->line, KEY("args") "{\"decision\":", decision->index);
    put_string(&out->line, KEY("kind"), decision_kind_words[decision->kind]);
    put_number(&out->line, KEY("pick"), decision->pick);
    put_site(&out->line, decision->site);
    end_event(perfetto, "}}");
}

static bool read_number(const char *value, double *number)
{
    char *end = NULL;
    *number = strcmp(value, "true") == 0 ? 1 : strtod(value, &end);
    return end == NULL || strcmp(value, "false") == 0 ||
           (end != value && *end == '\0' && isfinite(*number));
}

static void show_counter(struct perfetto *perfetto, uint64_t process, uint64_t time_us,
                         double number)
{
    struct text *line = &perfetto->out->line;
    begin_event(perfetto, "C", process, time_us);
    put_name(perfetto->out);
    text_append(line, KEY("args") "{\"value\":");
    if (number >= 0 && number < 0x1p53 && number == (double)(uint64_t)number) {
        text_append_number(line, (uint64_t)number);
    } else {
        text_format(line, "%.15g", number);
    }
    end_event(perfetto, "}}");
}

/* A watch belongs to the node in its name, whichever actor changed it. */
static void show_watch(struct perfetto *perfetto, const struct trace_entry *change,
                       uint64_t time_us)
{
    double number = 0;
    if (change->section != SECTION_WATCH || change->value == NULL ||
        !read_number(change->value, &number)) {
        return;
    }
    struct text *name = &perfetto->out->scratch;
    text_append_bytes(name, change->name, strcspn(change->name, "/"));
    const uint64_t owner = map_get(&perfetto->processes, hash_string(text_string(name), 0)).number;
    const bool has_owner = owner != 0 && change->name[name->size] == '/';
    text_truncate(name, 0);
    describe_entry_name(change, name);
    show_counter(perfetto, has_owner ? owner : find_process(perfetto, "test"), time_us, number);
}

static void show_tick(struct trace *trace, const struct trace_tick *tick, void *context)
{
    (void)trace;
    struct perfetto *perfetto = context;
    struct lines *out = perfetto->out;
    const uint64_t start_us = tick->number * TICK_STEP_US;
    perfetto->process = find_process(perfetto, tick->actor.node);
    perfetto->track = find_track(perfetto, tick->actor.name);
    if (tick->time_ns != perfetto->time_ns || tick->number == 0) {
        perfetto->time_ns = tick->time_ns;
        text_append(&out->scratch, "virtual time (ns)");
        show_counter(perfetto, find_process(perfetto, "test"), start_us, (double)tick->time_ns);
    }
    occurrence_describe(tick->actor.name, tick->actor.occurrence, 0, &out->scratch);
    begin_slice(perfetto, "tick", start_us, TICK_WIDTH_US);
    put_number(&out->line, KEY("args") "{\"tick\":", tick->number);
    put_number(&out->line, KEY("time_ns"), (uint64_t)tick->time_ns);
    put_number(&out->line, KEY("cause"), tick->cause);
    put_site(&out->line, tick->site);
    end_event(perfetto, "}}");

    size_t parts = tick->events.count;
    ARRAY_EACH (decision, &tick->decisions) {
        parts += is_worth_a_slice(decision);
    }
    ARRAY_EACH (change, &tick->changes) {
        parts += change->section == SECTION_WATCH;
    }
    const uint64_t width_us = (TICK_WIDTH_US - 2) / (parts == 0 ? 1 : parts);
    uint64_t time_us = start_us + 1;
    ARRAY_EACH (decision, &tick->decisions) {
        if (is_worth_a_slice(decision)) {
            show_decision(perfetto, decision, time_us, width_us);
            time_us += width_us;
        }
    }
    ARRAY_EACH (event, &tick->events) {
        show_event(perfetto, tick, event, time_us, width_us);
        time_us += width_us;
    }
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == SECTION_WATCH) {
            describe_change(change, &out->scratch);
            begin_slice(perfetto, "watch", time_us, width_us);
            end_event(perfetto, "}");
            show_watch(perfetto, change, time_us);
            time_us += width_us;
        }
    }
}

static void show_verdict(struct perfetto *perfetto, const struct trace_summary *summary)
{
    struct lines *out = perfetto->out;
    perfetto->process = find_process(perfetto, "test");
    perfetto->track = announce(perfetto, perfetto->process, 0, "verdict");
    describe_verdict(summary, &out->scratch);
    begin_slice(perfetto, "verdict", 0, summary->tick_count * TICK_STEP_US);
    put_string(&out->line, KEY("args") "{\"verdict\":", verdict_words[summary->verdict]);
    put_site(&out->line, summary->site);
    end_event(perfetto, "}}");
}

bool show_perfetto(struct trace *trace, struct lines *out, struct error *error)
{
    struct perfetto perfetto = {.out = out};
    describe_scenario(&trace_header(trace)->scenario, &out->scratch);
    text_append(&out->line, "{\"traceEvents\":[{\"ph\":\"M\",\"pid\":1,\"tid\":1");
    put_string(&out->line, KEY("name") "\"process_labels\"" KEY("args") "{\"labels\":",
               text_string(&out->scratch));
    text_truncate(&out->scratch, 0);
    end_event(&perfetto, "}}");
    find_process(&perfetto, "test");
    const bool shown = show_ticks(trace, show_tick, &perfetto, out, error);
    if (shown) {
        show_verdict(&perfetto, trace_summary(trace));
    }
    end_event(&perfetto, "]}");
    map_free(&perfetto.processes);
    map_free(&perfetto.tracks);
    return shown;
}
