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

/* Past the stacks, with room for a copy of ASan's shadow before its allocator's space. */
#define SPARE_START ((char *)(uintptr_t)0x380000000000)

static LASTING char *spare = SPARE_START;

bool region_any_holds(const void *address)
{
    return region_start(REGION_EARLY_HEAP) <= (const char *)address &&
           (const char *)address < spare;
}

void region_map(enum region region, size_t size, int protection)
{
    map(region_start(region), size, protection, MAP_FIXED_NOREPLACE);
}

void *region_map_anywhere(size_t size)
{
    char *wanted = spare;
    spare += round_up(size, PAGE_BYTES) + PAGE_BYTES;
    return map(wanted, size, PROT_READ | PROT_WRITE, 0);
}

void region_discard(void *start, size_t size)
{
    system_call(SYS_madvise, (long)start, (long)size, MADV_DONTNEED, 0, 0, 0);
}
