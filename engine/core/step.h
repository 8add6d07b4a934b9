/* The footprint of the running tick: what it has done that another's could depend on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The address is one of the running guest's. */
static inline void step_touch(const void *address, size_t size, bool writes)
{
    (void)address, (void)size, (void)writes;
}

static inline void step_touch_everything(void)
{
}
