/* Bad input or failed I/O: a message for the user that names the file and the place. */
#pragma once

#include "engine/base/text.h"

#include <stdbool.h>

/* Owns nothing. A message that does not fit is cut. */
struct error {
    char message[2048];
};

/* For a call whose reason for failing is of no interest. */
extern struct error error_ignored;

/* Both return false, so that a failing function can end with one. */
PRINTF_LIKE(2, 3) bool error_set(struct error *error, const char *format, ...);
/* Puts context and ": " in front of the message. */
PRINTF_LIKE(2, 3) bool error_prefix(struct error *error, const char *format, ...);
