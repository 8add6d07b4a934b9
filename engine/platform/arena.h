/* The engine's own memory, apart from the heap of the program under test.
 *
 * An *object* is something that the program may hold a pointer to. Recording never allocates one,
 * so that its addresses are the same as in the search. A *container* is a block from memory_resize,
 * and may be allocated freely. Both vanish when the next run begins, except for those of the boot,
 * which are put back, and a container that was first allocated outside a run or for a persistent
 * owner (base/memory.h). */
#pragma once

#include <stddef.h>

void arena_start(void);

/* The boot counts as a run. Its end calls `keep` for the pages that it has used. */
void arena_begin_boot(void);
void arena_end_boot(void (*keep)(char *start, char *end));

/* Forgets the last run's memory, and gives the next run this many bytes of objects. */
void arena_reset(size_t limit);
void arena_end_run(void);

/* Zeroed memory that is never freed. It counts as a persistent owner. */
void *arena_allocate_persistent(size_t size);

/* A zeroed object, aligned for any type. */
void *arena_allocate(size_t size);
/* The same, holding whatever an earlier run left there: the caller sets every byte that is read. */
void *arena_allocate_raw(size_t size);
void *arena_copy(const void *bytes, size_t size);
char *arena_string(const char *string);
/* Lets an object's memory be used again. */
void arena_release(void *object, size_t size);

#define ARENA_NEW(type) ((type *)arena_allocate(sizeof(type)))
