#include "engine/inspect/guards.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "engine/inspect/traps.h"
#include "engine/memory/area.h"
#include "engine/memory/space.h"
#include "engine/platform/region.h"
#include "engine/protocol/inspection.h"

#include <sys/mman.h>

enum {
    GUARDS_MAX = 2 * INSPECTION_PROBES_MAX + INSPECTION_WATCHED_BYTES_MAX / PAGE_BYTES
};

struct guard {
    uintptr_t page;
    int protection; /* of its area, while it is up; otherwise 0 */
};

static PERSISTENT struct {
    struct guard *items;
    size_t count;
} guards;

static struct guard *guard_at(uintptr_t address)
{
    ARRAY_EACH (guard, &guards) {
        if (guard->page == page_of(address)) {
            return guard;
        }
    }
    return NULL;
}

void guards_clear(void)
{
    guards_lower();
    guards.count = 0;
}

void guards_add(uintptr_t start, size_t size)
{
    if (guards.items == NULL) {
        guards.items = region_map_anywhere(GUARDS_MAX * sizeof *guards.items);
    }
    for (uintptr_t page = page_of(start); page < start + size; page += PAGE_BYTES) {
        if (guard_at(page) == NULL) {
            INVARIANT(guards.count < GUARDS_MAX);
            guards.items[guards.count++] = (struct guard){.page = page};
        }
    }
}

static void protect(const struct guard *guard)
{
    region_protect((void *)guard->page, PAGE_BYTES, (guard->protection & ~PROT_WRITE) | PROT_READ);
}

void guards_raise(void)
{
    ARRAY_EACH (guard, &guards) {
        const struct area *area = guard->protection != 0 ? NULL : traps_shown_area(guard->page);
        if (area != NULL && (area->protection & PROT_WRITE) != 0) {
            guard->protection = area->protection;
            protect(guard);
        }
    }
}

static bool lower(struct guard *guard)
{
    const int protection = guard == NULL ? 0 : guard->protection;
    if (protection != 0) {
        guard->protection = 0;
        if (!space_admit(guard->page)) {
            region_protect((void *)guard->page, PAGE_BYTES, protection);
        }
    }
    return protection != 0;
}

bool guards_lower(void)
{
    bool had_any = false;
    ARRAY_EACH (guard, &guards) {
        had_any |= lower(guard);
    }
    return had_any;
}

bool guards_admit(uintptr_t address)
{
    const bool was_guarded = lower(guard_at(address));
    if (was_guarded) {
        guards_renew();
    }
    return was_guarded;
}

void guards_renew(void)
{
    ARRAY_EACH (guard, &guards) {
        if (guard->protection != 0) {
            protect(guard);
        }
    }
}
