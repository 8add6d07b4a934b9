#include "formats/support/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    COMPARED_LENGTH = 64
};

bool parse_number(const char *text, uint64_t *number, struct error *error)
{
    char *end = NULL;
    errno = 0;
    const uint64_t parsed = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0') {
        return error_set(error, "'%s' is not a whole number of 0 or more", text);
    }
    if (errno == ERANGE) {
        return error_set(error, "%s does not fit in 64 bits", text);
    }
    *number = parsed;
    return true;
}

/* Levenshtein's distance, a row at a time. */
size_t word_distance(const char *left, const char *right)
{
    const size_t width = strnlen(right, COMPARED_LENGTH);
    size_t row[COMPARED_LENGTH + 1];
    for (size_t column = 0; column <= width; column++) {
        row[column] = column;
    }
    for (size_t at = 0; at < COMPARED_LENGTH && left[at] != '\0'; at++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= width; column++) {
            const size_t replaced = diagonal + (left[at] != right[column - 1]);
            const size_t moved =
                1 + (row[column] < row[column - 1] ? row[column] : row[column - 1]);
            diagonal = row[column];
            row[column] = replaced < moved ? replaced : moved;
        }
    }
    return row[width];
}

bool parse_word(const char *text, const char *what, const char *const *words, size_t word_count,
                size_t *index, struct error *error)
{
    for (size_t at = 0; at < word_count; at++) {
        if (strcmp(text, words[at]) == 0) {
            *index = at;
            return true;
        }
    }
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    SCOPED(text_free) struct text all = {0};
    for (size_t at = 0; at < word_count; at++) {
        const size_t apart = word_distance(text, words[at]);
        if (apart < least) {
            least = apart;
            nearest = words[at];
        }
        text_format(&all, "%s%s", at == 0 ? "" : ", ", words[at]);
    }
    if (nearest == NULL) {
        error_set(error, "unknown %s '%.200s'; there are none", what, text);
    } else {
        error_set(error, "unknown %s '%.200s'; the nearest is '%s' (of %s)", what, text, nearest,
                  text_string(&all));
    }
    return false;
}
