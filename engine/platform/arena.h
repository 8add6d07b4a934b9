/* The engine's own memory, apart from the heap of the program under test.
 *
 * An *object* is something that the program may hold a pointer to. Recording never allocates one,
 * so that its addresses are the same as in the search. A *container* is a block from memory_resize,
 * and may be allocated freely. Both vanish when the next run begins, except for those of a
 * snapshot, which are put back, and a container that was first allocated outside a run or for a
 * persistent owner (base/memory.h). */
#pragma once

#include "engine/base/size_class.h"

#include <stddef.h>

void arena_start(void);

/* The boot counts as a run. */
void arena_begin_boot(void);

/* Forgets the last run's memory, and gives the next run this many bytes of objects. */
void arena_reset(size_t limit);
void arena_end_run(void);
size_t arena_limit(void);

struct arena {
    char *next, *end;
    size_t classes_used; /* free lists from here on are empty */
    void *free[SIZE_CLASS_COUNT];
};

/* How far a run had come. */
struct arena_mark {
    struct arena objects, containers;
};

/* Calls `keep` for the pages that the boot, or else the run, has used so far. */
void arena_mark(struct arena_mark *mark, void (*keep)(char *start, char *end));
/* Takes the place of arena_reset, once those pages have been put back. */
void arena_return_to(const struct arena_mark *mark);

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
