/* A message's journey: its fate and delay are decided when it is sent, and it lands in a tick of
 * its own. A cut stops it if it is there at either moment. */
#include "engine/base/map.h"
#include "engine/core/decide.h"
#include "engine/core/trace_emit.h"
#include "engine/core/value.h"
#include "engine/models/network/inbox.h"
#include "engine/models/network/link.h"
#include "engine/platform/arena.h"

enum fate {
    FATE_DELIVER,
    FATE_DROP,
    FATE_DUPLICATE
};

static struct map routes;

static struct route *route_to(bt_node *to, const char *label)
{
    const uint64_t key = hash_string(label, run.node->key + 3 * to->key);
    struct route *route = map_get(&routes, key).pointer;
    if (route == NULL) {
        struct link *link = link_between(run.node, to);
        route = ARENA_NEW(struct route);
        *route = (struct route){.link = link,
                                .from = link->from,
                                .to = link->to,
                                .mailbox = inbox_mailbox(link->to, label),
                                .name = name_claim(name_join(key, link->name->text, " ", label))};
        map_put(&routes, key, MAP_POINTER(route));
    }
    return route;
}

static enum fate fate_at(const struct link_settings *settings, uint64_t option)
{
    return option == 1 && settings->drop_rate == 0 ? FATE_DUPLICATE : (enum fate)option;
}

static enum option_verb describe_fate(const struct point *point, uint64_t option,
                                      struct text *operand)
{
    static const enum option_verb verbs[] = {OPTION_DELIVER, OPTION_DROP, OPTION_DUPLICATE};
    (void)operand;
    return verbs[fate_at(point->context, option)];
}

static uint64_t sample_fate(const struct point *point, uint64_t bits)
{
    const struct link_settings *settings = point->context;
    if (bits < settings->drop_rate) {
        return FATE_DROP;
    }
    return hash_mix(bits) < settings->duplicate_rate ? point->option_count - 1 : 0;
}

static enum fate decide_fate(const struct route *route, const struct link_settings *settings)
{
    /* A certainty leaves nothing to decide. */
    if (settings->drop_rate == UINT64_MAX) {
        return FATE_DROP;
    }
    if (settings->duplicate_rate == UINT64_MAX && settings->drop_rate == 0) {
        return FATE_DUPLICATE;
    }
    const uint64_t count = 1U + (settings->drop_rate > 0) + (settings->duplicate_rate > 0);
    return count == 1 ? FATE_DELIVER
                      : fate_at(settings, decide(&(struct point){.kind = DECISION_FAULT,
                                                                 .option_count = count,
                                                                 .name = route->name,
                                                                 .site = run.site,
                                                                 .occurrence = route->sent,
                                                                 .describe = describe_fate,
                                                                 .sample = sample_fate,
                                                                 .context = settings}));
}

static struct message *first_in_order(const struct link *link)
{
    return link->in_order.first == NULL ? NULL
                                        : CONTAINER_OF(link->in_order.first, struct message, link);
}

static const char *drop_reason(const struct message *message)
{
    const struct host *to = message->route->to;
    if (link_is_cut(message->route->link)) {
        return "the link is cut";
    }
    if (to->node->is_down) {
        return "the node is down";
    }
    const bool was_due_before =
        message->receiver_changes != to->changes && message->due <= to->changed_at;
    return was_due_before ? "the node was down" : NULL;
}

static void land(struct actor *actor)
{
    struct message *message = CONTAINER_OF(actor, struct message, actor);
    struct link *link = message->route->link;
    bt_node *sender = link->from->node;
    message->route->to->in_flight--;
    actor->state = ACTOR_IDLE;
    run.site = actor->site;
    EMIT_UNSET(SECTION_MESSAGE, emit_name(actor->name), run.occurrence);
    if (message->is_in_order) {
        list_remove(&link->in_order, &message->link);
    }
    const char *reason = drop_reason(message);
    if (reason != NULL) {
        EMIT_EVENT(EVENT_DROP, sender, message->sent_tick, "drop %s from %s (%s)",
                   message_text(message), sender->name, reason);
        message_free(message);
    } else {
        EMIT_EVENT(EVENT_DELIVER, sender, message->sent_tick, "deliver %s from %s",
                   message_text(message), sender->name);
        message->landed_tick = run_tick();
        inbox_deliver(message);
    }
    struct message *next = first_in_order(link);
    if (next != NULL && next->is_due && next->actor.state == ACTOR_IDLE) {
        scheduler_ready(&next->actor, next->sent_tick);
    }
}

static void fall_due(struct alarm *alarm)
{
    struct message *message = CONTAINER_OF(alarm, struct message, alarm);
    message->is_due = true;
    if (!message->is_in_order || first_in_order(message->route->link) == message) {
        scheduler_ready(&message->actor, message->sent_tick);
    }
}

/* The draw goes by the message's number, so that a drop moves no later message's delay. */
static bt_time decide_delay(struct name *name, uint64_t number,
                            const struct link_settings *settings)
{
    const uint64_t spread = (uint64_t)(settings->latency_max - settings->latency_min);
    name->draws = number - 1;
    return settings->latency_min + (bt_time)decide_draw(name, run.site, spread + 1);
}

static void launch(struct message *message, struct name *name, struct name **delay_name)
{
    struct route *route = message->route;
    struct link *link = route->link;
    const struct link_settings *settings = link_settings(link);
    if (route->to->in_flight++ + route->to->inbox.count >= limits.of[LIMIT_BUFFERED_ITEMS]) {
        run_exceed(LIMIT_BUFFERED_ITEMS);
    }
    bt_time delay = settings->latency_min;
    if (settings->latency_max > delay) {
        *delay_name = *delay_name != NULL ? *delay_name : name_around("", name, " delay");
        delay = decide_delay(*delay_name, route->sent, settings);
    }
    message->actor = actor_new(name, route->to->node, land);
    message->actor.occurrence = route->sent;
    message->actor.is_light = true;
    message->actor.site = run.site;
    message->due = clock_after(delay);
    message->is_in_order = !settings->reorders;
    if (message->is_in_order) {
        const struct list_link *last = link->in_order.last;
        const bt_time ahead = last == NULL ? 0 : CONTAINER_OF(last, struct message, link)->due;
        message->due = message->due > ahead ? message->due : ahead;
        list_append(&link->in_order, &message->link);
    }
    EMIT_SET(SECTION_MESSAGE, emit_name(name), route->sent, "%s%sdue at %s",
             message->type == NULL ? "" : value_text(message->type, message->data),
             message->type == NULL ? "" : ", ", scratch_time(message->due));
    clock_set(&message->alarm, message->due, fall_due);
}

static struct message *message_new(struct route *route, const bt_type *type, const void *data,
                                   size_t size)
{
    if (size > limits.of[LIMIT_MESSAGE_BYTES]) {
        run_exceed(LIMIT_MESSAGE_BYTES);
    }
    struct message *message = arena_allocate_raw(sizeof *message + size);
    message->alarm.link.place = 0;
    message->route = route;
    message->type = type;
    message->sent_tick = run_tick();
    message->receiver_changes = route->to->changes;
    message->is_due = false;
    message->size = size;
    if (size > 0) {
        memcpy(message->data, data, size);
    }
    if (type != NULL) {
        value_copy_strings(type, message->data);
    }
    return message;
}

static void send(bt_node *to, const char *label, const bt_type *type, const void *data, size_t size)
{
    struct route *route = route_to(to, label);
    struct message *message = message_new(route, type, data, size);
    route->sent++;
    run_note(route->name->key + size);
    EMIT_EVENT(EVENT_SEND, to, run_tick(), "send %s to %s", message_text(message), to->name);
    const bool is_cut = link_is_cut(route->link);
    const enum fate fate = is_cut ? FATE_DROP : decide_fate(route, link_settings(route->link));
    if (fate == FATE_DROP) {
        EMIT_EVENT(EVENT_DROP, to, run_tick(), "drop %s to %s (%s)", label, to->name,
                   is_cut ? "the link is cut" : "lost");
        message_free(message);
        return;
    }
    launch(message, route->name, &route->delay_name);
    if (fate == FATE_DUPLICATE) {
        struct name *delay_name = NULL;
        launch(message_new(route, type, data, size), name_around("", route->name, " copy"),
               &delay_name);
    }
}

void bt_send_at(bt_site site, bt_node *to, const char *label, const void *data, size_t size)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(to);
    RUN_NEED_NAME(label);
    if (size > 0) {
        RUN_NEED(data);
    }
    send(to, label, NULL, data, size);
}

void bt_send_value_at(bt_site site, bt_node *to, const char *label, const bt_type *type,
                      const void *value)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(to);
    RUN_NEED_NAME(label);
    RUN_NEED(value);
    value_check_type(type);
    send(to, label, type, value, type->size);
}
