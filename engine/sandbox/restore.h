/* Puts back, between runs, whatever a run wrote in any loaded object, in thread-local storage or in
 * the blocks that were allocated before the first run. It costs what runs touch, not what exists.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Adds whole pages to the snapshot that is to be taken. */
void restore_include(char *start, const char *end);
/* Adds every loaded object. This may allocate. */
void restore_find_objects(void);
/* Takes the snapshot. The fault handler must be in place. */
void restore_start(size_t early_heap_bytes);
void restore_memory(void);

/* For the fault handler: if this was the first write to a page, lets it go ahead. */
bool restore_admit(const void *address);
/* Admits every page. The kernel's own writes do not fault; they fail. */
void restore_admit_all(void);

/* The bytes of glibc's thread control block. */
size_t restore_control_block_size(void);
