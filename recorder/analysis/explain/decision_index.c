#include "recorder/analysis/explain/decision_index.h"

#include "engine/base/hash.h"
#include "engine/protocol/act.h"
#include "recorder/analysis/explain/noted_servers.h"
#include "recorder/replay/export.h"

enum {
    TICKS_BETWEEN_LOOKS = 4096,
    RIVALS_SEARCHED = 64,
};

static bool is_landmark(const struct map *servers, const struct trace_tick *tick,
                        const struct trace_decision *decision)
{
    if (decision->kind != DECISION_FAULT || act_prefix_size(decision->point) == 0) {
        return false;
    }
    ARRAY_EACH (event, &tick->events) {
        if (event->kind == EVENT_DELIVER && event->peer != NULL) {
            return noted_servers_have(servers, event->peer) !=
                   noted_servers_have(servers, tick->actor.node);
        }
    }
    return false;
}

static uint64_t find_rival(struct trace *trace, const struct trace_decision *decision)
{
    SCOPED(text_free) struct text wanted = {0};
    SCOPED(text_free) struct text text = {0};
    occurrence_describe(decision->rival.name, decision->rival.occurrence, 0, &wanted);
    uint64_t found = 1;
    for (uint64_t option = 2; option < decision->option_count && option < RIVALS_SEARCHED;
         option++) {
        text_truncate(&text, 0);
        trace_option(trace, decision, option, &text);
        found = option_is(option_parse(text_string(&text)), text_string(&wanted)) ? option : found;
    }
    return found;
}

static void list_plainer(struct trace *trace, const struct trace_decision *decision,
                         struct indexed_decision *entry, struct pool *pool)
{
    const size_t count = smaller(decision->pick, RECORD_OPTIONS_LISTED);
    entry->plainer = (const char **)pool_allocate(pool, count * sizeof *entry->plainer);
    SCOPED(text_free) struct text text = {0};
    while (entry->plainer_count < count &&
           trace_option(trace, decision, entry->plainer_count, &text)) {
        entry->plainer[entry->plainer_count++] = pool_take(pool, &text);
    }
}

static void add_entry(struct decision_index *index, struct trace *trace,
                      const struct trace_tick *tick, const struct trace_decision *decision)
{
    const bool is_schedule = decision->kind == DECISION_SCHEDULE;
    struct indexed_decision entry = {
        .index = decision->index,
        .tick = decision->tick,
        .kind = decision->kind,
        .pick = decision->pick,
        .option_count = decision->option_count,
        .rival_option = is_schedule && decision->pick == 0 ? find_rival(trace, decision) : 1,
        .is_departure = decision->is_departure,
        .is_among_threads =
            is_schedule && decision->act.name != NULL && decision->rival.act.name != NULL,
        .is_input =
            decision->kind == DECISION_CHOOSE ||
            (decision->kind == DECISION_RANDOM && (decision->flags & DECISION_OF_DELAY) == 0),
        .actor = hash_string(tick->actor.name, 0) | 1,
        .pin = export_pin(decision, &index->pool),
        .site = {pool_string_or_null(&index->pool, decision->site.path), decision->site.line},
        .pins_before = index->pins.count,
    };
    if (decision->is_departure && !is_schedule && decision->kind != DECISION_FAULT) {
        list_plainer(trace, decision, &entry, &index->pool);
    }
    if (decision->pick != 0) {
        array_push(&index->pins, entry.pin);
    }
    if (decision->is_departure && (decision->flags & DECISION_OF_OVERTAKING) != 0) {
        index->last_overtaking = decision->index;
    }
    array_push(&index->entries, entry);
}

bool decision_index_read(struct decision_index *index, struct trace *trace,
                         struct experiment *experiment, struct error *error)
{
    decision_index_free(index);
    const struct trace_summary *summary = trace_summary(trace);
    if (summary->departure_count > DECISION_INDEX_PINS_MAX) {
        return true;
    }
    SCOPED(map_free) struct map servers = {0};
    for (uint64_t number = 0; number < summary->tick_count; number++) {
        if (number % TICKS_BETWEEN_LOOKS == 0 && !experiment_goes_on(experiment)) {
            return true;
        }
        const struct trace_tick *tick = trace_read_tick(trace, number, error);
        if (tick == NULL) {
            return false;
        }
        if (experiment->has_servers) {
            noted_servers_read(&servers, tick);
        }
        ARRAY_EACH (decision, &tick->decisions) {
            const bool is_recent =
                summary->decision_count - decision->index <= DECISION_INDEX_RECENT;
            const bool marks = experiment->has_servers && is_landmark(&servers, tick, decision);
            if ((decision->flags & DECISION_IS_GIVEN) == 0 &&
                (decision->pick != 0 || marks || (is_recent && decision->option_count > 1))) {
                add_entry(index, trace, tick, decision);
                array_last(&index->entries).is_landmark = marks;
            }
        }
    }
    index->is_whole = true;
    return true;
}

void decision_index_free(struct decision_index *index)
{
    pool_free(&index->pool);
    array_free(&index->entries);
    array_free(&index->pins);
    index->is_whole = false;
    index->last_overtaking = 0;
}

bool decision_follows_tick(const struct indexed_decision *entry)
{
    return entry->kind == DECISION_FAULT && act_prefix_size(entry->pin.name) != 0;
}

const struct indexed_decision *decision_index_next_gap(const struct decision_index *index,
                                                       const struct indexed_decision *entry,
                                                       int direction)
{
    const struct indexed_decision *end =
        direction < 0 ? index->entries.items : &array_last(&index->entries);
    while (entry != end) {
        entry += direction;
        if (decision_follows_tick(entry)) {
            return entry;
        }
    }
    return NULL;
}

struct observation decision_index_try(const struct decision_index *index,
                                      struct experiment *experiment, uint64_t *picks,
                                      const struct indexed_decision *entry, uint64_t pick)
{
    const size_t first = entry->pins_before + (entry->pick != 0);
    const size_t count = index->pins.count - first;
    const pin_array later = {count == 0 ? NULL : index->pins.items + first, .count = count};
    picks[entry->index] = pick;
    struct attempt attempt = {picks, entry->index + 1, .pins = &later};
    /* A fault must not seem needed only because it gave an overtaking its numbers. */
    attempt.overtakes_freely = entry->kind == DECISION_FAULT &&
                               !pin_is_of_overtaking(&entry->pin) &&
                               entry->index < index->last_overtaking;
    struct observation seen = experiment_try(experiment, attempt);
    if (attempt.overtakes_freely && seen.finding != FINDING_SAME) {
        attempt.overtakes_freely = false;
        seen = experiment_try(experiment, attempt);
    }
    picks[entry->index] = entry->pick;
    return seen;
}
