/* libc's functions that take memory away, or change what may be done with it. */
#include "engine/guest/shim/stand_in.h"

#include <sys/mman.h>

static bool drops_pages(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
}

/* clang-format off */
STAND_IN(int, munmap, (void *start, size_t size), (start, size),
         gate_mapping_changes(caller->site, start, size), )
STAND_IN(int, mprotect, (void *start, size_t size, int protection), (start, size, protection),
         gate_mapping_changes(caller->site, start, size), )
STAND_IN(int, madvise, (void *start, size_t size, int advice), (start, size, advice),
         gate_mapping_changes(caller->site, start, drops_pages(advice) ? size : 0), )
/* On this processor an argument that was not given can be passed on unused. */
STAND_IN(void *, mremap, (void *start, size_t size, size_t new_size, int flags, void *target),
         (start, size, new_size, flags, target), gate_mapping_changes(caller->site, start, size), )
/* clang-format on */
