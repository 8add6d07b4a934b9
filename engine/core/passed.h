/* The occurrences of names that a prologue has passed, or has come to. A pin or an injection that
 * names one of them may apply inside it, so its run cannot start from a snapshot at the end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* While it is set, every name counts as pinned, so that each occurrence is looked up. */
extern bool passed_is_noted;

void passed_note(uint64_t key, uint64_t occurrence);
/* It may also say so of an occurrence that was skipped. */
bool passed_has(uint64_t key, uint64_t occurrence);
