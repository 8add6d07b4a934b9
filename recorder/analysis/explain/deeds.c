#include "recorder/analysis/explain/deeds.h"

#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/noted_access.h"

enum {
    LOG_BYTES_TOLD = 100
};

/* How much a deed tells a reader. */
enum weight {
    WEIGHT_NONE,
    WEIGHT_READ,
    WEIGHT_SEND,
    WEIGHT_WRITE,
    WEIGHT_CHANGE, /* of a watched value */
    WEIGHT_ACTION,
    WEIGHT_OUTPUT,
    WEIGHT_RECEIPT,
    WEIGHT_MARKED,
};

/* How events begin, and the same with the actor as its subject. */
static const struct verb {
    const char *noted, *told;
    enum weight weight;
} verbs[] = {
    {"read ", "reads ", WEIGHT_READ},
    {"write ", "writes ", WEIGHT_WRITE},
    {"update ", "updates ", WEIGHT_WRITE},
    {"send ", "sends ", WEIGHT_SEND},
    {"receive ", "receives ", WEIGHT_RECEIPT},
    {"no message came", "gives up waiting for a message", WEIGHT_RECEIPT},
    {"push ", "pushes to ", WEIGHT_ACTION},
    {"got ", "gets from ", WEIGHT_RECEIPT},
    {"lock ", "locks ", WEIGHT_NONE},
    {"signal ", "signals ", WEIGHT_ACTION},
    {"broadcast ", "broadcasts ", WEIGHT_ACTION},
    {"post ", "posts ", WEIGHT_ACTION},
    {"take ", "takes ", WEIGHT_ACTION},
    {"cancel ", "cancels ", WEIGHT_ACTION},
    {"handle ", "handles ", WEIGHT_ACTION},
    {"exit ", "exits ", WEIGHT_ACTION},
    {"die ", "dies ", WEIGHT_ACTION},
};

struct clause {
    const char *text;
    struct site site;
    enum weight weight;
    const struct trace_event *send; /* if it tells of one in full */
};

struct clauses {
    struct pool pool;
    ARRAY(struct clause) all; /* the weightiest so far, in order */
    size_t most;
};

static bool is_output(const struct trace_event *event)
{
    return event->kind == EVENT_LOG || event->kind == EVENT_STDOUT || event->kind == EVENT_STDERR;
}

static const struct verb *verb_of(const struct trace_event *event)
{
    for (size_t at = 0; at < ARRAY_LENGTH(verbs) && !is_output(event); at++) {
        const size_t size = strlen(verbs[at].noted);
        if (event->text_size >= size && memcmp(event->text, verbs[at].noted, size) == 0) {
            return &verbs[at];
        }
    }
    return NULL;
}

/* The note of a system call reads as C does: "fsync(3 </log>) = 0". */
static bool is_call(const struct trace_event *event)
{
    size_t size = 0;
    while (size < event->text_size && event->text[size] != ' ' && event->text[size] != '(') {
        size++;
    }
    return event->kind == EVENT_NOTE && size < event->text_size && event->text[size] == '(';
}

static bool is_marked(const struct deeds_focus *focus, const struct trace_tick *tick,
                      const struct trace_event *event)
{
    bool is_found = false;
    for (size_t at = 0; at < focus->marked_count; at++) {
        is_found |= tick->events.items + focus->marked[at] == event;
    }
    return is_found;
}

void deeds_mark(struct deeds_focus *focus, const struct trace_tick *tick,
                const struct trace_event *event)
{
    if (focus->marked_count < DEEDS_MARKED_MAX && !is_marked(focus, tick, event)) {
        focus->marked[focus->marked_count++] = (size_t)(event - tick->events.items);
    }
}

/* A crash that follows a tick changes the node's watches in that tick, and is no deed of it. */
static bool is_own_change(const struct trace_tick *tick, const struct trace_entry *change)
{
    if (change->section != SECTION_WATCH) {
        return false;
    }
    ARRAY_EACH (event, &tick->events) {
        if (event->kind == EVENT_CRASH && event->peer != NULL &&
            strncmp(change->name, event->peer, strlen(event->peer)) == 0 &&
            change->name[strlen(event->peer)] == '/') {
            return false;
        }
    }
    return true;
}

bool deeds_change_state(const struct trace_tick *tick)
{
    bool changes = false;
    ARRAY_EACH (change, &tick->changes) {
        changes |= is_own_change(tick, change);
    }
    ARRAY_EACH (event, &tick->events) {
        changes |= is_output(event);
    }
    return changes;
}

/* What a thread waits for at the end of its tick, or NULL. A task nearly always waits. */
static const char *wait_of(const struct trace_tick *tick)
{
    const char *wait = NULL;
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == SECTION_WAIT && strcmp(change->name, tick->actor.name) == 0) {
            wait = change->value;
        }
    }
    return tick->actor.act.name != NULL ? wait : NULL;
}

void deeds_append_site(struct site site, struct text *out)
{
    describe_site_after(" (", site, out);
    text_append(out, site.path == NULL ? "" : ")");
}

static void tell_output(const struct trace_event *event, struct text *out)
{
    /* Of lines that a buffer has held back, the last is the nearest to this moment. */
    const char *end = event->text + event->text_size;
    while (end > event->text && end[-1] == '\n') {
        end--;
    }
    const char *newline = memrchr(event->text, '\n', (size_t)(end - event->text));
    const char *line = newline == NULL ? event->text : newline + 1;
    size_t size = (size_t)(end - line);
    const bool is_cut = size > LOG_BYTES_TOLD;
    while (is_cut && size > 0 && (size > LOG_BYTES_TOLD || (line[size] & 0xc0) == 0x80)) {
        size--;
    }
    text_append(out, event->kind == EVENT_LOG ? "logs \"" : "prints \"");
    text_append_bytes(out, line, size);
    text_append(out, is_cut ? "...\"" : "\"");
}

static void tell_access(struct noted_access access, const struct verb *verb, struct text *out)
{
    const struct act_part place = access.place;
    const struct act_part value = access.value;
    if (!access.writes) {
        text_format(out, "reads %.*s as %.*s", place.size, place.text, value.size, value.text);
    } else if (access.old_value.size == 0 || noted_parts_are_equal(value, noted_part_of("?"))) {
        text_format(out, "%s%.*s", verb->told, place.size, place.text);
    } else if (noted_parts_are_equal(access.old_value, value)) {
        text_format(out, "sets %.*s to %.*s, which it already is", place.size, place.text,
                    value.size, value.text);
    } else {
        text_format(out, "changes %.*s from %.*s to %.*s", place.size, place.text,
                    access.old_value.size, access.old_value.text, value.size, value.text);
    }
}

static void tell_event(const struct trace_event *event, bool is_brief, struct text *out)
{
    const struct verb *verb = verb_of(event);
    const struct noted_access access = noted_access_of(event);
    const size_t noted = verb == NULL ? 0 : strlen(verb->noted);
    if (is_output(event)) {
        tell_output(event, out);
    } else if (verb != NULL && access.place.size > 0) {
        tell_access(access, verb, out);
    } else if (is_brief && event->kind == EVENT_SEND && event->peer != NULL && verb != NULL) {
        const char *label = event->text + noted;
        text_format(out, "%s%.*s to %s", verb->told, (int)strcspn(label, " "), label, event->peer);
    } else {
        text_append(out, verb == NULL ? "calls " : verb->told);
        text_append_bytes(out, event->text + noted, event->text_size - noted);
    }
}

void deeds_tell_event(const struct trace_event *event, struct text *out)
{
    tell_event(event, false, out);
    deeds_append_site(event->site, out);
}

static void tell_change(const struct trace_entry *change, struct text *out)
{
    const bool was_known = change->was != NULL && change->value != NULL;
    text_append(out, was_known ? "changes " : change->value != NULL ? "sets " : "loses ");
    describe_entry_name(change, out);
    if (was_known) {
        text_format(out, " from %s", change->was);
    }
    if (change->value != NULL) {
        text_format(out, " to %s", change->value);
    }
}

/* Of equals, the earlier stays. */
static void add_clause(struct clauses *clauses, struct text *text, struct clause clause)
{
    clause.text = pool_take(&clauses->pool, text);
    array_push(&clauses->all, clause);
    if (clauses->all.count > clauses->most) {
        struct clause *lightest = clauses->all.items;
        ARRAY_EACH (other, &clauses->all) {
            lightest = other->weight <= lightest->weight ? other : lightest;
        }
        memmove(lightest, lightest + 1,
                (size_t)(&array_last(&clauses->all) - lightest) * sizeof *lightest);
        clauses->all.count--;
    }
}

/* A read says nothing that a write or a read of the same place just after it does not. */
static bool is_said_again(const struct trace_tick *tick, const struct trace_event *event)
{
    const struct noted_access access = noted_access_of(event);
    return !access.writes && event < &array_last(&tick->events) &&
           noted_parts_are_equal(access.place, noted_access_of(event + 1).place);
}

static enum weight weight_of(const struct trace_tick *tick, const struct trace_event *event,
                             const struct deeds_focus *focus)
{
    const struct noted_access access = noted_access_of(event);
    if (is_marked(focus, tick, event)) {
        return WEIGHT_MARKED;
    }
    if (is_output(event)) {
        return WEIGHT_OUTPUT;
    }
    if (is_call(event)) {
        /* stdio tries to seek in every pipe and socket. */
        return strstr(event->text, "): ESPIPE") == NULL ? WEIGHT_ACTION : WEIGHT_NONE;
    }
    bool is_hidden =
        access.place.size > 0 &&
        (focus->hides_accesses || is_said_again(tick, event) || !noted_access_is_telling(access));
    for (size_t at = 0; at < focus->marked_count; at++) {
        is_hidden |=
            event->kind == EVENT_SEND && tick->events.items[focus->marked[at]].kind == EVENT_SEND;
    }
    return is_hidden || verb_of(event) == NULL ? WEIGHT_NONE : verb_of(event)->weight;
}

/* "sends ping 1 to a" becomes "sends ping 1 to a and b". */
static bool join_send(struct clauses *clauses, const struct trace_event *event)
{
    struct clause *last = clauses->all.count == 0 ? NULL : &array_last(&clauses->all);
    if (last == NULL || last->send == NULL) {
        return false;
    }
    const int size = (int)event->text_size - (int)strlen(event->peer);
    const int last_size = (int)last->send->text_size - (int)strlen(last->send->peer);
    if (size < 0 || !noted_parts_are_equal((struct act_part){event->text, size},
                                           (struct act_part){last->send->text, last_size})) {
        return false;
    }
    last->text = pool_format(&clauses->pool, "%s and %s", last->text, event->peer);
    return true;
}

static void add_events(const struct trace_tick *tick, const struct deeds_focus *focus,
                       struct clauses *clauses)
{
    ARRAY_EACH (event, &tick->events) {
        const enum weight weight = weight_of(tick, event, focus);
        const bool is_full_send = weight == WEIGHT_SEND && event->peer != NULL;
        if (weight != WEIGHT_NONE && !(is_full_send && join_send(clauses, event))) {
            struct text text = {0};
            tell_event(event, weight == WEIGHT_MARKED, &text);
            add_clause(clauses, &text,
                       (struct clause){NULL, event->site, weight, is_full_send ? event : NULL});
        }
    }
}

static bool is_told_by_write(const struct trace_tick *tick, const struct trace_entry *change,
                             const struct deeds_focus *focus)
{
    ARRAY_EACH (event, &tick->events) {
        const struct noted_access access = noted_access_of(event);
        if (access.writes && noted_places_may_be_same(access.place, noted_part_of(change->name)) &&
            weight_of(tick, event, focus) != WEIGHT_NONE) {
            return true;
        }
    }
    return false;
}

static void add_changes(const struct trace_tick *tick, const struct deeds_focus *focus,
                        struct clauses *clauses)
{
    ARRAY_EACH (change, &tick->changes) {
        if (is_own_change(tick, change) && !is_told_by_write(tick, change, focus)) {
            struct text text = {0};
            tell_change(change, &text);
            /* A watch that is only beginning has not changed. */
            add_clause(
                clauses, &text,
                (struct clause){.weight = change->was == NULL ? WEIGHT_READ : WEIGHT_CHANGE});
        }
    }
}

bool deeds_tell(const struct trace_tick *tick, const struct deeds_focus *focus, struct text *out)
{
    struct clauses clauses = {.most = focus->most};
    add_events(tick, focus, &clauses);
    add_changes(tick, focus, &clauses);
    if (wait_of(tick) != NULL) {
        struct text text = {0};
        text_append(&text, wait_of(tick));
        add_clause(&clauses, &text, (struct clause){NULL, tick->site, .weight = WEIGHT_ACTION});
    }
    const size_t count = clauses.all.count;
    for (size_t at = 0; at < count; at++) {
        const struct clause *clause = &clauses.all.items[at];
        text_append(out, at == 0 ? tick->actor.name : at + 1 == count ? " and" : ",");
        text_format(out, " %s", clause->text);
        const bool shares_line = at + 1 < count && clause->site.line == clause[1].site.line &&
                                 clause->site.path == clause[1].site.path;
        deeds_append_site(shares_line ? (struct site){0} : clause->site, out);
    }
    array_free(&clauses.all);
    pool_free(&clauses.pool);
    return count > 0;
}
