#include "engine/platform/region.h"

#include "engine/platform/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

void region_map_at(void *start, size_t size, int protection)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    const long result = SYSTEM_CALL(SYS_mmap, (long)start, (long)size, protection, flags, -1);
    if (result < 0) {
        system_die("cannot reserve %zu MiB of address space (%s); is `ulimit -v` set?", size >> 20,
                   strerrordesc_np((int)-result));
    }
}

void *region_map_anywhere(size_t size)
{
    static PERSISTENT char *spare = (char *)REGIONS_END - REGION_BYTES;
    char *start = spare;
    spare += round_up(size, PAGE_BYTES) + PAGE_BYTES;
    region_map_at(start, size, PROT_READ | PROT_WRITE);
    return start;
}

bool region_protect(const void *start, size_t size, int protection)
{
    return SYSTEM_CALL(SYS_mprotect, (long)start, (long)size, protection) == 0;
}

size_t region_mappings_allowed(void)
{
    static PERSISTENT size_t allowed;
    if (allowed == 0) {
        char text[16] = "65530";
        const long file = SYSTEM_CALL(SYS_open, (long)"/proc/sys/vm/max_map_count", O_RDONLY);
        SYSTEM_CALL(SYS_read, file, (long)text, sizeof text - 1);
        SYSTEM_CALL(SYS_close, file);
        allowed = strtoul(text, NULL, 10);
    }
    return allowed;
}
