/* The supervisor's half of naming memory in a trace (protocol/place.h). */
#pragma once

#include "engine/protocol/record.h"
#include "recorder/worker/variables.h"

/* Those of one job. A zeroed one has none. */
struct places {
    ARRAY(struct named_place) all;
    struct variables variables;
    struct pool pool;
};

void places_add(struct places *places, struct symbols *symbols, const struct record *record);
bool places_are_mentioned(const char *text, size_t size);
/* Appends the text with its mentions replaced: by the worker's own words if `places` is NULL. */
void places_resolve(struct places *places, const char *text, size_t size, struct text *out);
void places_free(struct places *places);
