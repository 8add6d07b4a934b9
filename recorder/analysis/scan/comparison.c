#include "recorder/analysis/scan/comparison.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define VALUE_ENDS " ,;)]}\"\n"

struct relation {
    const char *sign;
    bool if_less, if_equal, if_greater;
};

/* Where one sign begins another, the longer comes first. */
static const struct relation relations[] = {
    {"<=", true, true, false}, {">=", false, true, true}, {"==", false, true, false},
    {"!=", true, false, true}, {"<", true, false, false}, {">", false, false, true},
    {"=", false, true, false},
};

/* Sets `name_end` and `constant`, which may be empty. */
static const struct relation *split(const char *text, const char **name_end, const char **constant)
{
    const char *at = text;
    while (*at != '\0' &&
           (strchr(" <>=!", *at) == NULL || (at > text && strncmp(at - 1, "->", 2) == 0))) {
        at++;
    }
    *name_end = at;
    at += strspn(at, " ");
    for (size_t index = 0; index < ARRAY_LENGTH(relations) && *name_end > text; index++) {
        const size_t size = strlen(relations[index].sign);
        if (strncmp(at, relations[index].sign, size) == 0) {
            *constant = at + size + strspn(at + size, " ");
            return &relations[index];
        }
    }
    return NULL;
}

bool comparison_parse(struct value_comparison *comparison, const char *text, struct pool *pool)
{
    const char *name_end = NULL;
    const char *constant = NULL;
    const struct relation *relation = split(text, &name_end, &constant);
    if (relation == NULL || constant[0] == '\0' || strpbrk(constant, VALUE_ENDS "[{<>") != NULL) {
        return false;
    }
    *comparison = (struct value_comparison){pool_copy(pool, text, (size_t)(name_end - text)),
                                            pool_string(pool, constant), relation->if_less,
                                            relation->if_equal, relation->if_greater};
    return true;
}

bool comparison_is_unfinished(const char *text)
{
    const char *name_end = NULL;
    const char *constant = NULL;
    return split(text, &name_end, &constant) != NULL && constant[0] == '\0';
}

/* A long double holds any 64-bit integer exactly. */
static bool read_number(const char *text, size_t size, long double *number)
{
    char *rest = NULL;
    *number = strtold(text, &rest);
    return size > 0 && rest == text + size && isdigit((unsigned char)text[text[0] == '-']);
}

bool comparison_holds_of(const struct value_comparison *comparison, const char *value)
{
    value += value[0] == '"';
    const size_t size = strcspn(value, VALUE_ENDS);
    long double left = 0;
    long double right = 0;
    const bool is_number = read_number(value, size, &left);
    if (read_number(comparison->constant, strlen(comparison->constant), &right)) {
        return is_number && (left < right   ? comparison->if_less
                             : left > right ? comparison->if_greater
                                            : comparison->if_equal);
    }
    const bool is_equal =
        size == strlen(comparison->constant) && memcmp(value, comparison->constant, size) == 0;
    return is_equal ? comparison->if_equal : comparison->if_less && comparison->if_greater;
}

bool comparison_holds_in(const struct value_comparison *comparison, const char *text)
{
    const size_t size = strlen(comparison->name);
    for (const char *at = strstr(text, comparison->name); at != NULL;
         at = strstr(at + 1, comparison->name)) {
        const char *value = at + size + strspn(at + size, ":= ");
        if ((at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '_')) ||
            value == at + size) {
            continue;
        }
        const char *after = value + strcspn(value, VALUE_ENDS);
        const bool has_changed = strncmp(after, " -> ", strlen(" -> ")) == 0;
        if (comparison_holds_of(comparison, has_changed ? after + strlen(" -> ") : value)) {
            return true;
        }
    }
    return false;
}
