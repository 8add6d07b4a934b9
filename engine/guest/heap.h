/* The allocator under malloc and its relatives (allocation.c). In libbacktick it is its own, and in
 * the shim whichever the program would have had. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void *heap_malloc(size_t size);
void *heap_calloc(size_t count, size_t size);
void *heap_realloc(void *block, size_t size);
void heap_free(void *block);
size_t heap_malloc_usable_size(void *block);
void *heap_aligned_alloc(size_t alignment, size_t size);
void *heap_memalign(size_t alignment, size_t size);
int heap_posix_memalign(void **result, size_t alignment, size_t size);
void *heap_valloc(size_t size);
void *heap_pvalloc(size_t size);

/* Not an allocator that has other ways in. */
bool heap_may_be_watched(void);
