/* Reads how a pin names one occurrence: "requests#2.3", or "main locks mutex in put (2nd time)". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct error;

/* Cuts `text` down to the name, and sets the rest. `part` is NULL where there can be none. */
bool occurrence_cut(char *text, bool *is_act, uint64_t *occurrence, uint64_t *part,
                    struct error *error);
