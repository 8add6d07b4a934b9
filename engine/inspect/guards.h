/* Finds the writes that the processor's debug registers cannot cover, by protecting their pages.
 *
 * A guarded page may be hot (memory/pages.h), so guards must be down while any mapping changes, and
 * while the real kernel may write. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Lowers and forgets them all; and adds the pages of a range of a guest's, not yet guarded. */
void guards_clear(void);
void guards_add(uintptr_t start, size_t size);

/* Guards those pages that are really mapped and writable. */
void guards_raise(void);
/* Returns whether any was up. */
bool guards_lower(void);
/* For the fault handler: if the address is guarded, lets writes to its page go ahead. */
bool guards_admit(uintptr_t address);
/* After any other fault, which may have admitted a whole streak of pages. */
void guards_renew(void);
