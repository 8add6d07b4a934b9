#include "recorder/analysis/explain/deeds.h"

#include "engine/protocol/act.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"

enum {
    EVENTS_TOLD = 3,
    CHANGES_TOLD = 3,
    LOG_BYTES_TOLD = 100,
};

/* How the events that are worth telling begin, and the same with the actor as its subject. */
static const struct verb {
    const char *noted, *told;
    bool reads, writes;
} verbs[] = {
    {"read ", "reads ", .reads = true},
    {"write ", "writes ", .writes = true},
    {"update ", "updates ", .reads = true, .writes = true},
    {"send ", .told = "sends "},
    {"receive ", .told = "receives "},
    {"no message came", .told = "gives up waiting for a message"},
    {"push ", .told = "pushes to "},
    {"got ", .told = "gets from "},
    {"signal ", .told = "signals "},
    {"broadcast ", .told = "broadcasts "},
    {"post ", .told = "posts "},
    {"take ", .told = "takes "},
    {"cancel ", .told = "cancels "},
    {"handle ", .told = "handles "},
    {"exit ", .told = "exits "},
    {"die ", .told = "dies "},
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

static bool is_told(const struct trace_event *event)
{
    return is_output(event) || is_call(event) || verb_of(event) != NULL;
}

struct deed_access deeds_access_of(const struct trace_event *event)
{
    const struct verb *verb = verb_of(event);
    if (verb == NULL) {
        return (struct deed_access){0};
    }
    struct deed_access access = {event->text + strlen(verb->noted), 0, verb->reads, verb->writes};
    const size_t most = event->text_size - strlen(verb->noted);
    while (access.place_size < most && access.place[access.place_size] != ' ') {
        access.place_size++;
    }
    access.place_size -= access.place_size > 0 && access.place[access.place_size - 1] == ':';
    return access;
}

bool deeds_change_state(const struct trace_tick *tick)
{
    bool changes = false;
    ARRAY_EACH (change, &tick->changes) {
        changes |= change->section == SECTION_WATCH;
    }
    ARRAY_EACH (event, &tick->events) {
        changes |= is_output(event) || deeds_access_of(event).writes;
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

bool deeds_exist(const struct trace_tick *tick)
{
    bool exist = deeds_change_state(tick) || wait_of(tick) != NULL;
    ARRAY_EACH (event, &tick->events) {
        exist |= is_told(event);
    }
    return exist;
}

void deeds_append_site(struct site site, struct text *out)
{
    describe_site_after(" (", site, out);
    text_append(out, site.path == NULL ? "" : ")");
}

static void tell_output(const struct trace_event *event, struct text *out)
{
    const char *end = memchr(event->text, '\n', event->text_size);
    size_t size = end == NULL ? event->text_size : (size_t)(end - event->text);
    const bool is_cut = size > LOG_BYTES_TOLD;
    while (is_cut && size > 0 && (size > LOG_BYTES_TOLD || (event->text[size] & 0xc0) == 0x80)) {
        size--;
    }
    text_append(out, event->kind == EVENT_LOG ? "logs \"" : "prints \"");
    text_append_bytes(out, event->text, size);
    text_append(out, is_cut ? "...\"" : "\"");
}

static void tell_event(const struct trace_event *event, bool is_brief, struct text *out)
{
    const struct verb *verb = verb_of(event);
    const size_t noted = verb == NULL ? 0 : strlen(verb->noted);
    if (is_output(event)) {
        tell_output(event, out);
    } else if (is_brief && event->kind == EVENT_SEND && event->peer != NULL && verb != NULL) {
        const char *label = event->text + noted;
        const char *end = memchr(label, ' ', event->text_size - noted);
        text_format(out, "%s%.*s to %s", verb->told, end == NULL ? 0 : (int)(end - label), label,
                    event->peer);
    } else {
        text_append(out, verb == NULL ? "calls " : verb->told);
        text_append_bytes(out, event->text + noted, event->text_size - noted);
    }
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

static bool is_at(struct deed_access access, const char *place, size_t size)
{
    return access.place != NULL && size == access.place_size &&
           memcmp(place, access.place, size) == 0;
}

static bool is_access_to(const struct trace_event *event, const struct trace_entry *change)
{
    return change->section == SECTION_WATCH &&
           is_at(deeds_access_of(event), change->name, strlen(change->name));
}

/* A write that changes a watched value is told as that change, which also gives the old value. */
static bool says_nothing_new(const struct trace_tick *tick, const struct trace_event *event)
{
    const struct deed_access access = deeds_access_of(event);
    ARRAY_EACH (change, &tick->changes) {
        if (is_access_to(event, change) && (access.writes || change->was != NULL)) {
            return true;
        }
    }
    const struct trace_event *earlier = event > tick->events.items ? event - 1 : NULL;
    return earlier != NULL && earlier->text_size == event->text_size && access.reads &&
           memcmp(earlier->text, event->text, event->text_size) == 0;
}

struct clauses {
    struct pool pool;
    ARRAY(const char *) all;
    size_t left_out;
};

static void add_waking(const struct trace_tick *tick, struct clauses *clauses)
{
    struct act_parts parts;
    if (tick->actor.act.name != NULL && act_parse(tick->actor.act.name, &parts) &&
        parts.verb == ACT_WAKES) {
        array_push(&clauses->all,
                   pool_string(&clauses->pool, parts.thread.text + parts.thread.size + 1));
    }
}
static void add_events(const struct trace_tick *tick, const char *peer, struct clauses *clauses)
{
    ARRAY_EACH (event, &tick->events) {
        const bool is_sent_elsewhere = event->kind == EVENT_SEND && peer != NULL &&
                                       event->peer != NULL && strcmp(event->peer, peer) != 0;
        const bool is_left_out =
            !is_told(event) || is_sent_elsewhere || says_nothing_new(tick, event);
        if (!is_left_out && clauses->all.count >= EVENTS_TOLD) {
            clauses->left_out++;
        } else if (!is_left_out) {
            struct text text = {0};
            tell_event(event, peer != NULL, &text);
            deeds_append_site(event->site, &text);
            array_push(&clauses->all, pool_take(&clauses->pool, &text));
        }
    }
}

static void add_changes(const struct trace_tick *tick, struct clauses *clauses)
{
    size_t count = 0;
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == SECTION_WATCH && count++ >= CHANGES_TOLD) {
            clauses->left_out++;
        } else if (change->section == SECTION_WATCH) {
            struct site site = {0};
            ARRAY_EACH (event, &tick->events) {
                site = is_access_to(event, change) && deeds_access_of(event).writes ? event->site
                                                                                    : site;
            }
            struct text text = {0};
            tell_change(change, &text);
            deeds_append_site(site, &text);
            array_push(&clauses->all, pool_take(&clauses->pool, &text));
        }
    }
}

void deeds_tell(const struct trace_tick *tick, const char *peer, struct text *out)
{
    struct clauses clauses = {0};
    add_waking(tick, &clauses);
    add_events(tick, peer, &clauses);
    add_changes(tick, &clauses);
    if (wait_of(tick) != NULL) {
        struct text text = {0};
        text_append(&text, wait_of(tick));
        deeds_append_site(tick->site, &text);
        array_push(&clauses.all, pool_take(&clauses.pool, &text));
    }
    for (size_t at = 0; at < clauses.all.count; at++) {
        text_append(out, at == 0 ? "" : at + 1 == clauses.all.count ? " and " : ", ");
        text_append(out, clauses.all.items[at]);
    }
    text_append(out, clauses.left_out > 0 ? ", among other things" : "");
    array_free(&clauses.all);
    pool_free(&clauses.pool);
}
