/* The allocator that the program would have had without the shim. */
#include "engine/guest/heap.h"

#include "engine/guest/interpose.h"

#include <malloc.h>
#include <stdlib.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void glibc_free(void *block) __asm__("__libc_free");

#define PASS_ON(type, name, parameters, ...)                                                       \
    type heap_##name parameters                                                                    \
    {                                                                                              \
        return REAL(name)(__VA_ARGS__);                                                            \
    }

PASS_ON(void *, malloc, (size_t size), size)
PASS_ON(void *, calloc, (size_t count, size_t size), count, size)
PASS_ON(void *, realloc, (void *block, size_t size), block, size)
PASS_ON(size_t, malloc_usable_size, (void *block), block)
PASS_ON(void *, aligned_alloc, (size_t alignment, size_t size), alignment, size)
PASS_ON(void *, memalign, (size_t alignment, size_t size), alignment, size)
PASS_ON(int, posix_memalign, (void **result, size_t alignment, size_t size), result, alignment,
        size)
PASS_ON(void *, valloc, (size_t size), size)
PASS_ON(void *, pvalloc, (size_t size), size)

void heap_free(void *block)
{
    REAL(free)(block);
}

bool heap_may_be_watched(void)
{
    return REAL(malloc) == glibc_malloc && REAL(free) == glibc_free;
}
