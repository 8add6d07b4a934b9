#include "recorder/analysis/explain/chain.h"

#include "engine/base/map.h"
#include "recorder/analysis/explain/deeds.h"
#include "recorder/analysis/explain/leads.h"

#include <stdlib.h>

enum {
    STEPS_TOLD = 10,
    DEEDS_TOLD = 4,
    DEPARTURES_FOLLOWED = 6,
    LEADS_FOLLOWED = 4096,
    OWN_TICKS_SEARCHED = 64,
    /* How far each kind of link is. A value's own history comes before the traffic around it. */
    DISTANCE_OF_VALUE = 1,
    DISTANCE_OF_MESSAGE = 2,
    DISTANCE_OF_WAKING = 2,
    DISTANCE_OF_READER = 4,
    DISTANCE_MAX = 18,
};

struct step {
    uint64_t tick;
    struct deeds_focus focus;
};

struct follower {
    struct leads leads;
    ARRAY(struct step) steps;
    struct map expanded; /* ticks whose senders and wakers are among the leads */
};

static bool is_wanted_send(const struct trace_event *event, const struct lead *lead)
{
    const char *label = strchr(event->text, ' ');
    return event->kind == EVENT_SEND && event->peer != NULL && label != NULL &&
           strcmp(event->peer, lead->value.text) == 0 &&
           noted_parts_are_equal(lead->name,
                                 (struct act_part){label + 1, (int)strcspn(label + 1, " ")});
}

/* A trace has no addresses, so a write is known by its name and its value. */
static int likeness(const struct trace_event *event, const struct lead *lead)
{
    const struct noted_access access = noted_access_of(event);
    if (lead->kind == LEAD_SEND) {
        return is_wanted_send(event, lead);
    }
    return !access.writes ? 0
                          : 2 * noted_places_may_be_same(access.place, lead->name) +
                                noted_parts_are_equal(access.value, lead->value);
}

/* NULL if the lead is for no event, or that is not to be found. */
static const struct trace_event *event_of(const struct trace_tick *tick, const struct lead *lead)
{
    if (lead->kind == LEAD_TICK || lead->kind == LEAD_GLANCE) {
        return NULL;
    }
    if (lead->kind == LEAD_EVENT || lead->kind == LEAD_SIGHT) {
        return &tick->events.items[lead->event];
    }
    const struct trace_event *best = NULL;
    int most = 1;
    ARRAY_EACH (event, &tick->events) {
        const int score = likeness(event, lead);
        best = score >= most ? event : best;
        most = score >= most ? score : most;
    }
    return best;
}

static void follow_cause(struct leads *leads, const struct trace_tick *tick, struct lead lead)
{
    if (lead.tick < tick->number && lead.tick >= leads->first) {
        leads_add(leads, lead);
    }
}

/* If the actor had read the variable before another overwrote it, it has acted on a stale value.
 * Moves the current tick. */
static void follow_stale_read(struct leads *leads, uint64_t number, struct act_part place,
                              uint64_t overwritten, unsigned distance)
{
    const uint64_t party = leads_past_of(leads, number).party;
    if (leads_past_of(leads, overwritten).party == party) {
        return;
    }
    for (int count = 0; count < OWN_TICKS_SEARCHED; count++) {
        number = leads_past_of(leads, number).own_previous;
        const struct trace_tick *tick = leads_read(leads, number);
        if (tick == NULL) {
            return;
        }
        for (size_t at = tick->events.count; at-- > 0;) {
            const struct noted_access access = noted_access_of(&tick->events.items[at]);
            if (noted_places_may_be_same(access.place, place)) {
                if (!access.writes && number < overwritten) {
                    leads_add_event(leads, LEAD_SIGHT, tick, &tick->events.items[at], distance);
                }
                return;
            }
        }
    }
}

/* What the same line read just before it. */
static void follow_operand(struct leads *leads, const struct trace_tick *tick,
                           const struct trace_event *write, unsigned distance)
{
    const struct trace_event *event = write > tick->events.items ? write - 1 : write;
    const struct noted_access access = noted_access_of(event);
    if (!access.writes && noted_access_is_telling(access) && event->site.line == write->site.line &&
        !noted_places_may_be_same(access.place, noted_access_of(write).place) &&
        event->cause >= leads->first && event->cause < tick->number) {
        leads_add_event(leads, LEAD_EVENT, tick, event, distance);
    }
}

/* Moves the current tick. */
static void follow_access(struct leads *leads, const struct trace_tick *tick,
                          const struct trace_event *event, const struct lead *lead)
{
    const struct noted_access access = noted_access_of(event);
    const unsigned distance = lead->distance + DISTANCE_OF_VALUE;
    if (!access.writes) {
        /* Whoever wrote what the check read is told, even from before anything went wrong. */
        if (event->cause < tick->number) {
            leads_add(leads, (struct lead){LEAD_WRITE, event->cause, distance, .name = access.place,
                                           .value = access.value});
            return;
        }
        for (const struct trace_event *earlier = event; earlier > tick->events.items;) {
            const struct noted_access write = noted_access_of(--earlier);
            if (write.writes && noted_places_may_be_same(write.place, access.place)) {
                leads_add_event(leads, LEAD_EVENT, tick, earlier, distance);
                break;
            }
        }
        return;
    }
    if (lead->kind != LEAD_OLD_WRITE) {
        follow_operand(leads, tick, event, distance + DISTANCE_OF_VALUE);
    }
    follow_cause(leads, tick,
                 (struct lead){LEAD_OLD_WRITE, event->cause, distance, .name = access.place,
                               .value = access.old_value});
    if (event->cause < tick->number) {
        const char *place = pool_copy(&leads->pool, access.place.text, (size_t)access.place.size);
        follow_stale_read(leads, tick->number, noted_part_of(place), event->cause, distance);
    }
}

/* What a timer does depends as much on the state of its node as on who set it. */
static void follow_wakers(struct leads *leads, const struct trace_tick *tick, unsigned distance)
{
    ARRAY_EACH (event, &tick->events) {
        if (noted_access_of(event).place.size == 0 &&
            noted_object_after(event, "lock ").size == 0) {
            follow_cause(leads, tick, (struct lead){LEAD_TICK, event->cause, .distance = distance});
        }
    }
    follow_cause(leads, tick, (struct lead){LEAD_TICK, tick->cause, .distance = distance});
    const uint64_t changed = leads_past_of(leads, tick->number).node_change;
    follow_cause(leads, tick, (struct lead){LEAD_TICK, changed, .distance = distance});
}

static bool follow_messages(struct leads *leads, const struct trace_tick *tick, unsigned distance)
{
    bool has_any = false;
    ARRAY_EACH (event, &tick->events) {
        const char *label = strchr(event->text, ' ');
        if (event->kind == EVENT_RECEIVE && label != NULL) {
            has_any = true;
            follow_cause(leads, tick,
                         (struct lead){LEAD_SEND, event->cause, distance,
                                       .name = {label + 1, (int)strcspn(label + 1, " ")},
                                       .value = noted_part_of(tick->actor.node)});
        }
    }
    return has_any;
}

/* NULL if the tick has nothing to tell, or there is no room for it. */
static struct step *step_for(struct follower *follower, const struct trace_tick *tick,
                             bool has_event)
{
    ARRAY_EACH (step, &follower->steps) {
        if (step->tick == tick->number) {
            return step;
        }
    }
    const struct step step = {tick->number, {.most = DEEDS_TOLD, .hides_accesses = true}};
    SCOPED(text_free) struct text words = {0};
    if (follower->steps.count == STEPS_TOLD ||
        (!has_event && !deeds_tell(tick, &step.focus, &words))) {
        return NULL;
    }
    array_push(&follower->steps, step);
    return &array_last(&follower->steps);
}

static bool changes_nothing(const struct trace_event *write)
{
    const struct noted_access access = noted_access_of(write);
    return access.value.size > 0 && noted_parts_are_equal(access.old_value, access.value);
}

static void follow(struct follower *follower, const struct lead *lead)
{
    struct leads *leads = &follower->leads;
    const struct trace_tick *tick = leads_read(leads, lead->tick);
    if (tick == NULL) {
        return;
    }
    const struct trace_event *event = event_of(tick, lead);
    if (lead->kind == LEAD_OLD_WRITE && event != NULL && changes_nothing(event)) {
        struct lead earlier = *lead;
        earlier.tick = event->cause;
        follow_cause(leads, tick, earlier);
        return;
    }
    struct step *step = step_for(follower, tick, event != NULL);
    if (step == NULL && follower->steps.count == STEPS_TOLD) {
        return;
    }
    if (step != NULL && event != NULL) {
        deeds_mark(&step->focus, tick, event);
    }
    if (lead->kind == LEAD_GLANCE || lead->kind == LEAD_SIGHT) {
        return;
    }
    const bool is_access = event != NULL && noted_access_of(event).place.size > 0;
    if (lead->kind != LEAD_OLD_WRITE && map_get(&follower->expanded, tick->number).number == 0) {
        map_put(&follower->expanded, tick->number, MAP_NUMBER(1));
        /* Where a value came from says more than how its reader came to run. */
        const bool is_read = is_access && !noted_access_of(event).writes;
        const unsigned distance = lead->distance + (is_read ? DISTANCE_OF_READER : 0);
        if (!follow_messages(leads, tick, distance + DISTANCE_OF_MESSAGE) && !is_read &&
            !(is_access && tick->actor.act.name != NULL)) {
            follow_wakers(leads, tick, lead->distance + (step != NULL ? DISTANCE_OF_WAKING : 0));
        }
    }
    if (is_access) {
        follow_access(leads, tick, event, lead);
    }
}

static int compare_steps(const void *left, const void *right)
{
    const uint64_t one = ((const struct step *)left)->tick;
    const uint64_t two = ((const struct step *)right)->tick;
    return (one > two) - (one < two);
}

static void tell_steps(struct follower *follower, struct chain *chain, struct pool *pool)
{
    if (follower->steps.count > 0) {
        qsort(follower->steps.items, follower->steps.count, sizeof(struct step), compare_steps);
    }
    ARRAY_EACH (step, &follower->steps) {
        const struct trace_tick *tick = leads_read(&follower->leads, step->tick);
        struct text text = {0};
        if (tick != NULL && deeds_tell(tick, &step->focus, &text)) {
            array_push(&chain->links, (struct chain_link){step->tick, pool_take(pool, &text)});
        }
    }
}

void chain_find(struct chain *chain, struct trace *trace, const decision_array *needed,
                struct pool *pool)
{
    const struct trace_decision *first =
        needed->count == 0 ? NULL : trace_read_decision(trace, needed->items[0], &error_ignored);
    struct follower follower = {0};
    if (leads_open(&follower.leads, trace, first == NULL ? 0 : first->tick)) {
        leads_start_at_failure(&follower.leads);
        for (size_t at = 0; at < needed->count && at < DEPARTURES_FOLLOWED; at++) {
            leads_start_at_departure(&follower.leads, needed->items[needed->count - 1 - at]);
        }
        struct lead lead;
        for (int count = 0; count < LEADS_FOLLOWED && leads_take(&follower.leads, &lead) &&
                            lead.distance <= DISTANCE_MAX;
             count++) {
            follow(&follower, &lead);
        }
        tell_steps(&follower, chain, pool);
    }
    leads_close(&follower.leads);
    array_free(&follower.steps);
    map_free(&follower.expanded);
}
