#include "engine/accesses/act_callers.h"

#include "engine/accesses/frames_walk.h"
#include "engine/core/act_places.h"

#include <stddef.h>

enum {
    /* The engine's own count too. */
    FRAMES_MAX = 48
};

static const char *find_caller(const char *(*users_function_at)(uintptr_t address))
{
    struct walk walk;
    walk_begin_here(&walk);
    const char *function = NULL;
    for (int left = FRAMES_MAX; function == NULL && left > 0 && walk_step(&walk); left--) {
        function = walk.frame.owner == FRAME_OF_PROGRAM ? users_function_at(walk.frame.code) : NULL;
    }
    return function;
}

void act_callers_start(void)
{
    act_find_callers_with(find_caller);
}
