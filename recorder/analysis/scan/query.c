#include "recorder/analysis/scan/query.h"

#include "formats/support/parse.h"
#include "formats/trace/describe.h"

#include <ctype.h>

static const char *const field_words[QUERY_FIELD_COUNT] = {"node", "task", "kind", "watch",
                                                           "cause"};

/* The kinds of decision come first. */
enum {
    KIND_FIRST_EVENT = DECISION_KIND_COUNT,
    KIND_DEPARTURE = KIND_FIRST_EVENT + EVENT_KIND_COUNT,
    KIND_DECISION, /* of any kind */
    KIND_COUNT
};

static bool parse_kind(const char *word, uint64_t *kind, struct error *error)
{
    const char *words[KIND_COUNT] = {[KIND_DEPARTURE] = "departure", [KIND_DECISION] = "decision"};
    memcpy((void *)words, (const void *)decision_kind_words, sizeof decision_kind_words);
    memcpy((void *)(words + KIND_FIRST_EVENT), (const void *)event_kind_words,
           sizeof event_kind_words);
    size_t index = 0;
    const bool known = parse_word(word, "kind", words, KIND_COUNT, &index, error);
    *kind = index;
    return known;
}

static bool add_value(struct query *query, const char *value, struct error *error)
{
    struct query_term *term = &array_last(&query->terms);
    uint64_t number = 0;
    if ((term->field == QUERY_KIND && !parse_kind(value, &number, error)) ||
        (term->field == QUERY_CAUSE && !parse_number(value, &number, error))) {
        return false;
    }
    array_push(&term->names, pool_string(&query->pool, value));
    array_push(&term->numbers, number);
    return true;
}

bool query_require(struct query *query, enum query_field field, const char *value,
                   struct error *error)
{
    array_push(&query->terms, (struct query_term){.field = field});
    return add_value(query, value, error);
}

static bool add_word(struct query *query, char *word, struct error *error)
{
    for (enum query_field field = 0; field < QUERY_FIELD_COUNT; field++) {
        const size_t length = strlen(field_words[field]);
        if (strncmp(word, field_words[field], length) == 0 && word[length] == ':' &&
            word[length + 1] != '\0') {
            char *values = word + length + 1;
            bool added = query_require(query, field, strsep(&values, ","), error);
            while (added && values != NULL) {
                added = add_value(query, strsep(&values, ","), error);
            }
            return added;
        }
    }
    text_format(&query->phrase, "%s%s", query->phrase.size == 0 ? "" : " ", word);
    for (const char *at = word; *at != '\0'; at++) {
        query->minds_case |= isupper((unsigned char)*at) != 0;
    }
    return true;
}

bool query_parse(struct query *query, const char *text, struct error *error)
{
    *query = (struct query){0};
    for (char *rest = pool_string(&query->pool, text); rest != NULL;) {
        char *word = strsep(&rest, " ");
        if (word[0] != '\0' && !add_word(query, word, error)) {
            return false;
        }
    }
    return true;
}

bool query_needs_departure(const struct query *query)
{
    ARRAY_EACH (term, &query->terms) {
        if (term->field == QUERY_KIND && term->numbers.count == 1 &&
            term->numbers.items[0] == KIND_DEPARTURE) {
            return true;
        }
    }
    return false;
}

static bool has_kind(const struct trace_tick *tick, uint64_t kind)
{
    ARRAY_EACH (decision, &tick->decisions) {
        const bool is_of_kind = decision->kind == kind || kind == KIND_DECISION;
        if (kind == KIND_DEPARTURE ? decision->is_departure
                                   : is_of_kind && decision->option_count > 1 &&
                                         (decision->flags & DECISION_IS_IMPLIED) == 0) {
            return true;
        }
    }
    ARRAY_EACH (event, &tick->events) {
        if ((uint64_t)event->kind + KIND_FIRST_EVENT == kind) {
            return true;
        }
    }
    return false;
}

static bool touches_node(const struct trace_tick *tick, const char *node)
{
    ARRAY_EACH (event, &tick->events) {
        if (event->peer != NULL && strcmp(event->peer, node) == 0 &&
            (event->kind == EVENT_DROP || event->kind == EVENT_CRASH ||
             event->kind == EVENT_RESTART)) {
            return true;
        }
    }
    return strcmp(tick->actor.node, node) == 0;
}

static bool is_named(const char *name, const char *wanted)
{
    const char *slash = strchr(name, '/');
    return strcmp(name, wanted) == 0 || (slash != NULL && strcmp(slash + 1, wanted) == 0);
}

static bool changes(const struct trace_tick *tick, const char *name)
{
    ARRAY_EACH (change, &tick->changes) {
        if (is_named(change->name, name)) {
            return true;
        }
    }
    return false;
}

static bool is_caused_by(const struct trace_tick *tick, uint64_t cause)
{
    bool caused = tick->cause == cause;
    ARRAY_EACH (event, &tick->events) {
        caused |= event->cause == cause;
    }
    return caused && tick->number != cause;
}

static bool value_holds(const struct query_term *term, size_t at, const struct trace_tick *tick)
{
    switch (term->field) {
    case QUERY_NODE:
        return touches_node(tick, term->names.items[at]);
    case QUERY_TASK:
        return is_named(tick->actor.name, term->names.items[at]);
    case QUERY_KIND:
        return has_kind(tick, term->numbers.items[at]);
    case QUERY_WATCH:
        return changes(tick, term->names.items[at]);
    default:
        return is_caused_by(tick, term->numbers.items[at]);
    }
}

static bool holds_phrase(const struct query *query, const char *text)
{
    const char *phrase = text_string(&query->phrase);
    return (query->minds_case ? strstr(text, phrase) : strcasestr(text, phrase)) != NULL;
}

static bool mentions_phrase(struct query *query, const struct trace_tick *tick)
{
    bool found = holds_phrase(query, tick->actor.name);
    ARRAY_EACH (event, &tick->events) {
        found = found || holds_phrase(query, event->text);
    }
    ARRAY_EACH (decision, &tick->decisions) {
        found = found || holds_phrase(query, decision->point);
    }
    if (found) {
        return true;
    }
    text_truncate(&query->scratch, 0);
    describe_tick(tick, &query->scratch);
    return holds_phrase(query, text_string(&query->scratch));
}

bool query_matches(struct query *query, const struct trace_tick *tick)
{
    ARRAY_EACH (term, &query->terms) {
        bool holds = false;
        for (size_t at = 0; at < term->names.count && !holds; at++) {
            holds = value_holds(term, at, tick);
        }
        if (!holds) {
            return false;
        }
    }
    return query->phrase.size == 0 || mentions_phrase(query, tick);
}

void query_free(struct query *query)
{
    ARRAY_EACH (term, &query->terms) {
        array_free(&term->names);
        array_free(&term->numbers);
    }
    array_free(&query->terms);
    text_free(&query->phrase);
    text_free(&query->scratch);
    pool_free(&query->pool);
}
