#include "engine/platform/region.h"

#include "engine/platform/machine.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

static void *map(void *start, size_t size, int protection, int flags)
{
    const long result = SYSTEM_CALL(SYS_mmap, (long)start, (long)size, protection,
                                    flags | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (result < 0) {
        system_die("cannot reserve %zu MiB of address space (%s); is `ulimit -v` set?", size >> 20,
                   strerrordesc_np((int)-result));
    }
    return (void *)result;
}

/* Past the stacks, with room for a copy of ASan's shadow before its allocator's space. */
#define SPARE_START ((char *)(uintptr_t)0x380000000000)

static PERSISTENT char *spare = SPARE_START;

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

struct mapping region_clip(enum region region, struct mapping mapping)
{
    mapping.start = MAX(mapping.start, region_start(region));
    mapping.end = MAX(mapping.start, MIN(mapping.end, region_start(region) + REGION_BYTES));
    return mapping;
}

void region_visit_writable(void (*visit)(void *context, struct mapping mapping), void *context)
{
    const long list =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, (long)"/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (list < 0) {
        system_die("cannot read /proc/self/maps: %s", strerrordesc_np((int)-list));
    }
    char block[1024];
    char line[128]; /* its start, which has all but the end of a long path */
    size_t length = 0;
    for (long size; (size = SYSTEM_CALL(SYS_read, list, (long)block, sizeof block)) > 0;) {
        for (const char *byte = block; byte < block + size; byte++) {
            line[length] = *byte;
            length += length < sizeof line - 1;
            if (*byte != '\n') {
                continue;
            }
            line[length] = '\0';
            length = 0;
            char *rest = NULL;
            char *start = (char *)strtoul(line, &rest, 16);
            char *end = (char *)strtoul(rest + 1, &rest, 16);
            if (strncmp(rest, " rw-", strlen(" rw-")) == 0 && strstr(rest, "[stack]") == NULL) {
                visit(context, (struct mapping){start, end, rest[strlen(" rw-")] == 's'});
            }
        }
    }
    SYSTEM_CALL(SYS_close, list);
}

void region_discard(void *start, size_t size)
{
    SYSTEM_CALL(SYS_madvise, (long)start, (long)size, MADV_DONTNEED);
}

bool region_protect(const void *start, size_t size, int protection)
{
    return SYSTEM_CALL(SYS_mprotect, (long)start, (long)size, protection) == 0;
}
