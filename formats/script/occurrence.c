#include "formats/script/occurrence.h"

#include "engine/base/array.h"
#include "engine/protocol/act.h"
#include "formats/support/error.h"
#include "formats/support/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* A name may hold a '#' of its own. */
static bool cut_number(char *text, char *mark, uint64_t *occurrence, uint64_t *part,
                       struct error *error)
{
    *mark = '\0';
    char *dot = part == NULL ? NULL : strchr(mark + 1, '.');
    if (dot != NULL) {
        *dot = '\0';
    }
    if (!parse_number(mark + 1, occurrence, error) ||
        (dot != NULL && !parse_number(dot + 1, part, error))) {
        return error_prefix(error, "after '%.200s#'", text);
    }
    return (*occurrence != 0 && (dot == NULL || *part != 0)) ||
           error_set(error, "the occurrences and parts of '%.200s' count from 1", text);
}

/* Each moves `*text` past what it has read. */
static bool take_words(const char **text, const char *words)
{
    const bool is_there = strncmp(*text, words, strlen(words)) == 0;
    *text += is_there ? strlen(words) : 0;
    return is_there;
}

static bool take_count(const char **text, uint64_t *count)
{
    char *end = NULL;
    const bool is_number = isdigit((unsigned char)**text);
    *count = strtoull(*text, &end, 10);
    *text = end;
    return is_number && *count != 0 && *count != UINT64_MAX;
}

/* Cuts off " (2nd time)" or " (2nd time, decision 3)". */
static bool cut_time(char *text, uint64_t *occurrence, uint64_t *part, struct error *error)
{
    *occurrence = 1;
    char *bracket = strrchr(text, '(');
    if (bracket == NULL || bracket == text || bracket[-1] != ' ') {
        return true;
    }
    const char *rest = bracket + 1;
    if (!take_count(&rest, occurrence) || !take_words(&rest, ordinal_suffix(*occurrence)) ||
        !take_words(&rest, " time") ||
        (part != NULL && take_words(&rest, ", decision ") && !take_count(&rest, part)) ||
        strcmp(rest, ")") != 0) {
        return error_set(error, "'%.200s' is no count; write '(2nd time)', '(3rd time)' and so on",
                         bracket);
    }
    bracket[-1] = '\0';
    /* The first decision of an act has no number. */
    if (part != NULL && *part == 1 && act_prefix_size(text) == 0) {
        *part = 0;
    }
    return true;
}

/* For a name with no verb. It may be an act with a slip in it, or a point without its number. */
static bool refuse(const char *text, struct error *error)
{
    const char *name = text + act_prefix_size(text);
    char word[16] = "";
    sscanf(name, "%*s %15s", word);
    size_t least = SIZE_MAX;
    enum act_verb nearest = 0;
    SCOPED(text_free) struct text all = {0};
    for (enum act_verb verb = 0; verb < ACT_VERB_COUNT; verb++) {
        char first[16] = "";
        sscanf(act_words[verb], "%15s", first);
        const size_t apart = word_distance(word, first);
        nearest = apart < least ? verb : nearest;
        least = apart < least ? apart : least;
        text_format(&all, "%s%s", verb == 0 ? "" : ", ", act_words[verb]);
    }
    if ((strlen(word) > 3 && least <= 2) || strstr(name, ACT_IN) != NULL) {
        return error_set(error, "unknown verb '%s'; the nearest is '%s' (of %s)", word,
                         act_words[nearest], text_string(&all));
    }
    return error_set(error, "'%.200s' needs the number of an occurrence, as in '%.200s#1'", text,
                     text);
}

static bool check_act(const char *text, const struct act_parts *parts, struct error *error)
{
    const char *verb = act_words[parts->verb];
    const struct act_part object = parts->object;
    if (act_has_object(parts->verb) && object.size == 0) {
        return error_set(error, "'%s' needs an object, as in 'main locks mutex in put'", verb);
    }
    if (!act_has_object(parts->verb) && object.size > 0) {
        return error_set(error, "'%s' takes no object, but '%.*s' follows it", verb,
                         object.size < 200 ? object.size : 200, object.text);
    }
    if (parts->verb == ACT_STARTS && parts->function.size > 0) {
        return error_set(error, "'%s' takes no function", verb);
    }
    return strstr(text, "  ") == NULL || error_set(error, "'%.200s' has two spaces in a row", text);
}

bool occurrence_cut(char *text, bool *is_act, uint64_t *occurrence, uint64_t *part,
                    struct error *error)
{
    struct act_parts parts;
    char *mark = strrchr(text, '#');
    /* A thread's name may hold a '#' too, but a verb then follows it. */
    *is_act = mark == NULL || (strchr(mark, ' ') != NULL && act_parse(text, &parts));
    if (!*is_act) {
        return cut_number(text, mark, occurrence, part, error);
    }
    return cut_time(text, occurrence, part, error) &&
           (act_parse(text, &parts) ? check_act(text, &parts, error) : refuse(text, error));
}
