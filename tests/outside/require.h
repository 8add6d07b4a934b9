/* These programs stand for other people's: they use nothing of backtick, and the tests build them
 * with the compiler alone. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* Unlike `assert`, it is for calls that must be made. */
#define REQUIRE(condition) require_at((condition), #condition, __FILE__, __LINE__)

static inline void require_at(int holds, const char *text, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: %s does not hold\n", file, line, text);
        abort();
    }
}
