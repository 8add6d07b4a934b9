#include "recorder/analysis/explain/thread_words.h"

#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/deeds.h"
#include "recorder/analysis/explain/noted_access.h"
#include "recorder/support/amount.h"

enum {
    TICKS_SEARCHED = 4096,
    /* What a thread acts on, it has read within this many reads. */
    READS_KEPT = 3,
};

/* How the note of each act begins, unless it is an access. */
static const struct {
    enum act_verb verb;
    const char *start;
} notes[] = {
    {ACT_LOCKS, "lock "},     {ACT_SHARES, "lock "},       {ACT_UNLOCKS, "unlock "},
    {ACT_WAITS, "wait on "},  {ACT_WAITS, "take "},        {ACT_LOCKS, "take "},
    {ACT_SIGNALS, "signal "}, {ACT_SIGNALS, "broadcast "}, {ACT_SIGNALS, "post "},
};

/* What an act is on. The name is empty if that is not known. */
struct object {
    struct act_part name;
    struct site site;
};

static struct act_part object_in(const struct trace_event *event, enum act_verb verb)
{
    const struct noted_access access = noted_access_of(event);
    if (((verb == ACT_READS || verb == ACT_LOADS) && access.reads) ||
        ((verb == ACT_WRITES || verb == ACT_STORES || verb == ACT_UPDATES) && access.writes)) {
        return access.place;
    }
    struct act_part name = {"", 0};
    for (size_t at = 0; at < ARRAY_LENGTH(notes) && name.size == 0; at++) {
        name = notes[at].verb == verb ? noted_object_after(event, notes[at].start) : name;
    }
    const char *mode = name.size == 0 ? NULL : strstr(name.text, " for reading");
    return mode == NULL ? name : (struct act_part){name.text, (int)(mode - name.text)};
}

/* A lock that is taken leaves no note, but a wait: "waits for the mutex to->lock (held by b)". */
static struct act_part awaited_lock(const struct trace_tick *tick)
{
    ARRAY_EACH (change, &tick->changes) {
        const bool is_own_wait = change->section == SECTION_WAIT && change->value != NULL &&
                                 strcmp(change->name, tick->actor.name) == 0;
        const char *end = is_own_wait ? strstr(change->value, " (held by") : NULL;
        const char *gap =
            end == NULL ? NULL : memrchr(change->value, ' ', (size_t)(end - change->value));
        if (gap != NULL) {
            return (struct act_part){gap + 1, (int)(end - gap - 1)};
        }
    }
    return (struct act_part){"", 0};
}

static struct object object_of(const struct trace_tick *tick, enum act_verb verb)
{
    if (tick == NULL) {
        return (struct object){.name = {"", 0}};
    }
    ARRAY_EACH (event, &tick->events) {
        const struct act_part name = object_in(event, verb);
        if (name.size > 0) {
            return (struct object){name, event->site};
        }
    }
    return (struct object){.name = verb == ACT_LOCKS ? awaited_lock(tick) : noted_part_of("")};
}

static bool is_nameless(struct act_part object)
{
    return strncmp(object.text, ACT_STACK, strlen(ACT_STACK)) == 0 ||
           memmem(object.text, (size_t)object.size, "block from", strlen("block from")) != NULL;
}

/* All that follows the thread. */
static void append_predicate(const struct act_parts *parts, struct act_part name, struct text *out)
{
    const bool has_name = name.size > 0 && !is_nameless(name);
    const struct act_part object = has_name ? name : parts->object;
    if (parts->verb == ACT_LEAVES && is_nameless(object)) {
        text_format(out, " %s", act_words[ACT_GOES_ON]);
    } else if (parts->verb == ACT_WAKES && is_nameless(object)) {
        text_append(out, " wakes");
    } else {
        text_format(out, " %s%s%.*s", act_words[parts->verb], object.size > 0 ? " " : "",
                    object.size, object.text);
    }
    /* A lambda's name says nothing. */
    if (parts->function.size > 0 &&
        !noted_parts_are_equal(parts->function, noted_part_of("operator()"))) {
        text_format(out, ACT_IN "%.*s", parts->function.size, parts->function.text);
    }
}

void thread_words_name_act(const char *act, const struct trace_tick *tick, struct text *out)
{
    struct act_parts parts;
    if (!act_parse(act, &parts)) {
        text_append(out, act);
        return;
    }
    text_append_bytes(out, parts.thread.text, (size_t)parts.thread.size);
    append_predicate(&parts, object_of(tick, parts.verb).name, out);
}

/* An act that a thread stands before. Its strings are in the pool. */
struct next_act {
    struct pool pool;
    struct act_parts parts;
    struct object object;
    uint64_t tick; /* that performs it, or where the search for that ended */
};

static struct site keep_site(struct site site, struct pool *pool)
{
    return (struct site){pool_string_or_null(pool, site.path), site.line};
}

static struct act_part keep_part(struct act_part part, struct pool *pool)
{
    return (struct act_part){pool_copy(pool, part.text, (size_t)part.size), part.size};
}

static void find_next_act(struct trace *trace, const struct trace_actor *thread, uint64_t first,
                          struct next_act *next)
{
    if (!act_parse(thread->act.name, &next->parts)) {
        next->parts = (struct act_parts){.object = {"", 0}, .verb = ACT_GOES_ON};
    }
    const struct site stop = describe_locate_actor(trace, thread->name, first);
    next->object = (struct object){{"", 0}, keep_site(stop, &next->pool)};
    const uint64_t end = smaller(first + TICKS_SEARCHED, trace_summary(trace)->tick_count);
    for (next->tick = first; next->tick < end; next->tick++) {
        const struct trace_tick *tick = trace_read_tick(trace, next->tick, &error_ignored);
        if (tick != NULL && strcmp(tick->actor.name, thread->name) == 0) {
            const struct object object = object_of(tick, next->parts.verb);
            next->object.name = keep_part(object.name, &next->pool);
            if (next->object.site.line == 0) {
                next->object.site = keep_site(object.site, &next->pool);
            }
            return;
        }
    }
}

static void append_next_act(const struct next_act *next, struct text *out)
{
    append_predicate(&next->parts, next->object.name, out);
    deeds_append_site(next->object.site, out);
}

void thread_words_tell_act(struct trace *trace, const struct trace_actor *thread, uint64_t first,
                           struct text *out)
{
    struct next_act next = {0};
    find_next_act(trace, thread, first, &next);
    text_append(out, thread->name);
    append_next_act(&next, out);
    pool_free(&next.pool);
}

/* What a thread last read, the latest first. */
struct knowledge {
    struct {
        struct act_part place;
        const char *words;
    } reads[READS_KEPT];
};

static void find_knowledge(struct trace *trace, const char *thread, uint64_t end,
                           struct knowledge *known, struct pool *pool)
{
    for (uint64_t number = left_of(end, TICKS_SEARCHED); number < end; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick == NULL || strcmp(tick->actor.name, thread) != 0) {
            continue;
        }
        ARRAY_EACH (event, &tick->events) {
            const struct noted_access access = noted_access_of(event);
            if (!noted_access_is_telling(access)) {
                continue;
            }
            for (size_t at = 0; at < READS_KEPT; at++) {
                if (noted_places_may_be_same(known->reads[at].place, access.place)) {
                    known->reads[at].place.size = 0;
                }
            }
            if (!access.writes) {
                memmove(known->reads + 1, known->reads, sizeof known->reads - sizeof *known->reads);
                struct text words = {0};
                deeds_tell_event(event, &words);
                known->reads[0].place = keep_part(access.place, pool);
                known->reads[0].words = pool_take(pool, &words);
            }
        }
    }
}

/* Something that another thread does while one is held up. */
struct interference {
    uint64_t tick;
    struct deeds_focus focus; /* `most` is 0 if there is none */
};

struct meanwhile {
    struct interference on_knowledge, on_object, other, slight;
    const char *stale_read; /* what `on_knowledge` overwrites */
};

static void note(struct interference *found, const struct trace_tick *tick,
                 const struct trace_event *event)
{
    *found = (struct interference){tick->number, {.most = 1}};
    deeds_mark(&found->focus, tick, event);
}

static void look_at(const struct trace_tick *tick, const struct next_act *next,
                    const struct knowledge *known, struct meanwhile *meanwhile)
{
    const struct act_part object =
        next->object.name.size > 0 ? next->object.name : next->parts.object;
    bool has_other = false;
    ARRAY_EACH (event, &tick->events) {
        const struct noted_access access = noted_access_of(event);
        for (size_t at = READS_KEPT; access.writes && at-- > 0;) {
            if (noted_places_may_be_same(known->reads[at].place, access.place)) {
                note(&meanwhile->on_knowledge, tick, event);
                meanwhile->stale_read = known->reads[at].words;
            }
        }
        const bool is_lesser = meanwhile->on_object.focus.most > 0 && !access.writes;
        if ((noted_places_may_be_same(object, access.place) && !is_lesser) ||
            noted_places_may_be_same(object, object_in(event, ACT_SIGNALS))) {
            note(&meanwhile->on_object, tick, event);
        } else if (access.writes && noted_access_is_telling(access) && !has_other) {
            has_other = true;
            note(&meanwhile->other, tick, event);
        } else if (noted_access_is_telling(access) || object_in(event, ACT_LOCKS).size > 0) {
            note(&meanwhile->slight, tick, event);
        }
    }
    SCOPED(text_free) struct text words = {0};
    const struct deeds_focus any = {.most = 1, .hides_accesses = true};
    if (meanwhile->other.focus.marked_count == 0 && deeds_tell(tick, &any, &words)) {
        meanwhile->other = (struct interference){tick->number, any};
    }
}

static bool append_interference(struct trace *trace, const struct interference *found,
                                struct text *out)
{
    const struct trace_tick *tick =
        found->focus.most == 0 ? NULL : trace_read_tick(trace, found->tick, &error_ignored);
    return tick != NULL && deeds_tell(tick, &found->focus, out);
}

static bool append_meanwhile(struct trace *trace, const struct meanwhile *meanwhile,
                             struct text *out)
{
    const struct interference *earlier = &meanwhile->on_knowledge;
    const struct interference *later = &meanwhile->on_object;
    if (earlier->focus.most == 0 || later->focus.most == 0 || earlier->tick == later->tick) {
        return append_interference(trace, earlier, out) || append_interference(trace, later, out) ||
               append_interference(trace, &meanwhile->other, out) ||
               append_interference(trace, &meanwhile->slight, out);
    }
    const bool is_in_order = earlier->tick < later->tick;
    append_interference(trace, is_in_order ? earlier : later, out);
    text_append(out, ", and then ");
    return append_interference(trace, is_in_order ? later : earlier, out);
}

bool thread_words_tell_hold_up(struct trace *trace, const struct trace_actor *thread,
                               uint64_t first, struct text *out)
{
    struct next_act next = {0};
    struct knowledge known = {0};
    struct meanwhile meanwhile = {0};
    find_next_act(trace, thread, first, &next);
    find_knowledge(trace, thread->name, first, &known, &next.pool);
    for (uint64_t number = first; number < next.tick; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick != NULL) {
            look_at(tick, &next, &known, &meanwhile);
        }
    }
    text_append(out, thread->name);
    if (meanwhile.stale_read != NULL) {
        text_format(out, " %s, and", meanwhile.stale_read);
    }
    text_append(out, " is held up just before it");
    append_next_act(&next, out);
    text_append(out, ". Meanwhile ");
    const bool is_told = append_meanwhile(trace, &meanwhile, out);
    pool_free(&next.pool);
    return is_told;
}
