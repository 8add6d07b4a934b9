/* The system calls that map memory. */
#pragma once

#include "engine/memory/area.h"

/* Maps an area of this size where mmap would, given an address and MAP_FIXED or its kin in `flags`.
 * A shared one with no image gets a new one. Returns the address or a negative errno. */
long mappings_add(struct area area, size_t size, long address, long flags);

/* How many areas of all processes map this image and pass a test. It accepts NULL. */
size_t mappings_count(const struct image *image, bool (*is_meant)(const struct area *area));
