#include "engine/memory/snapshot.h"

#include "engine/memory/image.h"
#include "engine/memory/pages.h"
#include "engine/memory/space.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

/* See worker.ld. */
extern char state_start[] __asm__("__start_backtick_state");
extern char state_end[] __asm__("__stop_backtick_state");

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
    keep(state_start, state_end);
    view_freeze(&engine);
}

void snapshot_restore(void)
{
    slot_reset(&engine_slot, &engine);
    space_reset_all();
    image_drop_those_of_the_run();
}

bool snapshot_admit(const void *address)
{
    return slot_admit(&engine_slot, (uintptr_t)address) || space_admit((uintptr_t)address);
}
