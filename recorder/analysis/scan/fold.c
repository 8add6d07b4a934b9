#include "recorder/analysis/scan/fold.h"

#include "engine/base/hash.h"
#include "formats/trace/routine.h"

#include <string.h>

/* What is remembered of the tick before. */
struct outline {
    uint64_t thread; /* the hash of its name, or 0 if the actor is no thread */
    bool is_landmark, is_mute, delivers, has_fault;
};

static bool is_mute_event(const struct trace_event *event)
{
    return event->kind == EVENT_DELIVER ||
           (event->kind == EVENT_NOTE &&
            (strcmp(event->text, "timer fires") == 0 ||
             strncmp(event->text, "no message came", strlen("no message came")) == 0));
}

bool fold_is_mute(const struct trace_tick *tick)
{
    bool is_mute = true;
    ARRAY_EACH (event, &tick->events) {
        is_mute =
            is_mute && (tick->is_of_cluster ? event_is_routine(tick, event) : is_mute_event(event));
    }
    ARRAY_EACH (change, &tick->changes) {
        is_mute = is_mute && change->section != SECTION_WATCH;
    }
    ARRAY_EACH (decision, &tick->decisions) {
        is_mute =
            is_mute && (decision->kind == DECISION_SCHEDULE || decision->kind == DECISION_RANDOM ||
                        decision->kind == DECISION_FAULT);
    }
    return is_mute;
}

static struct outline outline_of(const struct trace *trace, const struct trace_tick *tick)
{
    struct outline outline = {
        tick->actor.act.name == NULL ? 0 : hash_string(tick->actor.name, 0) | 1,
        survey_landmark(trace, tick) != LANDMARK_NONE, fold_is_mute(tick), false, false};
    ARRAY_EACH (event, &tick->events) {
        outline.delivers |= event->kind == EVENT_DELIVER;
    }
    ARRAY_EACH (decision, &tick->decisions) {
        outline.has_fault |= decision->kind == DECISION_FAULT && decision->is_departure;
    }
    return outline;
}

static bool joins(struct outline before, struct outline next, const struct trace_tick *tick)
{
    /* Most of a server's ticks are its threads' small talk, in any order. */
    if (tick->is_of_cluster) {
        return before.is_mute && !before.has_fault;
    }
    if (before.is_landmark || next.is_landmark) {
        return false;
    }
    if (before.thread != 0 || (next.thread != 0 && !before.delivers)) {
        return before.thread == next.thread;
    }
    return before.is_mute && (tick->cause + 1 == tick->number ||
                              (next.is_mute && !before.delivers && !next.delivers));
}

bool fold_find_ends(struct scan *scan, struct tick_set *ends)
{
    const uint64_t count = trace_summary(scan->trace)->tick_count;
    tick_set_start(ends, count);
    struct outline before = {0};
    for (uint64_t number = 0; number < count; number++) {
        const struct trace_tick *tick = scan_read_tick(scan, number);
        if (tick == NULL) {
            return false;
        }
        const struct outline next = outline_of(scan->trace, tick);
        tick_set_put(ends, number, true);
        if (number > 0 && joins(before, next, tick)) {
            tick_set_put(ends, number - 1, false);
        }
        before = next;
    }
    return true;
}
