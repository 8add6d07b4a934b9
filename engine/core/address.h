/* Names for the program's addresses that are the same in every process. */
#pragma once

#include <stdbool.h>

#include "engine/base/text.h"

/* Appends "counter", "accounts+40", "heap+0x1a0" or "stack of main-0x44". */
void address_describe(const void *address, struct text *out);
/* `describe` appends a better name for an address in a heap block, or returns false. */
void address_describe_blocks_with(bool (*describe)(const void *address, struct text *out));

/* The same, in scratch space. */
const char *address_text(const void *address);
