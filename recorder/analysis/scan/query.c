#include "recorder/analysis/scan/query.h"

#include "formats/support/parse.h"
#include "formats/trace/describe.h"

#include <ctype.h>

static const char *const field_words[QUERY_TEXT] = {"node", "task", "kind", "watch", "cause"};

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

/* Returns false if the word is no FIELD:VALUES. */
static bool is_field(const char *word, enum query_field *field)
{
    for (*field = 0; *field < ARRAY_LENGTH(field_words); ++*field) {
        const size_t length = strlen(field_words[*field]);
        if (strncmp(word, field_words[*field], length) == 0 && word[length] == ':' &&
            word[length + 1] != '\0') {
            return true;
        }
    }
    return false;
}

struct word {
    char *text;
    bool is_negated, is_quoted;
};

/* A quote that is not closed runs to the end, as it does while it is being typed. */
static bool read_word(char **rest, struct word *word)
{
    char *at = *rest == NULL ? NULL : *rest + strspn(*rest, " ");
    if (at == NULL || *at == '\0') {
        return false;
    }
    word->is_negated = (at[0] == '-' || at[0] == '!') &&
                       (isalpha((unsigned char)at[1]) || at[1] == '_' || at[1] == '"');
    at += word->is_negated;
    word->is_quoted = *at == '"';
    *rest = at + word->is_quoted;
    word->text = strsep(rest, word->is_quoted ? "\"" : " ");
    return true;
}

static bool has_letter(const char *text)
{
    while (*text != '\0' && !isalpha((unsigned char)*text) && (unsigned char)*text < 0x80) {
        text++;
    }
    return *text != '\0';
}

/* `may_extend` says whether the last term is a word that was not quoted. */
static bool add_word(struct query *query, struct word word, bool *may_extend, struct error *error)
{
    enum query_field field = QUERY_TEXT;
    const bool extends = *may_extend && !word.is_quoted && !word.is_negated;
    *may_extend = false;
    if (!word.is_quoted && is_field(word.text, &field)) {
        char *values = strchr(word.text, ':') + 1;
        bool added = query_require(query, field, strsep(&values, ","), error);
        while (added && values != NULL) {
            added = add_value(query, strsep(&values, ","), error);
        }
        array_last(&query->terms).is_negated = word.is_negated;
        return added;
    }
    const char **last = extends ? array_last(&query->terms).names.items : NULL;
    if (last != NULL && (!has_letter(word.text) || comparison_is_unfinished(*last))) {
        *last = pool_format(&query->pool, "%s %s", *last, word.text);
    } else {
        query_require(query, QUERY_TEXT, word.text, error);
        array_last(&query->terms).is_negated = word.is_negated;
        array_last(&query->terms).is_quoted = word.is_quoted;
    }
    *may_extend = !word.is_quoted;
    return true;
}

static void settle_text(struct query *query, struct query_term *term)
{
    const char *text = term->names.items[0];
    if (!term->is_quoted && comparison_parse(&term->comparison, text, &query->pool)) {
        term->field = QUERY_COMPARISON;
    }
    for (const char *at = text; *at != '\0'; at++) {
        term->minds_case |= isupper((unsigned char)*at) != 0;
    }
    if (query->highlight == NULL && !term->is_negated) {
        query->highlight = term->field == QUERY_TEXT ? text : term->comparison.name;
    }
}

bool query_parse(struct query *query, const char *text, struct error *error)
{
    *query = (struct query){0};
    char *rest = pool_string(&query->pool, text);
    bool may_extend = false;
    for (struct word word; read_word(&rest, &word);) {
        if (!add_word(query, word, &may_extend, error)) {
            return false;
        }
    }
    ARRAY_EACH (term, &query->terms) {
        if (term->field == QUERY_TEXT) {
            settle_text(query, term);
        }
    }
    return true;
}

bool query_needs_departure(const struct query *query)
{
    ARRAY_EACH (term, &query->terms) {
        if (term->field == QUERY_KIND && !term->is_negated && term->numbers.count == 1 &&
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

static bool is_caused_by(const struct trace_tick *tick, uint64_t cause)
{
    bool caused = tick->cause == cause;
    ARRAY_EACH (event, &tick->events) {
        caused |= event->cause == cause;
    }
    return caused && tick->number != cause;
}

static bool holds_text(const struct query_term *term, const char *text)
{
    const char *wanted = term->names.items[0];
    return (term->minds_case ? strstr(text, wanted) : strcasestr(text, wanted)) != NULL;
}

/* Whether the event is a reason for the term to hold. */
static bool event_matches(const struct query_term *term, const struct trace_event *event)
{
    bool is_of_kind = false;
    switch (term->field) {
    case QUERY_TEXT:
        return holds_text(term, event->text);
    case QUERY_COMPARISON:
        return comparison_holds_in(&term->comparison, event->text);
    case QUERY_KIND:
        ARRAY_EACH (kind, &term->numbers) {
            is_of_kind |= (uint64_t)event->kind + KIND_FIRST_EVENT == *kind;
        }
        return is_of_kind;
    default:
        return false;
    }
}

static bool change_matches(struct query *query, const struct query_term *term,
                           const struct trace_entry *change)
{
    bool is_wanted = false;
    if (term->field == QUERY_WATCH) {
        ARRAY_EACH (name, &term->names) {
            is_wanted |= is_named(change->name, *name);
        }
    } else if (term->field == QUERY_TEXT && change->section == SECTION_WATCH) {
        text_truncate(&query->scratch, 0);
        describe_change(change, &query->scratch);
        is_wanted = holds_text(term, text_string(&query->scratch));
    } else if (term->field == QUERY_COMPARISON && change->section == SECTION_WATCH &&
               change->value != NULL) {
        is_wanted = is_named(change->name, term->comparison.name)
                        ? comparison_holds_of(&term->comparison, change->value)
                        : comparison_holds_in(&term->comparison, change->value);
    }
    return is_wanted;
}

static bool has_matching_part(struct query *query, const struct query_term *term,
                              const struct trace_tick *tick)
{
    bool found = false;
    ARRAY_EACH (event, &tick->events) {
        found = found || event_matches(term, event);
    }
    ARRAY_EACH (change, &tick->changes) {
        found = found || change_matches(query, term, change);
    }
    return found;
}

static bool mentions(struct query *query, const struct query_term *term,
                     const struct trace_tick *tick)
{
    bool found = holds_text(term, tick->actor.name) || has_matching_part(query, term, tick);
    ARRAY_EACH (decision, &tick->decisions) {
        found = found || holds_text(term, decision->point);
    }
    if (found) {
        return true;
    }
    text_truncate(&query->scratch, 0);
    describe_tick(tick, &query->scratch);
    return holds_text(term, text_string(&query->scratch));
}

static bool value_holds(struct query *query, const struct query_term *term, size_t at,
                        const struct trace_tick *tick)
{
    switch (term->field) {
    case QUERY_NODE:
        return touches_node(tick, term->names.items[at]);
    case QUERY_TASK:
        return is_named(tick->actor.name, term->names.items[at]);
    case QUERY_KIND:
        return has_kind(tick, term->numbers.items[at]);
    case QUERY_CAUSE:
        return is_caused_by(tick, term->numbers.items[at]);
    case QUERY_TEXT:
        return mentions(query, term, tick);
    default:
        return has_matching_part(query, term, tick);
    }
}

bool query_matches(struct query *query, const struct trace_tick *tick)
{
    /* Text is the slowest to look for, so it goes last. */
    for (int of_text = 0; of_text <= 1; of_text++) {
        ARRAY_EACH (term, &query->terms) {
            if ((term->field >= QUERY_TEXT) != of_text) {
                continue;
            }
            bool holds = false;
            for (size_t at = 0; at < term->names.count && !holds; at++) {
                holds = value_holds(query, term, at, tick);
            }
            if (holds == term->is_negated) {
                return false;
            }
        }
    }
    return true;
}

/* One of `event` and `change` is NULL. */
static bool is_reason(struct query *query, const struct trace_event *event,
                      const struct trace_entry *change)
{
    bool found = false;
    ARRAY_EACH (term, &query->terms) {
        found =
            found || (!term->is_negated && (event != NULL ? event_matches(term, event)
                                                          : change_matches(query, term, change)));
    }
    return found;
}

void query_describe_match(struct query *query, const struct trace_tick *tick, struct text *out)
{
    struct trace_tick part = {0};
    ARRAY_EACH (event, &tick->events) {
        if (is_reason(query, event, NULL)) {
            array_push(&part.events, *event);
        }
    }
    ARRAY_EACH (change, &tick->changes) {
        if (is_reason(query, NULL, change)) {
            array_push(&part.changes, *change);
            /* A row gives only watches, unless it is asked for another entry. */
            array_last(&part.changes).section = SECTION_WATCH;
        }
    }
    describe_tick(&part, out);
    array_free(&part.events);
    array_free(&part.changes);
}

void query_free(struct query *query)
{
    ARRAY_EACH (term, &query->terms) {
        array_free(&term->names);
        array_free(&term->numbers);
    }
    array_free(&query->terms);
    text_free(&query->scratch);
    pool_free(&query->pool);
    *query = (struct query){0};
}
