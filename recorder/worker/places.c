#include "recorder/worker/places.h"

#include "recorder/worker/demangle.h"
#include "recorder/worker/expression.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct named_place {
    const char *name; /* or NULL */
    uint64_t offset;  /* in what that names */
    bool has_type;    /* that is of just these bytes */
    Dwarf_Die type;
};

static bool follow_clue(struct places *places, struct symbols *symbols,
                        const struct place_clue *clue, struct expression *expression)
{
    const struct variable *variable =
        variables_find(&places->variables, symbols, clue, &expression->offset);
    if (variable == NULL || clue->depth > CLUE_DEPTH_MAX) {
        return false;
    }
    /* Only C++'s symbol has the scopes. */
    const bool is_mangled = variable->symbol != NULL && strncmp(variable->symbol, "_Z", 2) == 0;
    text_append(&expression->text,
                is_mangled ? demangle(variable->symbol, &places->pool) : variable->name);
    expression->type = variable->type;
    for (size_t at = 0; at < clue->depth; at++) {
        if (!expression_follow(expression, clue->offsets[at],
                               clue->may_index != 0 && at + 1 == clue->depth)) {
            return false;
        }
    }
    return true;
}

void places_add(struct places *places, struct symbols *symbols, const struct record *record)
{
    struct named_place place = {0};
    bool is_settled = false;
    struct place_clue clue;
    for (size_t at = 0; !is_settled && at + sizeof clue <= record->text_size; at += sizeof clue) {
        memcpy(&clue, record->text + at, sizeof clue);
        struct expression expression = {0};
        if (follow_clue(places, symbols, &clue, &expression)) {
            expression_narrow(&expression, record->place_size);
            /* A caller may know more of it than "*pointer". */
            is_settled = !expression.is_pointee;
            if (is_settled || place.name == NULL) {
                struct text name = {0};
                expression_append(&expression, &name);
                place = (struct named_place){
                    pool_take(&places->pool, &name),
                    expression.is_hidden ? expression.hidden_offset : expression.offset,
                    expression.offset == 0 &&
                        expression_size_of(&expression.type) == record->place_size,
                    expression.type};
            }
        }
        text_free(&expression.text);
    }
    array_push(&places->all, place);
}

static const char *find_mention(const char *text, size_t size)
{
    return size == 0 ? NULL : memmem(text, size, MENTION_START, strlen(MENTION_START));
}

bool places_are_mentioned(const char *text, size_t size)
{
    return find_mention(text, size) != NULL;
}

/* A global with no debug information still has its symbol. */
static void append_demangled(const char *words, size_t size, struct text *out)
{
    SCOPED(pool_free) struct pool pool = {0};
    const char *plus = memchr(words, '+', size);
    const size_t length = plus == NULL ? size : (size_t)(plus - words);
    text_append(out, demangle(pool_copy(&pool, words, length), &pool));
    text_append_bytes(out, words + length, size - length);
}

static void append_mention(struct named_place *place, char kind, const char *words, size_t size,
                           struct text *out)
{
    if (kind == MENTION_VALUE) {
        if (!place->has_type ||
            !expression_append_value(&place->type, strtoll(words, NULL, 10), out)) {
            text_append_bytes(out, words, size);
        }
    } else if (place->name == NULL) {
        append_demangled(words, size, out);
    } else if (kind == MENTION_ASIDE) {
        text_format(out, " (%s)", place->name);
    } else {
        text_append(out, place->name);
        if (kind == MENTION_KEY && place->offset != 0) {
            text_format(out, "+%" PRIu64, place->offset);
        }
    }
}

void places_resolve(struct places *places, const char *text, size_t size, struct text *out)
{
    const char *end = text + size;
    for (const char *start = find_mention(text, size); start != NULL;
         start = find_mention(text, (size_t)(end - text))) {
        const char *kind = start + strlen(MENTION_START);
        const char *middle = memchr(kind, MENTION_MIDDLE[0], (size_t)(end - kind));
        if (middle == NULL || middle == kind) {
            break;
        }
        /* A message that was too long may have been cut in a mention. */
        const char *stop = memchr(middle, MENTION_END[0], (size_t)(end - middle));
        const size_t length = (size_t)((stop == NULL ? end : stop) - middle - 1);
        const uint64_t number = strtoull(kind + 1, NULL, 10);
        text_append_bytes(out, text, (size_t)(start - text));
        if (places != NULL && number - 1 < places->all.count) {
            append_mention(&places->all.items[number - 1], *kind, middle + 1, length, out);
        } else {
            text_append_bytes(out, middle + 1, length);
        }
        text = stop == NULL ? end : stop + 1;
    }
    text_append_bytes(out, text, (size_t)(end - text));
}

void places_free(struct places *places)
{
    array_free(&places->all);
    variables_free(&places->variables);
    pool_free(&places->pool);
}
