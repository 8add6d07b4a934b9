/* Puts back, between runs, whatever a run wrote in any loaded object, in thread-local storage or in
 * the blocks that were allocated before the first run. It costs what runs touch, not what exists.
 */
#pragma once

#include "engine/base/array.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* mempcpy, by a name that ASan does not intercept, since what is copied may be poisoned, or be its
 * shadow. The compiler does not know it either, and its own expansion of a page's copy is slower.
 */
void *restore_copy(void *target, const void *source, size_t size) __asm__("__mempcpy");

/* Adds whole pages to the snapshot that is to be taken. */
void restore_include(char *start, const char *end);
/* Adds every loaded object. This may allocate. */
void restore_find_objects(void);
/* Adds every other private mapping that is writable, apart from the engine's own and the main
 * stack. Those in the range given are vast and nearly unused, and the kernel never writes to them.
 */
void restore_include_the_rest(const char *vast_start, const char *vast_end);
bool restore_covers(const void *address);
/* Takes the snapshot. The fault handler must be in place. */
void restore_start(size_t early_heap_bytes);
void restore_memory(void);

/* For the fault handler: if this was the first write to a page, lets it go ahead. */
bool restore_admit(const void *address);
/* Admits every page. The kernel's own writes do not fault; they fail. */
void restore_admit_all(void);

/* A hash of the 64-bit words that differ from the snapshot, of those that count. It leaves out libc
 * and the other runtimes. */
uint64_t restore_hash_changes(bool (*counts)(const char *word));

/* What some of the snapshot's pages held at one moment of a run. It must be LASTING. */
struct restore_mark {
    const char *start, *end;
    size_t page_count; /* that were writable */
    ARRAY(char) bytes;
};
void restore_set_mark(struct restore_mark *mark, const char *start, const char *end);
void restore_to_mark(const struct restore_mark *mark);

/* The bytes of glibc's thread control block. */
size_t restore_control_block_size(void);
