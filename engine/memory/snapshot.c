#include "engine/memory/snapshot.h"

#include "engine/memory/image.h"
#include "engine/memory/pages.h"
#include "engine/memory/space.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

#include <string.h>

/* See worker.ld. */
extern char state_start[] __asm__("__start_backtick_state");
extern char state_end[] __asm__("__stop_backtick_state");

extern char rare_state_start[] __asm__("__start_backtick_rare_state");
extern char rare_state_end[] __asm__("__stop_backtick_rare_state");

static PERSISTENT const char *first_state;
static PERSISTENT struct slot engine_slot;
static PERSISTENT struct view engine = {.slot = &engine_slot};

static void keep(char *start, char *end)
{
    view_adopt(&engine, (uintptr_t)start, (uintptr_t)end);
}

void snapshot_take(struct space *space)
{
    space_freeze(space);
    arena_end_boot(keep);
    keep(rare_state_start, rare_state_end);
    const size_t size = (size_t)(state_end - state_start);
    first_state = memcpy(region_map_anywhere(size), state_start, size);
    view_freeze(&engine);
}

void snapshot_restore(void)
{
    memcpy(state_start, first_state, (size_t)(state_end - state_start));
    slot_reset(&engine_slot, &engine);
    space_reset_all();
    image_drop_those_of_the_run();
}

bool snapshot_admit(const void *address)
{
    return slot_admit(&engine_slot, (uintptr_t)address) || space_admit((uintptr_t)address);
}
