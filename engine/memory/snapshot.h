/* Puts back, between runs, whatever a run wrote in any loaded object, in thread-local storage or in
 * the blocks that were allocated before the first run. It costs what runs touch, not what
 * exists. */
#pragma once

#include "engine/base/array.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* mempcpy, by a name that ASan does not intercept, since what is copied may be poisoned, or be its
 * shadow. The compiler does not know it either, and its own expansion of a page's copy is
 * slower. */
void *snapshot_copy(void *target, const void *source, size_t size) __asm__("__mempcpy");

/* Adds whole pages to the snapshot that is to be taken. */
void snapshot_include(char *start, const char *end);
/* Adds every loaded object. This may allocate. */
void snapshot_find_objects(void);
/* Adds every other private mapping that is writable, apart from the engine's own and the main
 * stack. Those in the range given are vast and nearly unused, and the kernel never writes to
 * them. */
void snapshot_include_the_rest(const char *vast_start, const char *vast_end);
bool snapshot_covers(const void *address);
/* Takes the snapshot. The fault handler must be in place. */
void snapshot_take(size_t early_heap_bytes);
void snapshot_restore(void);

/* For the fault handler: if this was the first write to a page, lets it go ahead. */
bool snapshot_admit(const void *address);
/* Admits every page. The kernel's own writes do not fault; they fail. */
void snapshot_admit_all(void);

/* A hash of the 64-bit words that differ from the snapshot, of those that count. It leaves out libc
 * and the other runtimes. */
uint64_t snapshot_hash_changes(bool (*counts)(const char *word));

/* What some of the snapshot's pages held at one moment of a run. It must be PERSISTENT. */
struct snapshot_mark {
    const char *start, *end;
    size_t page_count; /* that were writable */
    ARRAY(char) bytes;
};
void snapshot_set_mark(struct snapshot_mark *mark, const char *start, const char *end);
void snapshot_restore_mark(const struct snapshot_mark *mark);

/* The bytes of glibc's thread control block. */
size_t snapshot_control_block_size(void);
