/* Names for addresses, from the test program's own symbol table. */
#pragma once

#include "engine/base/text.h"

#include <stdbool.h>
#include <stdint.h>

/* "thread" if the function has no symbol. Lasts for good. */
const char *symbols_function(const void *address);
/* What is added to an address in the program's file to give one in memory. */
uintptr_t symbols_load_bias(void);

bool symbols_is_global(const void *address);
/* Appends "counter" or "accounts+40". Returns false if the address is in no global. */
bool symbols_describe_global(const void *address, struct text *out);
void symbols_visit_variables(void (*visit)(const char *name, char *start, size_t size));
