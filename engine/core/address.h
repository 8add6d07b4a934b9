/* Names for the program's addresses that are the same in every process. */
#pragma once

#include "engine/core/place.h"

#include <stdbool.h>

#include "engine/base/text.h"

/* Appends "counter", "accounts+40", "heap+0x1a0" or "stack of main-0x44". */
void address_spell(const void *address, struct text *out);
/* The same as a mention of a place (core/place.h), which a trace shows as "accounts[1].lock". */
void address_mention(enum mention_kind kind, uint64_t place, const void *address, struct text *out);
/* A mention of a lock or the like, by the name that it last had. */
void address_describe(const void *address, struct text *out);
/* `describe` appends a better name for an address in a heap block, or returns false. */
void address_describe_blocks_with(bool (*describe)(const void *address, struct text *out));

/* As address_describe, in scratch space. */
const char *address_text(const void *address);
/* The same, by the name that the running task has for that many bytes. */
const char *address_text_here(const void *address, uint64_t size);
