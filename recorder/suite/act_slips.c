#include "recorder/suite/act_slips.h"

#include "engine/protocol/act.h"
#include "formats/support/parse.h"

#include <stdio.h>

enum {
    WORD_BYTES = 256,
    /* Shorter words, such as x and y, are all near each other. */
    ONE_SLIP_SIZE_MIN = 3,
    TWO_SLIPS_SIZE_MIN = 7,
};

enum word {
    WORD_VARIABLE,
    WORD_FUNCTION,
    WORD_COUNT
};

struct words {
    char thread[WORD_BYTES];
    enum act_verb verb;
    char of[WORD_COUNT][WORD_BYTES];
};

/* A run reports only one offset for each place in the code, so offsets are left out. */
static bool split(const char *name, struct words *words)
{
    struct act_parts parts;
    if (!act_parse(name, &parts)) {
        return false;
    }
    words->verb = parts.verb;
    snprintf(words->thread, WORD_BYTES, "%.*s", parts.thread.size, parts.thread.text);
    snprintf(words->of[WORD_FUNCTION], WORD_BYTES, "%.*s", parts.function.size,
             parts.function.text);
    const struct act_part holder = act_holder_of(parts.object);
    snprintf(words->of[WORD_VARIABLE], WORD_BYTES, "%.*s", holder.size, holder.text);
    return true;
}

/* Whether two neighbours have changed places. */
static bool is_transposed(const char *wanted, const char *other)
{
    while (*wanted != '\0' && *wanted == *other) {
        wanted++;
        other++;
    }
    return wanted[0] != '\0' && other[0] != '\0' && wanted[0] == other[1] &&
           wanted[1] == other[0] && strcmp(wanted + 2, other + 2) == 0;
}

/* Only an identifier can be: "stack of main:a" is no slip for "stack of main:b". */
static bool is_near_miss(const char *wanted, const char *other)
{
    const size_t size = strlen(wanted);
    return strchr(wanted, ' ') == NULL && size >= ONE_SLIP_SIZE_MIN &&
           (is_transposed(wanted, other) ||
            word_distance(wanted, other) <= (size < TWO_SLIPS_SIZE_MIN ? 1U : 2U));
}

struct act_slip act_slip_find(const char *name, const struct tallies *seen)
{
    struct words wanted;
    struct words other;
    if (!split(name, &wanted)) {
        return (struct act_slip){0};
    }
    bool exists[WORD_COUNT] = {false};
    const char *misses[WORD_COUNT] = {NULL};
    const char *nearest = NULL;
    ARRAY_EACH (tally, &seen->all) {
        if (!split(tally->label, &other)) {
            continue;
        }
        size_t differences = other.verb != wanted.verb;
        enum word different = WORD_COUNT;
        for (enum word word = 0; word < WORD_COUNT; word++) {
            const bool is_same =
                wanted.of[word][0] == '\0' || strcmp(wanted.of[word], other.of[word]) == 0;
            exists[word] |= is_same;
            differences += !is_same;
            different = is_same ? different : word;
        }
        if (strcmp(wanted.thread, other.thread) != 0 || differences > 1) {
            continue;
        }
        if (differences == 0) {
            return (struct act_slip){0};
        }
        if (different != WORD_COUNT && is_near_miss(wanted.of[different], other.of[different])) {
            misses[different] = tally->label;
        }
        /* An act on another variable is no stand-in. */
        if (different == WORD_COUNT || (different == WORD_FUNCTION && nearest == NULL)) {
            nearest = tally->label;
        }
    }
    for (enum word word = 0; word < WORD_COUNT; word++) {
        if (misses[word] != NULL && !exists[word]) {
            return (struct act_slip){misses[word], true};
        }
    }
    return (struct act_slip){nearest, false};
}
