/* Where a chain starts: at what the failure saw, and at what each fault first does. */
#include "engine/protocol/option.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/deeds.h"
#include "recorder/analysis/explain/leads.h"
#include "recorder/analysis/explain/route.h"
#include "recorder/support/amount.h"

enum {
    CHECKED_VALUES_MAX = 3,
    /* A check may span lines, or test what was read just above it. */
    CHECK_LINES = 6,
    OWN_TICKS_SEARCHED = 16,
    TICKS_SEARCHED = 4096,
    WAITERS_MAX = 4,
    /* A fault's first effect is told before all but what the failure saw. */
    DISTANCE_OF_EFFECT = 2,
};

static bool is_telling_read(const struct trace_event *event)
{
    const struct noted_access access = noted_access_of(event);
    return access.reads && noted_access_is_telling(access);
}

static bool is_near(struct site site, struct site check, uint32_t lines)
{
    return site.path != NULL && check.path != NULL &&
           strcmp(basename(site.path), basename(check.path)) == 0 &&
           site.line + lines >= check.line && site.line <= check.line + lines;
}

/* Those within `lines` of the check, of what was written from tick `since` on. */
static bool start_at_checked_reads(struct leads *leads, const struct trace_tick *tick,
                                   uint32_t lines, uint64_t since)
{
    const struct site check = trace_summary(leads->trace)->site;
    const struct trace_event *taken[CHECKED_VALUES_MAX];
    size_t count = 0;
    for (size_t at = tick->events.count; at-- > 0 && count < CHECKED_VALUES_MAX;) {
        const struct trace_event *event = &tick->events.items[at];
        bool is_wanted = is_telling_read(event) && is_near(event->site, check, lines) &&
                         event->cause >= since && (event->cause < tick->number || since == 0);
        for (size_t other = 0; other < count; other++) {
            is_wanted &= strcmp(taken[other]->text, event->text) != 0;
        }
        if (is_wanted) {
            taken[count++] = event;
            leads_add_event(leads, LEAD_EVENT, tick, event, 0);
        }
    }
    return count > 0;
}

/* A check on a local variable: that may have come from the latest that another has written. */
static void start_at_foreign_read(struct leads *leads, uint64_t number)
{
    const uint64_t party = leads_past_of(leads, number).party;
    for (int count = 0; count < OWN_TICKS_SEARCHED; count++) {
        const struct trace_tick *tick = leads_read(leads, number);
        if (tick == NULL) {
            break;
        }
        const struct trace_event *best = NULL;
        ARRAY_EACH (event, &tick->events) {
            if (is_telling_read(event) &&
                event->cause >= (best == NULL ? leads->first : best->cause) &&
                leads_past_of(leads, event->cause).party != party) {
                best = event;
            }
        }
        if (best != NULL) {
            leads_add_event(leads, LEAD_EVENT, tick, best, 1);
            return;
        }
        number = leads_past_of(leads, number).own_previous;
    }
}

/* A property is checked after the tick that broke it, and `main` fails by what it returns. */
static void start_at_last_access(struct leads *leads, uint64_t number, int ticks)
{
    for (int count = 0; count < ticks; count++) {
        const struct trace_tick *tick = leads_read(leads, number);
        for (size_t at = tick == NULL ? 0 : tick->events.count; at-- > 0;) {
            if (noted_access_is_telling(noted_access_of(&tick->events.items[at]))) {
                leads_add_event(leads, LEAD_EVENT, tick, &tick->events.items[at], 0);
                return;
            }
        }
        number = leads_past_of(leads, number).own_previous;
    }
}

static void start_at_check(struct leads *leads, uint64_t number)
{
    const struct trace_tick *tick = leads_read(leads, number);
    if (tick == NULL) {
        return;
    }
    /* A task's check often reads what was set up long before, and that is told only if it reads
     * nothing else. */
    const bool is_thread = tick->actor.act.name != NULL;
    const uint64_t since = larger(leads->first, 1);
    if (!start_at_checked_reads(leads, tick, 0, is_thread ? 0 : since) &&
        !start_at_checked_reads(leads, tick, CHECK_LINES, since) &&
        !start_at_checked_reads(leads, tick, 0, 0)) {
        if (is_thread || !deeds_change_state(tick)) {
            start_at_last_access(leads, number, is_thread ? OWN_TICKS_SEARCHED : 1);
        }
        start_at_foreign_read(leads, number);
    }
    leads_add(leads, (struct lead){LEAD_TICK, number, .distance = 1});
}

/* The last that wrote or signalled `name`, near tick `around`. */
static void start_at_last_use(struct leads *leads, struct act_part name, uint64_t around)
{
    const uint64_t end = smaller(around + TICKS_SEARCHED, trace_summary(leads->trace)->tick_count);
    struct lead lead = {LEAD_SIGHT, NO_TICK, .distance = 1};
    for (uint64_t number = left_of(around, TICKS_SEARCHED); number < end; number++) {
        const struct trace_tick *tick = leads_read(leads, number);
        for (size_t at = 0; tick != NULL && at < tick->events.count; at++) {
            const struct trace_event *event = &tick->events.items[at];
            const struct noted_access access = noted_access_of(event);
            if ((access.writes && noted_places_may_be_same(name, access.place)) ||
                noted_places_may_be_same(name, noted_object_after(event, "signal ")) ||
                noted_places_may_be_same(name, noted_object_after(event, "broadcast "))) {
                lead.tick = number;
                lead.event = at;
            }
        }
    }
    leads_add(leads, lead);
}

static struct act_part keep_part(struct leads *leads, struct act_part part)
{
    return noted_part_of(pool_copy(&leads->pool, part.text, (size_t)part.size));
}

/* The condition's last signal, what the thread saw that made it wait, and who changed that. */
static void start_at_condition(struct leads *leads, uint64_t number, struct act_part condition)
{
    start_at_last_use(leads, condition, number);
    for (int count = 0; count < OWN_TICKS_SEARCHED && number != NO_TICK; count++) {
        const struct trace_tick *tick = leads_read(leads, number);
        for (size_t at = tick == NULL ? 0 : tick->events.count; at-- > 0;) {
            const struct trace_event *event = &tick->events.items[at];
            if (is_telling_read(event)) {
                leads_add_event(leads, LEAD_SIGHT, tick, event, 1);
                start_at_last_use(leads, keep_part(leads, noted_access_of(event).place), number);
                return;
            }
        }
        number = leads_past_of(leads, number).own_previous;
    }
}

/* The last lock that the thread took and has not let go of. */
static void start_at_held_lock(struct leads *leads, uint64_t number)
{
    size_t released = 0;
    for (int count = 0; count < TICKS_SEARCHED && number != NO_TICK; count++) {
        const struct trace_tick *tick = leads_read(leads, number);
        for (size_t at = tick == NULL ? 0 : tick->events.count; at-- > 0;) {
            const struct trace_event *event = &tick->events.items[at];
            released += noted_object_after(event, "unlock ").size > 0;
            if (noted_object_after(event, "lock ").size > 0 && released-- == 0) {
                leads_add_event(leads, LEAD_SIGHT, tick, event, 1);
                return;
            }
        }
        number = leads_past_of(leads, number).own_previous;
    }
}

static void start_at_waiter(struct leads *leads, uint64_t number)
{
    const struct trace_tick *tick = leads_read(leads, number);
    if (tick == NULL) {
        return;
    }
    const bool is_thread = tick->actor.act.name != NULL;
    leads_add(leads, (struct lead){is_thread ? LEAD_GLANCE : LEAD_TICK, number, .distance = 0});
    ARRAY_EACH (event, &tick->events) {
        const struct act_part condition = noted_object_after(event, "wait on ");
        if (condition.size > 0) {
            start_at_condition(leads, number, keep_part(leads, condition));
            break;
        }
    }
    start_at_held_lock(leads, number);
}

/* A deadlock has a note for each waiter: "main waits for ...". One that joins only waits for the
 * others. */
static bool is_stuck(const struct trace_summary *summary, const char *actor)
{
    ARRAY_EACH (note, &summary->notes) {
        if (strncmp(note->text, actor, strlen(actor)) == 0 &&
            strncmp(note->text + strlen(actor), " waits", strlen(" waits")) == 0) {
            return strstr(note->text, " to end") == NULL;
        }
    }
    return false;
}

static bool start_at_waiters(struct leads *leads)
{
    const struct trace_summary *summary = trace_summary(leads->trace);
    SCOPED(array_release) ARRAY(uint64_t) latest = {0};
    for (uint64_t number = leads->past_start; number < summary->tick_count; number++) {
        const struct trace_tick *tick = leads_read(leads, number);
        if (tick == NULL || !is_stuck(summary, tick->actor.name)) {
            continue;
        }
        const uint64_t previous = leads_past_of(leads, number).own_previous;
        ARRAY_EACH (known, &latest) {
            *known = *known == previous ? number : *known;
        }
        if (previous == NO_TICK && latest.count < WAITERS_MAX) {
            array_push(&latest, number);
        }
    }
    ARRAY_EACH (number, &latest) {
        start_at_waiter(leads, *number);
    }
    return latest.count > 0;
}

void leads_start_at_failure(struct leads *leads)
{
    const struct trace_summary *summary = trace_summary(leads->trace);
    if (summary->failure != FAILURE_DEADLOCK || !start_at_waiters(leads)) {
        start_at_check(leads, summary->verdict_tick);
    }
}

static bool is_receipt(const struct trace_tick *tick, const struct trace_event *event,
                       struct route route)
{
    return event->kind == EVENT_RECEIVE && event->peer != NULL &&
           noted_parts_are_equal(route.from, noted_part_of(event->peer)) &&
           noted_parts_are_equal(route.to, noted_part_of(tick->actor.node));
}

/* That of a message which was sent in tick `sent`, and then that of its copy, or of the one that it
 * overtook. */
static void start_at_receipts(struct leads *leads, struct route route, uint64_t sent,
                              bool overtakes)
{
    size_t count = 0;
    for (uint64_t number = sent; number < sent + TICKS_SEARCHED && count < 2; number++) {
        const struct trace_tick *tick = leads_read(leads, number);
        if (tick == NULL) {
            return;
        }
        ARRAY_EACH (event, &tick->events) {
            if (is_receipt(tick, event, route) &&
                (event->cause == sent || (overtakes && count > 0 && event->cause < sent))) {
                leads_add_event(leads, LEAD_SIGHT, tick, event, DISTANCE_OF_EFFECT);
                count++;
            }
        }
    }
}

/* What the node comes back with. */
static void start_at_boot(struct leads *leads, const char *node, uint64_t restart)
{
    for (uint64_t number = restart + 1; number < restart + TICKS_SEARCHED; number++) {
        const struct trace_tick *tick = leads_read(leads, number);
        if (tick == NULL) {
            return;
        }
        if (strcmp(tick->actor.node, node) == 0 && deeds_change_state(tick)) {
            leads_add(leads, (struct lead){LEAD_GLANCE, number, .distance = DISTANCE_OF_EFFECT});
            return;
        }
    }
}

/* A thread's tick begins with the load that saw a stale value. */
static void start_at_own_tick(struct leads *leads, uint64_t number)
{
    const struct trace_tick *tick = leads_read(leads, number);
    if (tick != NULL && tick->actor.act.name != NULL && tick->events.count > 0 &&
        is_telling_read(tick->events.items)) {
        leads_add_event(leads, LEAD_SIGHT, tick, tick->events.items, DISTANCE_OF_EFFECT);
    } else {
        leads_add(leads, (struct lead){LEAD_GLANCE, number, .distance = DISTANCE_OF_EFFECT});
    }
}

void leads_start_at_departure(struct leads *leads, uint64_t index)
{
    const struct trace_decision *decision =
        trace_read_decision(leads->trace, index, &error_ignored);
    if (decision == NULL) {
        return;
    }
    const uint64_t number = decision->tick;
    const char *value = pool_string(&leads->pool, decision->value == NULL ? "" : decision->value);
    struct decision_option option = option_parse(value);
    option = option.verb == OPTION_INJECT ? option_parse(option.operand) : option;
    struct route route;
    const bool has_route = route_parse(pool_string(&leads->pool, decision->point), &route);
    if (has_route && describe_overtaken(decision) != NULL) {
        const struct trace_tick *landing = leads_read(leads, number);
        start_at_receipts(leads, route, landing == NULL ? number : landing->cause, true);
    } else if (has_route && (option.verb == OPTION_DUPLICATE || option.verb == OPTION_OVERTAKES ||
                             option.verb == OPTION_DELAY)) {
        start_at_receipts(leads, route, number, option.verb == OPTION_OVERTAKES);
    } else if (option.verb == OPTION_RESTART && option_node(option) != NULL) {
        start_at_boot(leads, option_node(option), number);
    } else if (decision->kind != DECISION_SCHEDULE &&
               (decision->kind != DECISION_FAULT || option.verb == OPTION_FAIL ||
                option.verb == OPTION_READ || option.verb == OPTION_WRITE)) {
        start_at_own_tick(leads, number);
    }
}
