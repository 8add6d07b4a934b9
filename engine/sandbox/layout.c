#include "engine/sandbox/layout.h"

#include "engine/sandbox/machine.h"

#include <string.h>
#include <sys/mman.h>

static void *map(void *start, size_t size, int protection, int flags)
{
    const long result = system_call(SYS_mmap, (long)start, (long)size, protection,
                                    flags | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (result < 0) {
        system_die("cannot reserve %zu MiB of address space (%s); is `ulimit -v` set?", size >> 20,
                   strerrordesc_np((int)-result));
    }
    return (void *)result;
}

void region_map(enum region region, size_t size, int protection)
{
    map(region_start(region), size, protection, MAP_FIXED_NOREPLACE);
}

void *region_map_anywhere(size_t size)
{
    return map(NULL, size, PROT_READ | PROT_WRITE, 0);
}

void region_discard(void *start, size_t size)
{
    system_call(SYS_madvise, (long)start, (long)size, MADV_DONTNEED, 0, 0, 0);
}
