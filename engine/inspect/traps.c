#include "engine/inspect/traps.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "engine/base/list.h"
#include "engine/inspect/modules.h"
#include "engine/memory/area.h"
#include "engine/memory/image.h"
#include "engine/memory/pages.h"
#include "engine/memory/space.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"
#include "engine/protocol/inspection.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    BREAKPOINT = 0xcc,
    RANGES_MAX = 1 << 16
};

struct breakpoint {
    uintptr_t address;
    uint64_t module;
    uint8_t true_byte;
    bool is_planted;
    bool is_checked; /* it does not lie past the end of a file */
};

struct code_range {
    uintptr_t start, end;
};

/* The tables are mapped apart, since a signal may interrupt the engine's allocator. */
static PERSISTENT struct {
    long memory; /* a descriptor, which can write what is read-only */
    struct breakpoint *breakpoints, once;
    size_t breakpoint_count;
    struct code_range *withheld;
    size_t withheld_count;
} traps;

void traps_start(void)
{
    if (traps.breakpoints == NULL) {
        traps.breakpoints = region_map_anywhere(INSPECTION_PROBES_MAX * sizeof *traps.breakpoints);
        traps.withheld = region_map_anywhere(RANGES_MAX * sizeof *traps.withheld);
    } else {
        SYSTEM_CALL(SYS_close, traps.memory);
    }
    const long first = SYSTEM_CALL(SYS_openat, AT_FDCWD, (long)"/proc/self/mem", O_RDWR);
    traps.memory = SYSTEM_CALL(SYS_fcntl, first, F_DUPFD_CLOEXEC, IMAGE_FIRST_DESCRIPTOR);
    SYSTEM_CALL(SYS_close, first);
    if (traps.memory < 0) {
        system_die("the worker cannot open /proc/self/mem");
    }
}

size_t traps_read(uintptr_t address, void *bytes, size_t size)
{
    const long count =
        SYSTEM_CALL(SYS_pread64, traps.memory, (long)bytes, (long)size, (long)address);
    return count < 0 ? 0 : (size_t)count;
}

void traps_write(uintptr_t address, uint8_t byte)
{
    if (SYSTEM_CALL(SYS_pwrite64, traps.memory, (long)&byte, 1, (long)address) != 1) {
        system_die("this kernel does not let the worker write a breakpoint through /proc/self/mem");
    }
}

const struct area *traps_shown_area(uintptr_t address)
{
    for (struct list_link *link = spaces.first; link != NULL; link = link->next) {
        const struct view *view = space_view(CONTAINER_OF(link, struct space, link), address);
        const struct area *area =
            view->slot->resident == view ? areas_at(&view->areas, address) : NULL;
        if (area != NULL) {
            return area;
        }
    }
    return NULL;
}

/* Code that a program makes or changes itself is left alone. */
static bool is_code_of_file(const struct area *area)
{
    return area != NULL && (area->flags & AREA_SHARED) == 0 &&
           area->protection == (PROT_READ | PROT_EXEC) && area->image != NULL;
}

static void plant(struct breakpoint *breakpoint)
{
    if (!breakpoint->is_planted && is_code_of_file(traps_shown_area(breakpoint->address)) &&
        modules_match(breakpoint->address, breakpoint->module) &&
        (breakpoint->is_checked ||
         traps_read(breakpoint->address, &breakpoint->true_byte, 1) == 1)) {
        breakpoint->is_checked = true;
        breakpoint->true_byte = *(const uint8_t *)breakpoint->address;
        /* Several probes may have one address. */
        breakpoint->is_planted = breakpoint->true_byte != BREAKPOINT;
        traps_write(breakpoint->address, BREAKPOINT);
    }
}

static bool lift(struct breakpoint *breakpoint)
{
    const bool was_planted = breakpoint->is_planted;
    if (was_planted) {
        traps_write(breakpoint->address, breakpoint->true_byte);
        breakpoint->is_planted = false;
    }
    return was_planted;
}

void traps_clear(void)
{
    traps_lift();
    traps.breakpoint_count = 0;
}

void traps_add(uintptr_t address, uint64_t module)
{
    INVARIANT(traps.breakpoint_count < INSPECTION_PROBES_MAX);
    traps.breakpoints[traps.breakpoint_count++] = (struct breakpoint){address, .module = module};
}

bool traps_plant(uintptr_t except)
{
    bool has_exception = false;
    lift(&traps.once);
    for (size_t at = 0; at < traps.breakpoint_count; at++) {
        struct breakpoint *breakpoint = &traps.breakpoints[at];
        if (breakpoint->address == except) {
            has_exception = true;
            lift(breakpoint);
        } else {
            plant(breakpoint);
        }
    }
    return has_exception;
}

bool traps_lift(void)
{
    bool had_any = lift(&traps.once);
    for (size_t at = 0; at < traps.breakpoint_count; at++) {
        had_any |= lift(&traps.breakpoints[at]);
    }
    return had_any;
}

bool traps_is_planted(uintptr_t address)
{
    for (size_t at = 0; at < traps.breakpoint_count; at++) {
        if (traps.breakpoints[at].address == address && traps.breakpoints[at].is_planted) {
            return true;
        }
    }
    return traps.once.is_planted && traps.once.address == address;
}

void traps_plant_once(uintptr_t address)
{
    if (!traps_is_planted(address)) {
        lift(&traps.once);
        traps.once = (struct breakpoint){.address = address};
        plant(&traps.once);
    }
}

static void withhold_view(const struct view *view)
{
    if (view->slot->resident != view) {
        return;
    }
    ARRAY_EACH (area, &view->areas) {
        if (is_code_of_file(area) && traps.withheld_count < RANGES_MAX) {
            traps.withheld[traps.withheld_count++] = (struct code_range){area->start, area->end};
            region_protect((void *)area->start, area->end - area->start, PROT_READ);
        }
    }
}

void traps_withhold_code(void)
{
    if (traps.withheld_count > 0) {
        return;
    }
    for (struct list_link *link = spaces.first; link != NULL; link = link->next) {
        const struct space *space = CONTAINER_OF(link, struct space, link);
        withhold_view(&space->own);
        withhold_view(&space->common);
    }
}

void traps_release_code(void)
{
    for (; traps.withheld_count > 0; traps.withheld_count--) {
        const struct code_range range = traps.withheld[traps.withheld_count - 1];
        region_protect((void *)range.start, range.end - range.start, PROT_READ | PROT_EXEC);
    }
}

bool traps_is_withheld(uintptr_t address)
{
    for (size_t at = 0; at < traps.withheld_count; at++) {
        if (address >= traps.withheld[at].start && address < traps.withheld[at].end) {
            return true;
        }
    }
    return false;
}
