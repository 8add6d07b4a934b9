#include "formats/trace/describe.h"

#include "engine/protocol/act.h"
#include "engine/protocol/cluster.h"
#include "engine/protocol/place.h"
#include "formats/trace/routine.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* A tick's one line stops at this size, which is wider than any screen. A tick can hold millions of
 * records, and the debugger builds the line for every row. */
enum {
    TICK_LINE_SIZE = 400
};

void describe_site(struct site site, struct text *out)
{
    if (site.path == NULL) {
        return;
    }
    const char *slash = strrchr(site.path, '/');
    text_append(out, slash == NULL ? site.path : slash + 1);
    if (site.line != 0) {
        text_append(out, ":");
        text_append_number(out, site.line);
    }
}

void describe_site_after(const char *before, struct site site, struct text *out)
{
    if (site.path != NULL) {
        text_append(out, before);
        describe_site(site, out);
    }
}

struct site describe_locate_decision(struct trace *trace, uint64_t index)
{
    const struct trace_decision *decision = trace_read_decision(trace, index, &error_ignored);
    if (decision == NULL || decision->kind != DECISION_SCHEDULE || !decision->is_departure) {
        return decision == NULL ? (struct site){0} : decision->site;
    }
    SCOPED(text_free) struct text rival = {0};
    text_append(&rival, decision->rival.name);
    return describe_locate_actor(trace, text_string(&rival), decision->tick);
}

struct site describe_locate_actor(struct trace *trace, const char *actor, uint64_t end)
{
    enum {
        TICKS_SEARCHED = 1024
    };
    uint64_t latest = end;
    for (uint64_t number = end > TICKS_SEARCHED ? end - TICKS_SEARCHED : 0; number < end;
         number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick != NULL && strcmp(tick->actor.name, actor) == 0) {
            latest = number;
        }
    }
    const struct trace_tick *tick =
        latest == end ? NULL : trace_read_tick(trace, latest, &error_ignored);
    return tick == NULL ? (struct site){0} : tick->site;
}

/* The value, if the argument has this key; otherwise NULL. */
static const char *value_of(const char *argument, const char *key)
{
    const size_t size = strlen(key);
    return strncmp(argument, key, size) == 0 && argument[size] == '=' ? argument + size + 1 : NULL;
}

struct site describe_locate_member(const struct trace_header *header, const char *node)
{
    const char *path = NULL;
    bool is_found = false;
    for (size_t at = 0; header->invocation.is_cluster && at < header->invocation.arguments.count;
         at++) {
        const char *argument = header->invocation.arguments.items[at];
        const char *line = value_of(argument, cluster_key_words[CLUSTER_LINE]);
        if (is_found && line != NULL) {
            return (struct site){path, (uint32_t)strtoul(line, NULL, 10)};
        }
        path = path != NULL ? path : value_of(argument, cluster_key_words[CLUSTER_SOURCE]);
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            const char *name = value_of(argument, role_words[role]);
            is_found |= name != NULL && strcmp(name, node) == 0;
        }
    }
    return (struct site){0};
}

struct pin describe_as_pin(const struct trace_decision *decision)
{
    const struct trace_act own = {decision->point, decision->occurrence, decision->part};
    const struct trace_act subject = decision->act.name != NULL ? decision->act : own;
    struct pin pin = {subject.name, subject.occurrence, subject.part,
                      .flags = decision->act.name != NULL ? PIN_OF_ACT : 0};
    if (decision->kind != DECISION_SCHEDULE) {
        pin.value = decision->value;
        pin.pick = decision->pick;
        return pin;
    }
    const struct trace_actor *rival = &decision->rival;
    const bool is_act = rival->act.name != NULL;
    pin.rival = is_act ? rival->act.name : rival->name;
    pin.rival_occurrence = is_act ? rival->act.occurrence : rival->occurrence;
    pin.flags |= is_act ? PIN_BEFORE_ACT : 0;
    return pin;
}

const char *describe_overtaken(const struct trace_decision *decision)
{
    if (decision->kind != DECISION_SCHEDULE || !decision->is_departure) {
        return NULL;
    }
    /* A message is named "from->to label", and its node is the receiver. */
    const struct trace_actor *rival = &decision->rival;
    const char *arrow = strstr(rival->name, "->");
    const size_t node_size = strlen(rival->node);
    if (arrow == NULL || strncmp(arrow + 2, rival->node, node_size) != 0 ||
        arrow[2 + node_size] != ' ') {
        return NULL;
    }
    const char *label = arrow + 2 + node_size + 1;
    return strncmp(decision->point, rival->name, (size_t)(label - rival->name)) == 0 ? label : NULL;
}

void describe_decision(const struct trace_decision *decision, struct text *out)
{
    const char *overtaken = describe_overtaken(decision);
    if (overtaken != NULL) {
        occurrence_describe(decision->point, decision->occurrence, 0, out);
        text_format(out, " %s ", option_words[OPTION_OVERTAKES]);
        occurrence_describe(overtaken, decision->rival.occurrence, 0, out);
        return;
    }
    const struct pin pin = describe_as_pin(decision);
    pin_describe(&pin, out);
}

bool describe_option_as_act(struct trace *trace, const struct trace_decision *decision,
                            uint64_t option, struct text *out)
{
    if (decision->kind != DECISION_SCHEDULE || option >= decision->option_count) {
        return false;
    }
    const struct trace_act act = trace_ready_actor(trace, option).act;
    if (act.name != NULL) {
        occurrence_spell(act.name, true, act.occurrence, 0, out);
    }
    return act.name != NULL;
}

static bool is_output(const struct trace_event *event)
{
    return event->kind == EVENT_LOG || event->kind == EVENT_STDOUT || event->kind == EVENT_STDERR;
}

void describe_event(const struct trace_event *event, struct text *out)
{
    if (!is_output(event)) {
        text_append_bytes(out, event->text, event->text_size);
        return;
    }
    const bool ends_line = event->text_size > 1 && event->text[event->text_size - 1] == '\n';
    text_append(out, event_kind_words[event->kind]);
    text_append(out, " \"");
    text_append_bytes(out, event->text, event->text_size - ends_line);
    text_append(out, "\"");
}

void describe_entry_name(const struct trace_entry *entry, struct text *out)
{
    if (entry->number == 0) {
        text_append(out, entry->name);
    } else {
        occurrence_describe(entry->name, entry->number, 0, out);
    }
}

void describe_change(const struct trace_entry *change, struct text *out)
{
    describe_entry_name(change, out);
    if (change->was == NULL) {
        text_append(out, " = ");
    } else {
        text_append(out, " ");
        text_append(out, change->was);
        text_append(out, " -> ");
    }
    text_append(out, change->value == NULL ? "(gone)" : change->value);
}

struct phrases {
    struct text *out;
    size_t start;
    uint64_t left_out;
};

/* Returns whether the line has room for another phrase. */
static bool begin_phrase(struct phrases *phrases)
{
    const size_t size = phrases->out->size - phrases->start;
    if (size > TICK_LINE_SIZE) {
        phrases->left_out++;
        return false;
    }
    text_append(phrases->out, size == 0 ? "" : ", ");
    return true;
}

static bool is_overtaking(const struct trace_decision *decision)
{
    return decision->is_departure && ((decision->flags & DECISION_OF_OVERTAKING) != 0 ||
                                      describe_overtaken(decision) != NULL);
}

/* Without the link, which the rest of a tick's line gives. */
static void describe_overtaking(const struct trace_decision *decision, struct text *out)
{
    SCOPED(text_free) struct text whole = {0};
    describe_decision(decision, &whole);
    const char *arrow = strstr(text_string(&whole), "->");
    const char *space = arrow == NULL ? NULL : strchr(arrow, ' ');
    text_append(out, space == NULL ? text_string(&whole) : space + 1);
}

/* Whether the tick's last word on the entry is an event that gives the same value. */
static bool is_told_by_event(const struct trace_tick *tick, const struct trace_entry *change)
{
    const size_t size = strlen(change->name);
    const size_t count = tick->events.count > TICK_LINE_SIZE ? 0 : tick->events.count;
    for (size_t at = count; change->value != NULL && at-- > 0;) {
        const char *text = tick->events.items[at].text;
        const char *name = note_is_access(text) ? strchr(text, ' ') + 1 : "";
        if (strncmp(name, change->name, size) == 0 && name[size] == ' ') {
            const char *arrow = strstr(name, " -> ");
            const size_t length = strlen(change->value);
            return arrow != NULL && strncmp(arrow + 4, change->value, length) == 0 &&
                   (arrow[4 + length] == '\0' || arrow[4 + length] == ' ');
        }
    }
    return false;
}

/* A library reads the insides of one object many times in a call: "read jobs: 0 in push_back". */
static bool repeats_library_read(const struct trace_tick *tick, const struct trace_event *event)
{
    const char *colon = event->kind == EVENT_NOTE && event > tick->events.items &&
                                strncmp(event->text, "read ", strlen("read ")) == 0
                            ? strstr(event->text, ": ")
                            : NULL;
    return colon != NULL && strstr(colon, " in ") != NULL &&
           strncmp(event[-1].text, event->text, (size_t)(colon + 1 - event->text)) == 0;
}

/* A cluster's line is mostly its packets and its logs, so those are brief: "to b: `SET n 1`". */
static void describe_briefly(const struct trace_event *event, struct text *out)
{
    const bool is_sent = event->kind == EVENT_SEND;
    const char *label = strchr(event->text, ' ');
    const char *payload = label == NULL ? NULL : strchr(label + 1, ' ');
    const size_t tail =
        event->peer == NULL ? 0 : strlen(is_sent ? " to " : " from ") + strlen(event->peer);
    if (event->kind == EVENT_STDOUT || event->kind == EVENT_STDERR) {
        const size_t size = event->text_size;
        text_append(out, "\"");
        text_append_bytes(out, event->text, size - (size > 1 && event->text[size - 1] == '\n'));
        text_append(out, "\"");
    } else if ((is_sent || event->kind == EVENT_DELIVER) && tail > 0 && payload != NULL &&
               strlen(payload) > tail) {
        text_format(out, "%s %s:%.*s", is_sent ? "to" : "from", event->peer,
                    (int)(strlen(payload) - tail), payload);
    } else if (event->kind == EVENT_NOTE && strncmp(event->text, "exec /", strlen("exec /")) == 0) {
        const char *path = event->text + strlen("exec ");
        const char *name = memrchr(path, '/', strcspn(path, " "));
        text_format(out, "exec %s", name + 1);
    } else {
        describe_event(event, out);
    }
}

void describe_tick(const struct trace_tick *tick, struct text *out)
{
    struct phrases phrases = {out, out->size, 0};
    ARRAY_EACH (decision, &tick->decisions) {
        const bool is_no_fault =
            (decision->kind == DECISION_FAULT || tick->is_of_cluster) && !decision->is_departure;
        if (is_overtaking(decision) && begin_phrase(&phrases)) {
            describe_overtaking(decision, out);
        } else if (decision->kind != DECISION_SCHEDULE && decision->kind != DECISION_RANDOM &&
                   !is_no_fault && begin_phrase(&phrases)) {
            text_append(out, decision->value);
        }
    }
    ARRAY_EACH (event, &tick->events) {
        if (!repeats_library_read(tick, event) && !event_is_routine(tick, event) &&
            begin_phrase(&phrases)) {
            (tick->is_of_cluster ? describe_briefly : describe_event)(event, out);
        }
    }
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == SECTION_WATCH && !is_told_by_event(tick, change) &&
            begin_phrase(&phrases)) {
            describe_change(change, out);
        }
    }
    /* Draws come last, since every send draws a delay and a narrow screen cuts the line. */
    ARRAY_EACH (decision, &tick->decisions) {
        if (decision->kind == DECISION_RANDOM && !tick->is_of_cluster && begin_phrase(&phrases)) {
            text_append(out, decision->value);
        }
    }
    if (phrases.left_out > 0) {
        text_format(out, ", and %" PRIu64 " more", phrases.left_out);
    }
}

void describe_scenario(const struct scenario *scenario, struct text *out)
{
    text_format(out, "%s  ", scenario->test);
    scenario_describe_leaf(scenario, out);
    text_format(out, "%sseed %" PRIu64, scenario->choices.count > 0 ? "  " : "", scenario->seed);
    text_append(out, scenario->injections != NULL ? "  with injected faults" : "");
}

void describe_count(uint64_t count, const char *noun, struct text *out)
{
    text_format(out, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void describe_verdict(const struct trace_summary *summary, struct text *out)
{
    for (const char *at = summary->complete ? verdict_words[summary->verdict] : "incomplete";
         *at != '\0'; at++) {
        text_format(out, "%c", toupper((unsigned char)*at));
    }
    if (summary->verdict == VERDICT_PASS || summary->verdict == VERDICT_INCONCLUSIVE) {
        text_append(out, " after ");
        describe_count(summary->tick_count, "tick", out);
    } else if (summary->tick_count == 0) {
        text_append(out, " before the first tick");
    } else {
        text_format(out, " at tick %" PRIu64, summary->verdict_tick);
    }
    if (summary->message[0] != '\0') {
        text_format(out, ": %s", summary->message);
    }
}

void describe_command(const struct trace_header *header, struct text *out)
{
    invocation_describe(&header->invocation, header->program, out);
}
