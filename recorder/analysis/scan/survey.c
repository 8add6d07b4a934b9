#include "recorder/analysis/scan/survey.h"

static bool fails_within(const struct trace *trace, uint64_t begin, uint64_t end)
{
    const struct trace_summary *summary = trace_summary(trace);
    return begin <= summary->verdict_tick && summary->verdict_tick < end &&
           (summary->verdict == VERDICT_FAIL || summary->verdict == VERDICT_ERROR);
}

enum landmark survey_landmark(const struct trace *trace, const struct trace_tick *tick)
{
    if (fails_within(trace, tick->number, tick->number + 1)) {
        return LANDMARK_FAILURE;
    }
    ARRAY_EACH (event, &tick->events) {
        if (event->kind == EVENT_CRASH) {
            return LANDMARK_CRASH;
        }
    }
    ARRAY_EACH (decision, &tick->decisions) {
        if (decision->is_departure) {
            return LANDMARK_DEPARTURE;
        }
    }
    return LANDMARK_NONE;
}

static int compare_names(const char *left, const char *right)
{
    const int rank = (strcmp(right, "test") == 0) - (strcmp(left, "test") == 0);
    return rank != 0 ? rank : strverscmp(left, right);
}

static void note_name(struct survey *survey, name_array *names, const char *name)
{
    if (names->count == SURVEY_NAMES_MAX) {
        return;
    }
    ARRAY_EACH (known, names) {
        if (strcmp(*known, name) == 0) {
            return;
        }
    }
    array_push(names, NULL);
    size_t at = names->count - 1;
    for (; at > 0 && compare_names(name, names->items[at - 1]) < 0; at--) {
        names->items[at] = names->items[at - 1];
    }
    names->items[at] = pool_string(&survey->pool, name);
}

void survey_note_names(struct survey *survey, const struct trace_tick *tick)
{
    note_name(survey, &survey->nodes, tick->actor.node);
    ARRAY_EACH (event, &tick->events) {
        if (event->peer != NULL) {
            note_name(survey, &survey->nodes, event->peer);
        }
    }
    if (survey->nodes.count == 1) {
        note_name(survey, &survey->tasks, tick->actor.name);
    }
}

static uint64_t ticks_per_bucket(const struct trace *trace)
{
    return trace_summary(trace)->tick_count / SURVEY_BUCKETS + 1;
}

bool survey_advance(struct survey *survey, struct trace *trace, uint64_t count, struct error *error)
{
    const uint64_t total = trace_summary(trace)->tick_count;
    const uint64_t share = ticks_per_bucket(trace);
    for (; count > 0 && survey->ticks_seen < total; count--, survey->ticks_seen++) {
        const struct trace_tick *tick = trace_read_tick(trace, survey->ticks_seen, error);
        if (tick == NULL) {
            survey->ticks_seen = total;
            return false;
        }
        survey_note_names(survey, tick);
        /* The failure would hide what else is in its bucket, and survey_range knows its place. */
        const enum landmark landmark = survey_landmark(trace, tick);
        uint8_t *bucket = &survey->buckets[tick->number / share];
        if (landmark > *bucket && landmark != LANDMARK_FAILURE) {
            *bucket = (uint8_t)landmark;
        }
    }
    return true;
}

enum landmark survey_range(const struct survey *survey, const struct trace *trace, uint64_t begin,
                           uint64_t end)
{
    if (fails_within(trace, begin, end)) {
        return LANDMARK_FAILURE;
    }
    const uint64_t share = ticks_per_bucket(trace);
    enum landmark greatest = LANDMARK_UNKNOWN;
    for (uint64_t at = begin / share; at <= (end - 1) / share; at++) {
        greatest = survey->buckets[at] > greatest ? survey->buckets[at] : greatest;
    }
    return greatest;
}

uint64_t survey_clear_until(const struct survey *survey, const struct trace *trace, uint64_t tick)
{
    const uint64_t share = ticks_per_bucket(trace);
    const uint64_t end = (tick / share + 1) * share;
    /* A failure hides its tick's other landmarks, so its bucket is never clear. */
    return end < survey->ticks_seen && !fails_within(trace, end - share, end) &&
                   survey->buckets[tick / share] == LANDMARK_NONE
               ? end
               : tick;
}

void survey_free(struct survey *survey)
{
    array_free(&survey->nodes);
    array_free(&survey->tasks);
    pool_free(&survey->pool);
}
