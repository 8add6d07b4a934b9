/* The accesses that libc's functions make (guest/shim/stand_in.h). A function makes them all at
 * once, whereas each report may be a point, so the step that it runs in is told of them again. */
#include "engine/accesses/access.h"
#include "engine/accesses/memory_errors.h"
#include "engine/accesses/race.h"
#include "engine/accesses/shadow.h"
#include "engine/accesses/shared_sites.h"
#include "engine/core/run.h"
#include "engine/core/sight.h"
#include "engine/core/step.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate_accesses.h"
#include "engine/protocol/gate_memory.h"
#include "engine/protocol/operation.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    LARGE_BYTES = 4096,
    /* Each page is looked up, and a reservation may be of any size. */
    MAPPING_BYTES_MAX = 1 << 30,
};

bool gate_libc_access(bt_site site, enum operation_kind kind, const void *address, size_t size,
                      enum access_moment moment, bool is_below_stack)
{
    const struct operation operation = {kind, address, size};
    const bool is_in_thread = access_is_between_threads(address);
    /* Where every access is a point, the ticks are to be those of the scripts that count them. */
    if (is_in_thread && shared_sites_are_all()) {
        moment = ACCESS_IMMINENT;
    }
    if (is_in_thread && moment != ACCESS_TO_COME) {
        step_touch(address, size, operation_writes(kind));
    }
    /* With nobody to race with, the shadow of a large buffer would be all cost. */
    const bool needs_no_shadow = size >= LARGE_BYTES && !run.has_threads && !every_task_races;
    if (moment == ACCESS_IMMINENT || (needs_no_shadow && !is_in_thread && !is_below_stack)) {
        run.site = site;
        memory_errors_check(operation);
        if (is_in_thread && !shadow_has_seen(operation)) {
            race_check(operation, shared_sites_key(site), false);
        }
        return false;
    }
    const uint64_t points = is_in_thread ? thread_current()->points_passed : 0;
    (is_below_stack ? gate_access_below_stack : gate_access)(site, kind, address, size);
    return is_in_thread && thread_current()->points_passed != points;
}

/* It is no race, but the accesses that nothing orders with it must become points. */
void gate_mapping_changes(bt_site site, const void *start, size_t size)
{
    if (access_is_between_threads(start)) {
        run.site = site;
        sight_catch_up();
        const size_t mapped = user_measure((long)start, MIN(size, MAPPING_BYTES_MAX), PROT_NONE);
        race_note_bystander(
            (struct operation){OPERATION_FREE, start, round_up(mapped, PAGE_BYTES)});
    }
}

size_t gate_measure_readable(const void *start, size_t size)
{
    return user_measure((long)start, size, PROT_READ);
}
