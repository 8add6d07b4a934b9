#include "recorder/replay/intervention.h"

#include "engine/base/duration.h"
#include "engine/base/text.h"
#include "formats/support/error.h"
#include "formats/support/pool.h"
#include "formats/trace/trace.h"
#include "recorder/replay/edit.h"
#include "recorder/replay/export.h"
#include "recorder/replay/replay.h"
#include "recorder/support/amount.h"

#include <inttypes.h>
#include <string.h>

#define DELAY_SUFFIX " delay"

static void add_means(struct intervention *intervention, const char *point, uint64_t occurrence,
                      const char *value, uint64_t tick)
{
    intervention->means[intervention->count++] =
        (struct means){{point, occurrence, .value = value}, tick};
}

static const char *as_injection(const char *fault, const char *suffix, struct pool *pool)
{
    return pool_format(pool, "%s %s%s", option_words[OPTION_INJECT], fault, suffix);
}

static void add_delay(struct intervention *intervention, const struct recorded_message *message,
                      int64_t delay_ns, const char *suffix, struct pool *pool)
{
    struct text text = {0};
    text_format(&text, "%s ", option_words[OPTION_DELAY]);
    duration_spell(delay_ns, &text);
    const char *value = pool_take(pool, &text);
    intervention->delays = true;
    add_means(intervention, pool_format(pool, "%s" DELAY_SUFFIX, message->route), message->number,
              value, message->sent_tick);
    add_means(intervention, message->route, message->number, as_injection(value, suffix, pool),
              message->sent_tick);
}

static const char *name_of(const struct recorded_message *message, struct pool *pool)
{
    return pool_format(pool, "%s#%" PRIu64, message->route, message->number);
}

/* Either it overtakes the other, or the other takes until just after it has landed. */
static bool plan_before(struct intervention *intervention, const struct recorded_message *message,
                        const struct recorded_message *other, struct pool *pool,
                        struct error *error)
{
    const char *first = intervention->first = name_of(message, pool);
    const char *second = intervention->second = name_of(other, pool);
    if (strcmp(first, second) == 0) {
        return error_set(error, "%s cannot land before itself", first);
    }
    if (message->landed_tick < other->landed_tick) {
        return error_set(error, "%s lands before %s already", first, second);
    }
    const size_t link_size = message_link_size(message->route);
    if (strncmp(message->route, other->route, link_size) == 0) {
        add_means(intervention, message->route, message->number,
                  pool_format(pool, "%s %s", option_words[OPTION_OVERTAKES], second + link_size),
                  message->sent_tick);
    }
    if (message->landed_tick == MESSAGE_IN_FLIGHT) {
        return error_set(error, "%s never lands in this run; give %s a longer delay", first,
                         second);
    }
    add_delay(intervention, other, message->landed_ns - other->sent_ns + 1000, OPTION_OUT_OF_ORDER,
              pool);
    return true;
}

static bool plan_for_message(struct intervention *intervention, struct trace *trace,
                             const struct edit *edit, struct pool *pool, struct error *error)
{
    struct recorded_message message;
    struct recorded_message other;
    const struct decision_option option = option_parse(edit->value);
    int64_t delay_ns = 0;
    if (!message_find(trace, edit->message, NULL, &message, pool, error)) {
        return false;
    }
    if (strncmp(edit->value, PIN_BEFORE, strlen(PIN_BEFORE)) == 0) {
        return message_find(trace, edit->value + strlen(PIN_BEFORE), &message, &other, pool,
                            error) &&
               plan_before(intervention, &message, &other, pool, error);
    }
    if (option.verb == OPTION_DELAY) {
        if (!duration_parse(option.operand, &delay_ns)) {
            return error_set(error, "'%.200s' is no time, such as 4.2ms or 3s", option.operand);
        }
        add_delay(intervention, &message, delay_ns, "", pool);
        return true;
    }
    if ((option.verb != OPTION_DROP && option.verb != OPTION_DUPLICATE) ||
        option_has_operand(option)) {
        return error_set(error,
                         "a message takes drop, duplicate, delay TIME or before MESSAGE, and not "
                         "'%.200s'",
                         edit->value);
    }
    add_means(intervention, message.route, message.number, edit->value, message.sent_tick);
    add_means(intervention, message.route, message.number, as_injection(edit->value, "", pool),
              message.sent_tick);
    return true;
}

static bool plan_after_tick(struct intervention *intervention, struct trace *trace,
                            const struct edit *edit, struct pool *pool, struct error *error)
{
    if (edit->tick + 1 >= trace_summary(trace)->tick_count || edit->tick == UINT64_MAX) {
        return error_set(error, "a fault follows a tick, and the run is over after tick %" PRIu64,
                         left_of(trace_summary(trace)->tick_count, 1));
    }
    const struct trace_tick *tick = trace_read_tick(trace, edit->tick, error);
    if (tick == NULL) {
        return false;
    }
    const char *point = pool_format(pool, "after %s", tick->actor.name);
    /* The search's own fault is used if it has that, and has no other after this tick. */
    ARRAY_EACH (decision, &tick->decisions) {
        if (intervention->count == 0 && decision->kind == DECISION_FAULT &&
            strcmp(decision->point, point) == 0 &&
            option_parse(decision->value).verb == OPTION_NONE &&
            option_parse(edit->fault).verb != OPTION_BARE) {
            add_means(intervention, point, tick->actor.occurrence, edit->fault, edit->tick);
        }
    }
    add_means(intervention, point, tick->actor.occurrence, as_injection(edit->fault, "", pool),
              edit->tick);
    return true;
}

bool intervention_plan(struct intervention *intervention, struct trace *trace,
                       const struct edit *edit, struct pool *pool, struct error *error)
{
    *intervention = (struct intervention){0};
    return edit->message != NULL ? plan_for_message(intervention, trace, edit, pool, error)
                                 : plan_after_tick(intervention, trace, edit, pool, error);
}

/* What a pin settles about a message. */
enum aspect {
    ASPECT_NONE,
    ASPECT_FATE,
    ASPECT_TIME
};

static enum aspect aspect_of(const struct pin *pin)
{
    enum option_verb verb = pin_verb(pin);
    verb = verb == OPTION_INJECT ? option_parse(option_parse(pin->value).operand).verb : verb;
    if (verb == OPTION_DELAY || pin_is_of_overtaking(pin)) {
        return ASPECT_TIME;
    }
    return verb == OPTION_DROP || verb == OPTION_DUPLICATE ? ASPECT_FATE : ASPECT_NONE;
}

static size_t route_size(const struct pin *pin)
{
    return left_of(strlen(pin->name), pin_verb(pin) == OPTION_DELAY ? strlen(DELAY_SUFFIX) : 0);
}

bool intervention_replaces(const struct means *means, const struct pin *pin)
{
    const struct pin *own = &means->pin;
    /* Overtaking needs the delay that the message has. */
    if (pin_is_of_overtaking(own) && !pin_is_of_overtaking(pin)) {
        return false;
    }
    return aspect_of(own) != ASPECT_NONE && own->occurrence == pin->occurrence &&
           aspect_of(own) == aspect_of(pin) && route_size(own) == route_size(pin) &&
           strncmp(own->name, pin->name, route_size(own)) == 0;
}

bool intervention_check(const struct intervention *intervention, struct trace *edited,
                        struct pool *pool, struct error *error)
{
    struct recorded_message first;
    struct recorded_message second;
    return intervention->first == NULL ||
           (message_find(edited, intervention->first, NULL, &first, pool, error) &&
            message_find(edited, intervention->second, NULL, &second, pool, error) &&
            first.landed_tick < second.landed_tick) ||
           error_set(error, "%s cannot land before %s, on which it depends", intervention->first,
                     intervention->second);
}

bool intervention_frees_overtaking(struct trace *trace, uint64_t first, bool delays,
                                   pin_array *follows, struct pool *pool)
{
    uint64_t overtakings = 0;
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count; number++) {
        /* The pass that exports the departures has found any damage. */
        const struct trace_tick *tick = replay_read_tick(trace, number, &error_ignored);
        for (size_t at = 0; tick != NULL && at < tick->decisions.count; at++) {
            const struct trace_decision *decision = &tick->decisions.items[at];
            if ((decision->flags & DECISION_OF_OVERTAKING) == 0 || decision->index < first) {
                continue;
            }
            overtakings += decision->is_departure;
            if (!decision->is_departure) {
                array_push(follows, export_pin(decision, pool));
            }
        }
    }
    const bool frees = delays || overtakings > follows->count;
    follows->count = frees ? follows->count : 0;
    return frees;
}
