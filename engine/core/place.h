/* The worker's half of naming memory in a trace (protocol/place.h). */
#pragma once

#include "engine/base/text.h"
#include "engine/core/clues.h"
#include "engine/protocol/place.h"

/* These return a place's number, or 0 if the job names none or nothing leads to it. */

/* As the running task knows it, at run.site. */
uint64_t place_here(const void *address, uint64_t size);
/* The same, for an access that has missed its block. */
uint64_t place_beside(const void *address, uint64_t size, struct block_extent block);
/* As it was last known, by any task. */
uint64_t place_latest(const void *address, uint64_t size);

/* Appends a mention, or without a place just the words. */
void place_mention(enum mention_kind kind, uint64_t place, const char *words, struct text *out);
