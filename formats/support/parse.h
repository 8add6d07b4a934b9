/* Numbers and keywords as people type them, on a command line or in a file. */
#pragma once

#include "formats/support/error.h"

/* Decimal digits, or hex after 0x, and nothing else. */
bool parse_number(const char *text, uint64_t *number, struct error *error);

/* How many letters must be added, dropped or changed to make one word the other. */
size_t word_distance(const char *left, const char *right);

/* Finds `text` among `words`. The error names the nearest word and lists them all; `what` is their
 * kind, such as "mode". */
bool parse_word(const char *text, const char *what, const char *const *words, size_t word_count,
                size_t *index, struct error *error);
