/* A history as a file of JSON lines or of one JSON list, and what was found in it as JSON. */
#pragma once

#include "engine/history/check.h"
#include "formats/support/error.h"

#include <jansson.h>

enum {
    HISTORY_FILE_BYTES_MAX = 512 << 20
};

/* The caller frees the history, whatever the result. */
bool history_read_file(struct history *history, enum history_model model, const char *path,
                       struct error *error);

/* A new object. docs/histories.md lists its keys. */
json_t *history_finding_json(const struct history *history, const struct history_finding *finding);
