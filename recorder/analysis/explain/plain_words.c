#include "recorder/analysis/explain/plain_words.h"

#include "engine/protocol/act.h"
#include "engine/protocol/option.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/deeds.h"
#include "recorder/analysis/explain/noted_access.h"
#include "recorder/analysis/explain/route.h"
#include "recorder/analysis/explain/thread_words.h"

#include <inttypes.h>

/* What the message holds, unless the tick sent several that it could be. */
static void append_payload(const struct trace_tick *tick, struct route route, struct text *out)
{
    SCOPED(text_free) struct text start = {0};
    text_format(&start, "send %s", route.label);
    const size_t end_size = strlen(" to ") + (size_t)route.to.size;
    const struct trace_event *found = NULL;
    size_t count = 0;
    ARRAY_EACH (event, &tick->events) {
        if (event->kind == EVENT_SEND && event->peer != NULL &&
            noted_parts_are_equal(route.to, noted_part_of(event->peer)) &&
            event->text_size >= start.size + end_size &&
            memcmp(event->text, start.bytes, start.size) == 0 && event->text[start.size] == ' ') {
            found = event;
            count++;
        }
    }
    if (count == 1 && found->text_size > start.size + end_size) {
        text_append(out, ", holding");
        text_append_bytes(out, found->text + start.size, found->text_size - start.size - end_size);
        text_append(out, ",");
    }
}

/* `tick` is that of its sending, or NULL. */
static void append_message(struct route route, uint64_t number, const struct trace_tick *tick,
                           struct text *out)
{
    text_format(out, "%s#%" PRIu64 " from %.*s to %.*s", route.label, number, route.from.size,
                route.from.text, route.to.size, route.to.text);
    if (tick != NULL) {
        append_payload(tick, route, out);
    }
}

/* The actor's next step from tick `first` on. Its strings must outlast the current tick. */
static void append_step(struct trace *trace, const struct trace_actor *actor, uint64_t first,
                        struct text *out)
{
    struct route route;
    if (actor->act.name != NULL) {
        thread_words_tell_act(trace, actor, first, out);
    } else if (route_parse(actor->name, &route)) {
        append_message(route, actor->occurrence, NULL, out);
        text_append(out, " arrives");
    } else {
        text_format(out, "%s runs", actor->name);
        deeds_append_site(describe_locate_actor(trace, actor->name, first), out);
    }
}

static struct trace_actor keep_actor(const struct trace_actor *actor, struct pool *pool)
{
    return (struct trace_actor){pool_string(pool, actor->name), pool_string(pool, actor->node),
                                actor->occurrence,
                                .act = {.name = pool_string_or_null(pool, actor->act.name)}};
}

void plain_words_tell_tick(struct trace *trace, uint64_t number, size_t most, struct text *out)
{
    const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
    if (tick != NULL && !deeds_tell(tick, &(struct deeds_focus){.most = most}, out)) {
        SCOPED(pool_free) struct pool pool = {0};
        const struct trace_actor actor = keep_actor(&tick->actor, &pool);
        append_step(trace, &actor, number, out);
    }
}

static void tell_schedule(struct trace *trace, const struct trace_tick *tick,
                          const struct trace_decision *decision, bool in_full, struct text *out)
{
    struct route route;
    const char *overtaken = describe_overtaken(decision);
    if (overtaken != NULL && route_parse(decision->point, &route)) {
        append_message(route, decision->occurrence, NULL, out);
        text_format(out, " overtakes %s#%" PRIu64, overtaken, decision->rival.occurrence);
        return;
    }
    SCOPED(pool_free) struct pool pool = {0};
    const uint64_t number = tick->number;
    const struct trace_actor first = keep_actor(&tick->actor, &pool);
    const struct trace_actor rival = keep_actor(&decision->rival, &pool);
    if (in_full && rival.act.name != NULL) {
        if (!thread_words_tell_hold_up(trace, &rival, number, out)) {
            append_step(trace, &first, number, out);
        }
        return;
    }
    append_step(trace, &first, number, out);
    text_append(out, " before ");
    append_step(trace, &rival, number, out);
}

static bool tell_fate_of_message(const struct trace_tick *tick,
                                 const struct trace_decision *decision,
                                 struct decision_option option, struct text *out)
{
    static const char *const fates[OPTION_VERB_COUNT + 1] = {
        [OPTION_DELIVER] = "arrives",         [OPTION_DROP] = "is lost",
        [OPTION_DUPLICATE] = "arrives twice", [OPTION_OVERTAKES] = "overtakes ",
        [OPTION_FOLLOWS] = "stays behind ",   [OPTION_DELAY] = "takes "};
    struct route route;
    if (fates[option.verb] == NULL || !route_parse(decision->point, &route)) {
        return false;
    }
    SCOPED(text_free) struct text label = {0};
    const bool is_draw = (decision->flags & DECISION_OF_DELAY) != 0;
    const char *suffix = is_draw ? strrchr(route.label, ' ') : NULL;
    text_append_bytes(&label, route.label,
                      suffix == NULL ? strlen(route.label) : (size_t)(suffix - route.label));
    route.label = text_string(&label);
    append_message(route, decision->occurrence, tick, out);
    text_format(out, " %s%s", fates[option.verb], option.operand);
    return true;
}

/* A partition is a decision for each node, and means little until it is seen whole. */
static void tell_partition(const struct trace_tick *tick, struct text *out)
{
    const char *end = NULL;
    ARRAY_EACH (decision, &tick->decisions) {
        struct decision_option option =
            option_parse(decision->value == NULL ? "" : decision->value);
        option = option.verb == OPTION_INJECT ? option_parse(option.operand) : option;
        if (decision->kind != DECISION_FAULT ||
            (!option_partitions(option) && option.verb != OPTION_TAKE)) {
            continue;
        }
        const char *joint = " and ";
        if (end == NULL) {
            joint = option.verb == OPTION_MUTE     ? "the network loses all that goes from "
                    : option.verb == OPTION_DEAFEN ? "the network loses all that comes to "
                                                   : "the network cuts ";
            end = option.verb == OPTION_MUTE     ? " to the rest"
                  : option.verb == OPTION_DEAFEN ? " from the rest"
                                                 : " off from the rest";
        }
        text_format(out, "%s%s", joint, option.operand);
    }
    text_append(out, end == NULL ? "" : end);
}

/* A pause, a skew or a slowness. An injection gives its size after the node's name, and otherwise
 * that is the next decision. */
static void tell_sized_fault(const struct trace_tick *tick, const struct trace_decision *decision,
                             struct decision_option option, struct text *out)
{
    const char *node = option_node(option);
    const char *joint = option.verb == OPTION_PAUSE ? " for " : " by ";
    const bool is_injected = option_parse(decision->value).verb == OPTION_INJECT;
    const char *given = is_injected ? strstr(node, joint) : NULL;
    const int size = (int)(given == NULL ? strlen(node) : (size_t)(given - node));
    if (option.verb == OPTION_PAUSE) {
        text_format(out, "%.*s pauses", size, node);
    } else if (option.verb == OPTION_SLOW) {
        text_format(out, "the links of %.*s slow down", size, node);
    } else {
        text_format(out, "the clock of %.*s jumps %s", size, node,
                    option_after(option, OPTION_BACK_PREFIX) != NULL ? "back" : "forward");
    }
    if (given != NULL) {
        text_append(out, given);
    } else if (decision != &array_last(&tick->decisions) && decision[1].value != NULL &&
               (decision[1].flags & DECISION_OF_DELAY) != 0) {
        text_format(out, "%s%s", joint, option_parse(decision[1].value).operand);
    }
}

static bool tell_fault(const struct trace_tick *tick, const struct trace_decision *decision,
                       struct decision_option option, struct text *out)
{
    static const char *const fates[OPTION_VERB_COUNT + 1] = {[OPTION_CRASH] = "crashes",
                                                             [OPTION_KILL] = "is killed",
                                                             [OPTION_RESTART] = "restarts",
                                                             [OPTION_STALL] = "stands still"};
    if (option_partitions(option) || option.verb == OPTION_TAKE || option.verb == OPTION_LEAVE) {
        tell_partition(tick, out);
    } else if ((option.verb == OPTION_PAUSE || option.verb == OPTION_SLOW ||
                option.verb == OPTION_SKEW) &&
               option_node(option) != NULL) {
        tell_sized_fault(tick, decision, option, out);
    } else if (option.verb == OPTION_HEAL) {
        text_append(out, "the network heals");
    } else if (option.verb == OPTION_NONE || option.verb == OPTION_SKIP) {
        text_append(out, "no fault strikes there");
    } else if (option.verb == OPTION_STALL && option_node(option) == NULL) {
        text_format(out, "time passes with %s held up", option.operand);
    } else if (fates[option.verb] != NULL && option_node(option) != NULL) {
        text_format(out, "%s %s", option_node(option), fates[option.verb]);
    } else {
        return false;
    }
    return true;
}

/* "the 2nd 'write'" */
static void append_point(const struct trace_decision *decision, struct text *out)
{
    text_format(out, "the %" PRIu64 "%s '%s'", decision->occurrence,
                ordinal_suffix(decision->occurrence), decision->point);
}

static bool is_load(const char *act)
{
    struct act_parts parts;
    return act_parse(act, &parts) && (parts.verb == ACT_LOADS || parts.verb == ACT_UPDATES);
}

static void tell_value(const struct trace_tick *tick, const struct trace_decision *decision,
                       struct decision_option option, struct text *out)
{
    static const char *const losses[OPTION_VERB_COUNT + 1] = {[OPTION_KEEP] = "spares",
                                                              [OPTION_LOSE] = "wipes out",
                                                              [OPTION_TEAR] = "tears",
                                                              [OPTION_UNDO] = "undoes"};
    const char *actor = tick->actor.name;
    SCOPED(text_free) struct text words = {0};
    if (decision->act.name != NULL) {
        thread_words_name_act(decision->act.name, tick, &words);
    }
    const char *act = text_string(&words);
    if (decision->act.name != NULL && option.verb == OPTION_WAKE &&
        decision->kind == DECISION_FAULT) {
        text_format(out, "%s, and wakes with no signal", act);
    } else if (decision->act.name != NULL && option.verb == OPTION_WAKE) {
        text_format(out, "%s, which wakes %s", act, option.operand);
    } else if (decision->act.name != NULL && option.verb == OPTION_FAIL) {
        text_format(out, "%s, which fails%s%s", act, option_has_operand(option) ? " with " : "",
                    option.operand);
    } else if (decision->act.name != NULL && option.verb == OPTION_READ &&
               is_load(decision->act.name)) {
        /* "stale 0", or "newest" */
        const int size = (int)strcspn(option.operand, " ");
        text_format(out, "%s, and sees the %.*s value%s", act, size, option.operand,
                    option.operand + size);
    } else if (decision->kind == DECISION_FAULT && option.verb == OPTION_READ) {
        text_format(out, "%s reads %s of the bytes that are there", actor, option.operand);
    } else if (decision->kind == DECISION_FAULT && option.verb == OPTION_WRITE) {
        text_format(out, "%s gets %s of its bytes written", actor, option.operand);
    } else if (decision->act.name != NULL && option.verb != OPTION_DRAW &&
               option.verb != OPTION_CHOOSE) {
        text_format(out, "%s, with the outcome '%s'", act, decision->value);
    } else if (option.verb == OPTION_DELAY) {
        append_point(decision, out);
        text_format(out, " is one of %s", option.operand);
    } else if (option.verb == OPTION_DRAW || option.verb == OPTION_CHOOSE) {
        text_format(out, "%s gets %s for ", actor, option.operand);
        append_point(decision, out);
    } else if (decision->kind == DECISION_SNAPSHOT) {
        text_format(out, "%s %s '%s' as %s", actor,
                    option.verb == OPTION_KEEP ? "still sees" : "sees", decision->point,
                    option.operand);
    } else if (decision->kind == DECISION_BATCH) {
        text_format(out, "'%s' %s %s", decision->point,
                    option.verb == OPTION_HOLD ? "holds back" : "hands over", option.operand);
    } else if (losses[option.verb] != NULL && strstr(decision->point, "unsynced ") != NULL) {
        text_format(out, "a power loss %s the unsynced '%s'", losses[option.verb], option.operand);
    } else if (option.verb == OPTION_FAIL && !option_has_operand(option)) {
        text_format(out, "the fault '%s' strikes at its %" PRIu64 "%s chance", decision->point,
                    decision->occurrence, ordinal_suffix(decision->occurrence));
    } else if (option.verb == OPTION_FAIL || option.verb == OPTION_SUCCEED) {
        append_point(decision, out);
        text_format(out, " %ss%s%s", option_words[option.verb],
                    option_has_operand(option) ? " with " : "", option.operand);
    } else {
        append_point(decision, out);
        text_format(out, " has the outcome '%s'", decision->value);
    }
}

static void tell(struct trace *trace, uint64_t index, bool in_full, struct text *out)
{
    const struct trace_decision *decision = trace_read_decision(trace, index, &error_ignored);
    const struct trace_tick *tick =
        decision == NULL ? NULL : trace_read_tick(trace, decision->tick, &error_ignored);
    if (tick == NULL) {
        return;
    }
    decision = &tick->decisions.items[index - tick->decisions.items[0].index];
    if (decision->kind == DECISION_SCHEDULE) {
        tell_schedule(trace, tick, decision, in_full, out);
        return;
    }
    struct decision_option option = option_parse(decision->value);
    const bool is_injected = option.verb == OPTION_INJECT;
    option = is_injected ? option_parse(option.operand) : option;
    if (tell_fate_of_message(tick, decision, option, out)) {
        deeds_append_site(decision->site, out);
    } else if (decision->kind != DECISION_FAULT || !tell_fault(tick, decision, option, out)) {
        tell_value(tick, decision, option, out);
        deeds_append_site(decision->site, out);
    } else if (in_full && option.verb != OPTION_RESTART) {
        /* The decision's own line only says where faults were offered. */
        text_append(out, ", just after ");
        plain_words_tell_tick(trace, tick->number, 1, out);
    }
    text_append(out, is_injected ? " (injected)" : "");
}

void plain_words_tell(struct trace *trace, uint64_t decision, struct text *out)
{
    tell(trace, decision, false, out);
}

void plain_words_tell_in_full(struct trace *trace, uint64_t decision, struct text *out)
{
    tell(trace, decision, true, out);
}
