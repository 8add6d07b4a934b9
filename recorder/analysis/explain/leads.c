#include "recorder/analysis/explain/leads.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "recorder/analysis/explain/deeds.h"
#include "recorder/support/amount.h"

enum {
    TICKS_READ = 1 << 20
};

bool leads_open(struct leads *leads, struct trace *trace, uint64_t first)
{
    const uint64_t count = trace_summary(trace)->tick_count;
    *leads = (struct leads){trace, first, .past_start = left_of(count, TICKS_READ)};
    /* These hold a tick + 1, so that an absent one comes out as NO_TICK. */
    SCOPED(map_free) struct map steps = {0};
    SCOPED(map_free) struct map changes = {0};
    for (uint64_t number = leads->past_start; number < count; number++) {
        const struct trace_tick *tick = leads_read(leads, number);
        if (tick == NULL) {
            return false;
        }
        const uint64_t actor = hash_string(tick->actor.name, 0);
        /* The test's own node holds tasks that have nothing to do with each other. */
        const bool is_on_node = strcmp(tick->actor.node, "test") != 0;
        const uint64_t party = is_on_node ? hash_string(tick->actor.node, 1) : actor;
        array_push(&leads->past, (struct tick_past){map_get(&steps, actor).number - 1,
                                                    map_get(&changes, party).number - 1, party});
        map_put(&steps, actor, MAP_NUMBER(number + 1));
        if (is_on_node && deeds_change_state(tick)) {
            map_put(&changes, party, MAP_NUMBER(number + 1));
        }
    }
    return count > 0;
}

void leads_close(struct leads *leads)
{
    array_free(&leads->pending);
    array_free(&leads->past);
    pool_free(&leads->pool);
}

struct tick_past leads_past_of(const struct leads *leads, uint64_t tick)
{
    return tick - leads->past_start < leads->past.count
               ? leads->past.items[tick - leads->past_start]
               : (struct tick_past){NO_TICK, NO_TICK, 0};
}

const struct trace_tick *leads_read(const struct leads *leads, uint64_t tick)
{
    return tick == NO_TICK ? NULL : trace_read_tick(leads->trace, tick, &error_ignored);
}

static const char *keep(struct leads *leads, struct act_part part)
{
    return part.size == 0 ? "" : pool_copy(&leads->pool, part.text, (size_t)part.size);
}

void leads_add(struct leads *leads, struct lead lead)
{
    lead.name.text = keep(leads, lead.name);
    lead.value.text = keep(leads, lead.value);
    array_push(&leads->pending, lead);
}

void leads_add_event(struct leads *leads, enum lead_kind kind, const struct trace_tick *tick,
                     const struct trace_event *event, unsigned distance)
{
    leads_add(leads, (struct lead){kind, tick->number, distance,
                                   .event = (size_t)(event - tick->events.items)});
}

bool leads_take(struct leads *leads, struct lead *lead)
{
    if (leads->pending.count == 0) {
        return false;
    }
    struct lead *best = leads->pending.items;
    ARRAY_EACH (other, &leads->pending) {
        if (other->distance < best->distance ||
            (other->distance == best->distance && other->tick > best->tick)) {
            best = other;
        }
    }
    *lead = *best;
    *best = array_last(&leads->pending);
    leads->pending.count--;
    return true;
}
