/* Names for the running guest's addresses, from its modules' own symbol tables. */
#pragma once

#include <stdbool.h>

struct text;

/* "thread" if the function has no symbol. Lasts for the run. */
const char *symbols_function(const void *address);

bool symbols_is_global(const void *address);

/* Appends "counter" or "accounts+40". Returns false if the address is in no global. */
bool symbols_describe_global(const void *address, struct text *out);
