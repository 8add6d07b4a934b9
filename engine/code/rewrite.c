#include "engine/code/rewrite.h"

#include "engine/memory/area.h"
#include "engine/memory/space.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

void rewrite_begin(struct space *space, uintptr_t start, uintptr_t end)
{
    space_protect(space, page_of(start), round_up(end, PAGE_BYTES),
                  PROT_READ | PROT_WRITE | PROT_EXEC);
    /* This spares the first fault. */
    space_admit(start);
}

static void protect_again(struct space *space, uintptr_t start, uintptr_t end, int protection)
{
    space_protect(space, page_of(start), round_up(end, PAGE_BYTES), protection);
}

void rewrite_end(struct space *space, uintptr_t start, uintptr_t end)
{
    protect_again(space, start, end, PROT_READ | PROT_EXEC);
}

void rewrite_bytes(struct space *space, uintptr_t address, const void *bytes, size_t size)
{
    const int protection = space_area_at(space, address)->protection;
    rewrite_begin(space, address, address + size);
    memcpy((void *)address, bytes, size);
    protect_again(space, address, address + size, protection);
}

uintptr_t rewrite_map_room(struct space *space, const struct module *module, size_t size)
{
    enum {
        REACH_BYTES = INT32_MAX - PAGE_BYTES,
        STEP_BYTES = 64 << 10,
        LEAD_BYTES = 256 << 20
    };
    size = round_up(size, PAGE_BYTES);
    /* The search begins where the guest maps nothing of its own accord, so that no address moves.
     */
    const uintptr_t mappings = space->start + SPACE_MAPPINGS_OFFSET;
    const bool is_library = module->start >= mappings && module->start < space->end;
    const uintptr_t first = is_library
                                ? MAX(mappings - LEAD_BYTES, module->end - REACH_BYTES + PAGE_BYTES)
                                : module->end + LEAD_BYTES;
    for (uintptr_t start = page_of(first);
         start + size - REACH_BYTES < module->start || start + size < REACH_BYTES;
         start += STEP_BYTES) {
        if (space_may_map(space, start, start + size) &&
            space_is_free(space, start, start + size)) {
            space_map(space,
                      (struct area){start, start + size, .protection = PROT_READ | PROT_EXEC});
            return start;
        }
    }
    return 0;
}
