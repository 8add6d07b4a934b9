#include "recorder/analysis/explain/deletion.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/base/map.h"
#include "recorder/analysis/explain/renumber.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LEADERS_TRIED = 24,
    COUNTS_TRIED = 2,
    /* Time is cut no finer than this share of the run. */
    TIME_SLICES = 64,
    HANGERS_AMONG = 16,
};

/* A run's decisions. One whose pick is not 0 becomes a pin. */
typedef ARRAY(struct indexed_decision) decision_array;

/* The decisions in [begin, end), or of those only one actor's inputs. */
struct cut {
    size_t begin, end;
    uint64_t actor;  /* 0 for all */
    size_t count_at; /* a draw that falls by `items`, or SIZE_MAX */
    uint64_t items;
};

static pin_array pins_of(const decision_array *decisions)
{
    pin_array pins = {0};
    ARRAY_EACH (decision, decisions) {
        if (decision->pick != 0) {
            array_push(&pins, decision->pin);
        }
    }
    return pins;
}

static uint64_t drawn_by(const struct indexed_decision *draw)
{
    return strtoull(option_parse(draw->pin.value).operand, NULL, 10);
}

static void set_draw(struct indexed_decision *draw, uint64_t value, struct pool *pool)
{
    draw->pin.value = pool_format(pool, "%s %" PRIu64, option_words[OPTION_DRAW], value);
    draw->pick = 1;
}

static bool is_in_cut(const decision_array *decisions, struct cut cut, size_t at)
{
    const struct indexed_decision *decision = &decisions->items[at];
    return at >= cut.begin && at < cut.end &&
           (cut.actor == 0 || (decision->actor == cut.actor && decision->is_input));
}

/* For each name, the first and the last of its counts in a cut. */
struct spans {
    struct map first, last;
};

static void spans_free(struct spans *spans)
{
    map_free(&spans->first);
    map_free(&spans->last);
}

static void spans_add(struct spans *spans, const struct pin *pin)
{
    const uint64_t key = hash_string(pin->name, 0);
    if (map_get(&spans->first, key).number == 0) {
        map_put(&spans->first, key, MAP_NUMBER(pin->occurrence + 1));
    }
    map_put(&spans->last, key, MAP_NUMBER(pin->occurrence + 1));
}

/* Returns whether the count has changed. */
static bool renumber(const struct spans *spans, const char *name, uint64_t *occurrence)
{
    const uint64_t key = hash_string(name, 0);
    const uint64_t last = map_get(&spans->last, key).number;
    if (last == 0 || *occurrence < last) {
        return false;
    }
    *occurrence -= last - map_get(&spans->first, key).number + 1;
    return true;
}

/* If the run without the cut is better, `decisions` become that run's, as far as they are known. */
static bool try_cut(struct reducer *reducer, decision_array *decisions, struct cut cut)
{
    if (!experiment_goes_on(&reducer->experiment)) {
        return false;
    }
    SCOPED(spans_free) struct spans spans = {0};
    decision_array rest = {0};
    for (size_t at = 0; at < decisions->count; at++) {
        struct indexed_decision decision = decisions->items[at];
        if (is_in_cut(decisions, cut, at)) {
            spans_add(&spans, &decision.pin);
            continue;
        }
        /* The seed would give a draw that has moved another value. */
        if (renumber(&spans, decision.pin.name, &decision.pin.occurrence) && decision.is_input &&
            decision.kind == DECISION_RANDOM) {
            decision.pick = 1;
        }
        if (decision.pin.rival != NULL) {
            renumber(&spans, decision.pin.rival, &decision.pin.rival_occurrence);
        }
        if (at == cut.count_at) {
            set_draw(&decision, drawn_by(&decision) - cut.items, &reducer->index.pool);
        }
        array_push(&rest, decision);
    }
    SCOPED(array_release) pin_array pins = pins_of(&rest);
    if (!reduce_to_pins(reducer, &pins)) {
        array_free(&rest);
        return false;
    }
    array_free(decisions);
    *decisions = rest;
    return true;
}

static bool cut_has_point(const decision_array *decisions, struct cut cut, const char *name)
{
    for (size_t at = cut.begin; at < cut.end; at++) {
        if (strcmp(decisions->items[at].pin.name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* A list's length is one of the last draws before its items, from a point that is not among them.
 */
static bool try_cut_and_count(struct reducer *reducer, decision_array *decisions, struct cut cut)
{
    int tries = 0;
    for (size_t at = cut.begin; at-- > 0 && tries < COUNTS_TRIED;) {
        const struct indexed_decision *draw = &decisions->items[at];
        if (draw->is_input && draw->kind == DECISION_RANDOM && draw->actor == cut.actor &&
            !cut_has_point(decisions, cut, draw->pin.name)) {
            tries++;
            cut.count_at = at;
            if (drawn_by(draw) >= cut.items && try_cut(reducer, decisions, cut)) {
                return true;
            }
        }
    }
    cut.count_at = SIZE_MAX;
    if (try_cut(reducer, decisions, cut)) {
        return true;
    }
    /* An operation that sends messages also moves the faults that befall later ones. */
    const bool takes_time = decisions->items[cut.begin].tick < decisions->items[cut.end - 1].tick;
    cut.actor = 0;
    return takes_time && try_cut(reducer, decisions, cut);
}

/* The place of the point's decision that has `count` before it, or the end. */
static size_t find_item(const decision_array *decisions, const char *leader, size_t count)
{
    size_t at = 0;
    while (at < decisions->count &&
           (strcmp(decisions->items[at].pin.name, leader) != 0 || count-- > 0)) {
        at++;
    }
    return at;
}

static size_t count_items(const decision_array *decisions, const char *leader)
{
    size_t count = 0;
    ARRAY_EACH (decision, decisions) {
        count += strcmp(decision->pin.name, leader) == 0;
    }
    return count;
}

/* An item runs from one decision of the leading point to its next. */
static void delete_items(struct reducer *reducer, decision_array *decisions, const char *leader)
{
    for (size_t size = count_items(decisions, leader) / 2; size > 0; size /= 2) {
        for (size_t end = count_items(decisions, leader);
             end >= size && experiment_goes_on(&reducer->experiment); end -= size) {
            const size_t begin = find_item(decisions, leader, end - size);
            INVARIANT(decisions->items != NULL && begin < decisions->count);
            const struct cut cut = {begin, find_item(decisions, leader, end),
                                    decisions->items[begin].actor, .items = size};
            try_cut_and_count(reducer, decisions, cut);
        }
    }
}

static size_t find_tick(const decision_array *decisions, uint64_t tick)
{
    size_t at = 0;
    while (at < decisions->count && decisions->items[at].tick < tick) {
        at++;
    }
    return at;
}

static void delete_time(struct reducer *reducer, decision_array *decisions)
{
    const uint64_t ticks = decisions->count == 0 ? 0 : array_last(decisions).tick;
    for (uint64_t size = ticks / 2; size > ticks / TIME_SLICES; size /= 2) {
        for (uint64_t end = ticks; end >= size; end -= size) {
            const struct cut cut = {find_tick(decisions, end - size), find_tick(decisions, end),
                                    .count_at = SIZE_MAX};
            /* Only what comes after it can move. */
            if (cut.begin < cut.end && cut.end < decisions->count) {
                try_cut(reducer, decisions, cut);
            }
        }
    }
}

void delete_stretches(struct reducer *reducer)
{
    SCOPED(array_release) decision_array decisions = {0};
    array_append(&decisions, &reducer->index.entries);
    SCOPED(map_free) struct map leaders = {0};
    ARRAY_EACH (entry, &reducer->index.entries) {
        const uint64_t key = hash_string(entry->pin.name, 0);
        if (entry->is_input && leaders.count < LEADERS_TRIED &&
            map_get(&leaders, key).number == 0) {
            map_put(&leaders, key, MAP_NUMBER(1));
            delete_items(reducer, &decisions, entry->pin.name);
        }
    }
    /* Threads alone have no timers or inputs to bring forward. */
    bool can_move = false;
    ARRAY_EACH (decision, &decisions) {
        can_move |= decision->is_input || (decision->is_departure && !decision->is_among_threads);
    }
    if (can_move) {
        delete_time(reducer, &decisions);
    }
}

static bool accepts(void *reducer, const pin_array *pins)
{
    return reduce_to_pins(reducer, pins);
}

void delete_hangers(struct reducer *reducer)
{
    const struct decision_index *index = &reducer->index;
    const struct renumber_trial trial = {accepts, .context = reducer};
    ARRAY_EACH (entry, &index->entries) {
        if (entry->is_departure && reducer->best.departures <= HANGERS_AMONG &&
            (renumber_faults(index, entry, trial) || renumber_draws(index, entry, trial))) {
            return;
        }
    }
}
