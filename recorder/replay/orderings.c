#include "recorder/replay/orderings.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/protocol/act.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/replay/replay.h"

#include <inttypes.h>

/* A tick that has run, or that was ready to when the run ended. */
struct moment {
    const char *name; /* NULL for none */
    uint64_t occurrence;
    bool is_act, has_blocked;
    struct act_parts parts;
    struct performer *performer;
    uint64_t tick;
    uint64_t place;   /* among all moments, from 1 */
    struct site site; /* where it begins */
};

struct performer {
    struct site site; /* where it last stopped */
    struct moment acquiring;
    ARRAY(struct act_part) held; /* mutexes, as far as acts tell */
};

/* The latest acts on one object. */
struct object {
    struct moment write;
    ARRAY(struct moment) reads; /* since then, one for each thread */
};

struct reader {
    struct trace *trace;
    enum ordering_kind kind;
    pin_array *pins;
    struct pool *pool;
    struct map strings, performers, objects;
    ARRAY(struct performer *) all_performers;
    struct map ordered; /* for two threads: the place of the first's latest act that a pin has */
    uint64_t moment_count;
    struct moment latest;
    bool has_ended; /* the acts that are left never took effect */
};

bool orderings_exist(struct trace *trace)
{
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count; number++) {
        const struct trace_tick *tick = replay_read_tick(trace, number, &error_ignored);
        if (tick == NULL || tick->actor.act.name != NULL) {
            return tick != NULL;
        }
        ARRAY_EACH (decision, &tick->decisions) {
            if (decision->act.name != NULL) {
                return true;
            }
        }
    }
    return false;
}

static const char *keep(struct reader *reader, const char *text)
{
    const uint64_t key = text == NULL ? 0 : hash_string(text, 0);
    if (text != NULL && map_get(&reader->strings, key).pointer == NULL) {
        map_put(&reader->strings, key, MAP_POINTER(pool_string(reader->pool, text)));
    }
    return map_get(&reader->strings, key).pointer;
}

static struct site keep_site(struct reader *reader, struct site site)
{
    return (struct site){keep(reader, site.path), site.line};
}

static struct moment moment_of(struct reader *reader, const struct trace_actor *actor,
                               uint64_t tick)
{
    const uint64_t key = hash_string(actor->name, 0);
    struct performer *performer = map_get(&reader->performers, key).pointer;
    if (performer == NULL) {
        performer = MEMORY_NEW(struct performer, .site = {0});
        map_put(&reader->performers, key, MAP_POINTER(performer));
        array_push(&reader->all_performers, performer);
    }
    struct moment moment = {keep(reader, actor->act.name),   actor->act.occurrence,
                            .performer = performer,          .tick = tick,
                            .place = ++reader->moment_count, .site = performer->site};
    moment.is_act = moment.name != NULL && act_parse(moment.name, &moment.parts);
    if (!moment.is_act) {
        moment.name = keep(reader, actor->name);
        moment.occurrence = actor->occurrence;
    }
    return moment;
}

static bool is_verb(const struct moment *moment, enum act_verb verb)
{
    return moment->is_act && moment->parts.verb == verb;
}

static bool is_plain_access(const struct moment *moment)
{
    return moment->is_act && act_is_plain_access(moment->parts.verb);
}

static void add_pin(struct reader *reader, const struct moment *first, const struct moment *second)
{
    struct text comment = {0};
    text_format(&comment, "tick %" PRIu64, first->tick);
    describe_site_after(", ", first->site, &comment);
    describe_site_after(first->site.path == NULL ? ", before " : " before ", second->site,
                        &comment);
    const bool only_begins = first->is_act && first->has_blocked && act_acquires(first->parts.verb);
    array_push(reader->pins,
               (struct pin){first->name, first->occurrence, .rival = second->name,
                            .rival_occurrence = second->occurrence,
                            .flags = (first->is_act ? PIN_OF_ACT : 0U) |
                                     (second->is_act ? PIN_BEFORE_ACT : 0U) |
                                     (only_begins ? PIN_ONLY_BEGINS : 0U),
                            .comment = pool_take(reader->pool, &comment), .tick = first->tick});
}

static void add_conflict(struct reader *reader, const struct moment *first,
                         const struct moment *second)
{
    if (first->name == NULL || first->performer == second->performer) {
        return;
    }
    const uint64_t key =
        hash_at(hash_mix((uintptr_t)first->performer), (uintptr_t)second->performer);
    const bool is_implied = map_get(&reader->ordered, key).number >= first->place;
    if (!is_implied) {
        map_put(&reader->ordered, key, MAP_NUMBER(first->place));
    }
    /* Two accesses race only if they are points, and for that a pin must name them. */
    const bool may_be_the_race = trace_summary(reader->trace)->failure == FAILURE_RACE &&
                                 (is_plain_access(first) || is_plain_access(second));
    if (!is_implied || may_be_the_race) {
        add_pin(reader, first, second);
    }
}

static void touch(struct reader *reader, const struct moment *moment, struct act_part name,
                  bool writes)
{
    const uint64_t key = hash_bytes(name.text, (size_t)name.size, 0);
    struct object *object = map_get(&reader->objects, key).pointer;
    if (object == NULL) {
        object = MEMORY_NEW(struct object, .write = {0});
        map_put(&reader->objects, key, MAP_POINTER(object));
    }
    for (size_t at = 0; writes && at < object->reads.count; at++) {
        add_conflict(reader, &object->reads.items[at], moment);
    }
    add_conflict(reader, &object->write, moment);
    if (reader->has_ended) {
        return;
    }
    size_t kept = 0;
    ARRAY_EACH (read, &object->reads) {
        if (!writes && read->performer != moment->performer) {
            object->reads.items[kept++] = *read;
        }
    }
    object->reads.count = kept;
    if (writes) {
        object->write = *moment;
    } else {
        array_push(&object->reads, *moment);
    }
}

static void let_go(struct performer *performer, struct act_part mutex)
{
    size_t kept = 0;
    ARRAY_EACH (held, &performer->held) {
        if (held->size != mutex.size || memcmp(held->text, mutex.text, (size_t)mutex.size) != 0) {
            performer->held.items[kept++] = *held;
        }
    }
    performer->held.count = kept;
}

/* Critical sections are ordered by their locks alone. To wake from a condition is to lock again
 * the mutex that the thread locked last. */
static void perform(struct reader *reader, const struct moment *moment)
{
    struct performer *performer = moment->performer;
    const enum act_verb verb = moment->parts.verb;
    const struct act_part object = moment->parts.object;
    if (verb == ACT_UNLOCKS) {
        let_go(performer, object);
    } else if (verb == ACT_RETURNS) {
        SCOPED(text_free) struct text stack = {0};
        text_format(&stack, ACT_STACK "%.*s", moment->parts.thread.size, moment->parts.thread.text);
        touch(reader, moment, (struct act_part){stack.bytes, (int)stack.size}, true);
    } else if (verb == ACT_CALLS) {
        touch(reader, moment, (struct act_part){"", 0}, true);
    } else if (verb == ACT_WAKES && performer->held.count > 0) {
        touch(reader, moment, array_last(&performer->held), true);
    } else if (act_has_object(verb) && verb != ACT_LEAVES && verb != ACT_JOINS) {
        touch(reader, moment, object,
              verb != ACT_READS && verb != ACT_LOADS && verb != ACT_SHARES && verb != ACT_INSPECTS);
    }
    if (verb == ACT_LOCKS) {
        let_go(performer, object);
        array_push(&performer->held, object);
    }
}

/* An act that has to wait for its lock takes effect in the tick that gets it. */
static void note_conflicts(struct reader *reader, struct moment moment)
{
    struct performer *performer = moment.performer;
    const bool retries = is_verb(&moment, ACT_RETRIES);
    if (!moment.is_act || (retries && (moment.has_blocked || performer->acquiring.name == NULL))) {
        return;
    }
    if (retries) {
        performer->acquiring.tick = moment.tick;
        performer->acquiring.place = moment.place;
        moment = performer->acquiring;
    } else if (moment.has_blocked && act_acquires(moment.parts.verb)) {
        performer->acquiring = moment;
        performer->acquiring.has_blocked = false;
        return;
    }
    performer->acquiring.name = NULL;
    perform(reader, &moment);
}

/* For a lock: any other wait has an act of its own before it. */
static bool ends_blocked(const struct trace_tick *tick)
{
    bool is_blocked = false;
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == SECTION_WAIT && strcmp(change->name, tick->actor.name) == 0) {
            is_blocked = change->value != NULL;
        }
    }
    return is_blocked;
}

/* `cause` is the tick that made its actor ready. */
static void note_moment(struct reader *reader, const struct moment *moment, uint64_t cause)
{
    /* Where a time slice ends means nothing in another build, and nothing in it is shared. */
    if (is_verb(moment, ACT_COMPUTES)) {
        return;
    }
    const struct moment *latest = &reader->latest;
    if (reader->kind == ORDERINGS_OF_CONFLICTS) {
        note_conflicts(reader, *moment);
    } else if (latest->name != NULL && latest->performer != moment->performer &&
               cause < latest->tick) {
        add_pin(reader, latest, moment);
    }
    reader->latest = *moment;
}

static void note_tick(struct reader *reader, const struct trace_tick *tick)
{
    const bool has_blocked = ends_blocked(tick);
    struct moment moment = moment_of(reader, &tick->actor, tick->number);
    moment.has_blocked = has_blocked && tick->passed.count == 0;
    note_moment(reader, &moment, tick->cause);
    ARRAY_EACH (passed, &tick->passed) {
        struct trace_actor actor = tick->actor;
        actor.act = passed->act;
        moment = moment_of(reader, &actor, tick->number);
        moment.site = keep_site(reader, passed->site);
        moment.has_blocked = has_blocked && passed == &array_last(&tick->passed);
        note_moment(reader, &moment, tick->cause);
    }
    moment.performer->site = keep_site(reader, tick->site);
}

/* Whatever was ready when the run ended must not come before that. So too a lock that was never
 * got comes after the one that was. */
static void note_end(struct reader *reader, const struct trace_tick *last)
{
    reader->has_ended = true;
    ARRAY_EACH (performer, &reader->all_performers) {
        if ((*performer)->acquiring.name != NULL) {
            perform(reader, &(*performer)->acquiring);
        }
    }
    ARRAY_EACH (decision, &last->decisions) {
        for (uint64_t option = 0;
             decision->kind == DECISION_SCHEDULE && option < decision->option_count; option++) {
            const struct trace_actor actor = trace_ready_actor(reader->trace, option);
            const struct moment waiting = moment_of(reader, &actor, last->number + 1);
            if (option == decision->pick || is_verb(&waiting, ACT_COMPUTES) ||
                reader->latest.name == NULL || reader->latest.performer == waiting.performer) {
                continue;
            }
            if (reader->kind == ORDERINGS_OF_CONFLICTS && waiting.is_act &&
                !is_verb(&waiting, ACT_RETRIES)) {
                perform(reader, &waiting);
            }
            add_conflict(reader, &reader->latest, &waiting);
        }
    }
}

static void reader_free(struct reader *reader)
{
    ARRAY_EACH (performer, &reader->all_performers) {
        array_free(&(*performer)->held);
        memory_resize(*performer, sizeof **performer, 0);
    }
    array_free(&reader->all_performers);
    MAP_EACH (entry, &reader->objects) {
        struct object *object = entry->value.pointer;
        array_free(&object->reads);
        memory_resize(object, sizeof *object, 0);
    }
    map_free(&reader->strings);
    map_free(&reader->performers);
    map_free(&reader->objects);
    map_free(&reader->ordered);
}

static bool read_kind(struct trace *trace, enum ordering_kind kind, pin_array *pins,
                      struct pool *pool, struct error *error)
{
    SCOPED(reader_free) struct reader reader = {trace, kind, pins, .pool = pool};
    const uint64_t count = trace_summary(trace)->tick_count;
    for (uint64_t number = 0; number < count; number++) {
        const struct trace_tick *tick = replay_read_tick(trace, number, error);
        if (tick == NULL) {
            return false;
        }
        note_tick(&reader, tick);
        if (number + 1 == count) {
            note_end(&reader, tick);
        }
    }
    return true;
}

/* A race is seen as a thread comes to a point, and a property is checked as it yields. */
static bool add_last_yield(struct trace *trace, pin_array *pins, struct pool *pool,
                           struct error *error)
{
    const struct trace_summary *summary = trace_summary(trace);
    if (summary->failure != FAILURE_RACE && summary->failure != FAILURE_ALWAYS) {
        return true;
    }
    const struct trace_tick *tick = trace_read_tick(trace, summary->verdict_tick, error);
    struct act_parts parts;
    if (tick != NULL && tick->next_act.name != NULL && act_parse(tick->next_act.name, &parts) &&
        act_is_plain_access(parts.verb)) {
        array_push(pins,
                   (struct pin){pool_string(pool, tick->next_act.name), tick->next_act.occurrence,
                                .value = ACT_YIELD, .flags = PIN_OF_ACT,
                                .comment = pool_format(pool, "tick %" PRIu64, tick->number),
                                .tick = tick->number});
    }
    return tick != NULL;
}

bool orderings_read(struct trace *trace, enum ordering_kind kind, pin_array *pins,
                    struct pool *pool, struct error *error)
{
    return (kind == ORDERINGS_OF_TURNS ||
            read_kind(trace, ORDERINGS_OF_CONFLICTS, pins, pool, error)) &&
           (kind == ORDERINGS_OF_CONFLICTS ||
            read_kind(trace, ORDERINGS_OF_TURNS, pins, pool, error)) &&
           add_last_yield(trace, pins, pool, error);
}
