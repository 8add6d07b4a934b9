/* Bad input or failed I/O: a message for the user that names the file and the place. */
#pragma once

#include "engine/base/text.h"

#include <stdbool.h>

/* In a function like printf: appends its `format`, filled in with the arguments that follow. */
#define APPEND_ARGUMENTS(text, format)                                                             \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        text_format_list(text, format, arguments);                                                 \
        va_end(arguments);                                                                         \
    } while (0)

/* Owns nothing. A message that does not fit is cut. */
struct error {
    char message[2048];
};

/* Both return false, so that a failing function can end with one. */
PRINTF_LIKE(2, 3) bool error_set(struct error *error, const char *format, ...);
/* Puts context and ": " in front of the message. */
PRINTF_LIKE(2, 3) bool error_prefix(struct error *error, const char *format, ...);
