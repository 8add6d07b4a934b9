/* The notes of a `history` failure are the rows of a timeline, as engine/history/describe.h draws
 * them. This takes one apart again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct history_row {
    size_t first, last, columns; /* of its bar */
    const char *outcome;         /* "ok", "fail" or "info" */
    const char *label;           /* the rest of the text */
    uint64_t began_at, ended_at; /* the second is UINT64_MAX if the outcome is unknown */
};

/* False for any other text. */
bool history_row_parse(const char *text, struct history_row *row);
