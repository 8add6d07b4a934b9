/* The engine's own memory, apart from the heap of the program under test.
 *
 * Objects are what the program may hold a pointer to, so recording never allocates one. Containers
 * (memory_resize) may be allocated freely. Both vanish when the run ends, except that a container
 * which was first allocated while the arena was set to last stays lasting as it grows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Forgets the last run's memory, and gives the next this many bytes of objects. Until it is
 * first called, new containers last. */
void arena_reset(size_t limit);
/* Returns the setting that it replaces. */
bool arena_set_persistent(bool lasts);

/* A zeroed object, aligned for any type. */
void *arena_allocate(size_t size);
/* The same, holding whatever an earlier run left there: the caller sets every byte that is read. */
void *arena_allocate_raw(size_t size);
void *arena_copy(const void *bytes, size_t size);
char *arena_string(const char *string);
/* Lets an object's memory be used again. */
void arena_release(void *object, size_t size);

#define ARENA_NEW(type) ((type *)arena_allocate(sizeof(type)))
