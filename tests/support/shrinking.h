/* Reads what a command says that it has shrunk. */
#pragma once

#include "tests/support/shell.h"

#include <stdlib.h>

struct shrinking {
    long departures_before, ticks_before, departures, ticks;
};

static inline long shrinking_number_after(const char **text, const char *words)
{
    const char *found = strstr(*text, words);
    cr_assert(found != NULL, "no \"%s\" in:\n%s", words, *text);
    *text = found + strlen(words);
    return strtol(*text, NULL, 10);
}

static inline struct shrinking shrinking_read(const char *output)
{
    struct shrinking shrinking;
    shrinking.departures_before = shrinking_number_after(&output, "shrunk from ");
    shrinking.ticks_before = shrinking_number_after(&output, " and ");
    shrinking.departures = shrinking_number_after(&output, " to ");
    shrinking.ticks = shrinking_number_after(&output, " and ");
    return shrinking;
}

/* Of the last trace that was saved, which must also replay. */
static inline void expect_halved(const char *output)
{
    const struct shrinking shrinking = shrinking_read(output);
    cr_assert(2 * shrinking.ticks <= shrinking.ticks_before && shrinking.departures <= 10, "%s",
              output);
    shell_expect(1, "backtick replay");
}
