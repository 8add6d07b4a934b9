#include "recorder/analysis/diff/descent.h"

#include "engine/base/hash.h"
#include "engine/protocol/act.h"
#include "formats/trace/parts.h"

#include <string.h>

/* The tick's first landing or receipt, or NULL. */
static const struct trace_event *find_arrival(const struct trace_tick *tick)
{
    ARRAY_EACH (event, &tick->events) {
        if ((event->kind == EVENT_DELIVER || event->kind == EVENT_RECEIVE) &&
            event->cause < tick->number) {
            return event;
        }
    }
    return NULL;
}

static uint64_t key_of_tick(const struct descent *descent, uint64_t number)
{
    return number < descent->first_tick ? number
                                        : descent->ticks.items[number - descent->first_tick];
}

/* Points that are counted by messages or by ticks go by their tick. Any other keeps its count. */
static uint64_t key_of_decision(const struct trace_decision *decision, uint64_t tick_key)
{
    const bool goes_by_tick =
        strstr(decision->point, "->") != NULL || act_prefix_size(decision->point) > 0;
    const uint64_t key =
        hash_string(decision->point, goes_by_tick ? tick_key : decision->occurrence);
    return hash_at(hash_at(key, decision->part), decision->kind + ((uint64_t)decision->flags << 8));
}

void descent_add(struct descent *descent, const struct trace_tick *tick)
{
    descent->first_tick = descent->ticks.count == 0 ? tick->number : descent->first_tick;
    const uint64_t actor = hash_string(tick->actor.name, 0);
    const struct trace_event *arrival = find_arrival(tick);
    uint64_t key = 0;
    if (arrival != NULL) {
        descent->has_messages = true;
        key = hash_bytes(arrival->text, arrival->text_size,
                         hash_at(actor, key_of_tick(descent, arrival->cause)));
    } else {
        const uint64_t before = map_get(&descent->latest, actor).number;
        key = before != 0 ? hash_at(before, 1) : hash_at(actor, ~tick->actor.occurrence);
    }
    map_put(&descent->latest, actor, MAP_NUMBER(key));
    array_push(&descent->ticks, key);
    ARRAY_EACH (decision, &tick->decisions) {
        if (decision->kind != DECISION_SCHEDULE) {
            array_push(&descent->decisions, key_of_decision(decision, key));
        }
    }
}

void descent_free(struct descent *descent)
{
    array_free(&descent->ticks);
    array_free(&descent->decisions);
    map_free(&descent->latest);
}
