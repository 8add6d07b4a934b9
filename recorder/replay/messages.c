#include "recorder/replay/messages.h"

#include "engine/base/text.h"
#include "formats/script/occurrence.h"
#include "formats/support/error.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "formats/trace/trace.h"
#include "recorder/replay/replay.h"

#include <inttypes.h>
#include <string.h>

size_t message_link_size(const char *route)
{
    const char *arrow = strstr(route, "->");
    const char *space = arrow == NULL ? NULL : strchr(arrow, ' ');
    return space == NULL ? 0 : (size_t)(space + 1 - route);
}

/* How well a route fits the name that was asked for. */
enum fit {
    FIT_NONE,
    FIT_LABEL,
    FIT_LINK
};

static enum fit fit_of(const char *route, const char *wanted, const struct recorded_message *near)
{
    const size_t link_size = message_link_size(route);
    if (strcmp(route + link_size, wanted) != 0) {
        return strcmp(route, wanted) == 0 ? FIT_LINK : FIT_NONE;
    }
    return near != NULL && strncmp(route, near->route, link_size) == 0 ? FIT_LINK : FIT_LABEL;
}

bool message_find(struct trace *trace, const char *name, const struct recorded_message *near,
                  struct recorded_message *message, struct pool *pool, struct error *error)
{
    char *wanted = pool_string(pool, name);
    uint64_t number = 0;
    bool is_act = false;
    if (!occurrence_cut(wanted, &is_act, &number, NULL, &error_ignored) || is_act) {
        return error_set(error, "'%.200s' is no message; name one as in 'a->b ping#2'", name);
    }
    enum fit best = FIT_NONE;
    const char *rival = NULL;
    for (uint64_t at = 0; at < trace_summary(trace)->tick_count; at++) {
        const struct trace_tick *tick = replay_read_tick(trace, at, error);
        if (tick == NULL) {
            return false;
        }
        ARRAY_EACH (change, &tick->changes) {
            const enum fit fit = change->section == SECTION_MESSAGE && change->number == number
                                     ? fit_of(change->name, wanted, near)
                                     : FIT_NONE;
            if (fit > best) {
                best = fit;
                rival = NULL;
                *message = (struct recorded_message){pool_string(pool, change->name), number, at,
                                                     MESSAGE_IN_FLIGHT, .sent_ns = tick->time_ns};
            } else if (fit == best && fit != FIT_NONE &&
                       strcmp(change->name, message->route) != 0) {
                rival = pool_string(pool, change->name);
            } else if (fit == best && fit != FIT_NONE && change->value == NULL) {
                message->landed_tick = at;
                message->landed_ns = tick->time_ns;
            }
        }
    }
    if (rival != NULL) {
        return error_set(error, "'%.200s' could be '%.200s#%" PRIu64 "' or '%.200s#%" PRIu64 "'",
                         name, message->route, number, rival, number);
    }
    return best != FIT_NONE || error_set(error, "no message '%.200s' is ever in flight", name);
}

static bool is_launch(const struct trace_entry *change)
{
    return change->section == SECTION_MESSAGE && change->was == NULL;
}

static void add_name(const struct trace_entry *change, word_array *names, struct pool *pool)
{
    struct text name = {0};
    describe_entry_name(change, &name);
    array_push(names, pool_take(pool, &name));
}

/* A receipt tells only its sender, its label and the tick of its sending. */
struct receipt {
    uint64_t sent_tick;
    const char *link, *text;
};

static bool add_received(struct trace *trace, struct receipt receipt, word_array *names,
                         struct pool *pool, struct error *error)
{
    const struct trace_tick *tick = trace_read_tick(trace, receipt.sent_tick, error);
    const char *space = strchr(receipt.text, ' ');
    const size_t link_size = strlen(receipt.link);
    for (size_t at = 0; tick != NULL && space != NULL && at < tick->changes.count; at++) {
        const struct trace_entry *change = &tick->changes.items[at];
        if (is_launch(change) && strncmp(change->name, receipt.link, link_size) == 0) {
            const char *label = change->name + link_size;
            if (strncmp(space + 1, label, strlen(label)) == 0 && space[1 + strlen(label)] == ' ') {
                add_name(change, names, pool);
            }
        }
    }
    return tick != NULL;
}

bool messages_of_tick(struct trace *trace, uint64_t number, word_array *names, struct pool *pool,
                      struct error *error)
{
    const struct trace_tick *tick = trace_read_tick(trace, number, error);
    if (tick == NULL) {
        return false;
    }
    SCOPED(array_release) ARRAY(struct receipt) receipts = {0};
    SCOPED(array_release) word_array sent = {0};
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == SECTION_MESSAGE && (change->value == NULL || is_launch(change))) {
            add_name(change, change->value == NULL ? names : &sent, pool);
        }
    }
    ARRAY_EACH (event, &tick->events) {
        if (event->kind == EVENT_RECEIVE && event->peer != NULL) {
            const struct receipt receipt = {
                event->cause, pool_format(pool, "%s->%s ", event->peer, tick->actor.node),
                pool_string(pool, event->text)};
            array_push(&receipts, receipt);
        }
    }
    ARRAY_EACH (receipt, &receipts) {
        if (!add_received(trace, *receipt, names, pool, error)) {
            return false;
        }
    }
    array_append(names, &sent);
    return true;
}
