/* Runs the product as a user does. Criterion gives each test a process, and the first call here
 * moves it into an empty folder that is removed when the test ends. Commands find `backtick` and
 * the servers of `./dev servers` on the PATH, the checkout in $SOURCE and the built tests/programs
 * in $PROGRAMS. */
#pragma once

#include "engine/base/text.h"

#include <criterion/criterion.h>
#include <jansson.h>

/* Results last until the test ends. */
struct result {
    const char *command;
    int code; /* 128 plus the signal, if one ended it */
    const char *out, *err;
};

/* Moves into the test's folder, for a test that writes files before it runs a command. */
void shell_enter(void);
PRINTF_LIKE(1, 2) struct result shell(const char *format, ...);
/* Fails the test, showing all that was printed, unless the command exits with `code`. */
PRINTF_LIKE(2, 3) struct result shell_expect(int code, const char *format, ...);
void shell_write(const char *path, const char *contents);
const char *shell_read(const char *path);
json_t *shell_json(const char *text);
PRINTF_LIKE(1, 2) const char *formatted(const char *format, ...);

/* "NAME.c:LINE" for the one line of a file that holds `marker`, as reports name a place. */
const char *source_place(const char *path, const char *marker);
#define TEST_PROGRAMS SOURCE_FOLDER "/tests/programs/"
#define EXAMPLES SOURCE_FOLDER "/docs/examples/"

#define expect_contains(text, part)                                                                \
    cr_assert(strstr((text), (part)) != NULL, "no \"%s\" in:\n%s", (part), (text))
#define expect_lacks(text, part)                                                                   \
    cr_assert(strstr((text), (part)) == NULL, "unexpected \"%s\" in:\n%s", (part), (text))
