/* Changes to a guest's code.
 *
 * They are changes to its memory like any other. So what is written before the snapshot lasts for
 * good, and costs a run nothing. What is written later is undone when the run ends. A fork inherits
 * both, and they go when their module is unmapped. The space must be shown. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct module;
struct space;

/* Between these two, a range that is mapped readable and executable can be written too. The pair
 * costs some microseconds, and each page that is written a few more. */
void rewrite_begin(struct space *space, uintptr_t start, uintptr_t end);
void rewrite_end(struct space *space, uintptr_t start, uintptr_t end);

/* The same for one copy, into memory that has any one protection. */
void rewrite_bytes(struct space *space, uintptr_t address, const void *bytes, size_t size);

/* Maps zeroed room for code, which a displacement of 32 bits reaches from anywhere in the module.
 * Returns 0 if there is none. */
uintptr_t rewrite_map_room(struct space *space, const struct module *module, size_t size);
