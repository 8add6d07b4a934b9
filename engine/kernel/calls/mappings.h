/* mmap, and what the other system calls that map memory share with it. */
#pragma once

#include "engine/kernel/call.h"
#include "engine/memory/area.h"

#include <sys/mman.h>

enum {
    MAPPINGS_CALL = CALL_PRIVATE | CALL_STAYS,
    MAPPINGS_ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC,
};

/* Gives `result`, unless the caller now has more memory than a run may. That ends the run. */
long mappings_check_limit(long result);

/* Whether RLIMIT_AS leaves room for this much more. */
bool mappings_may_add(size_t size);

/* Linux refuses one request for more than the machine has, and programs test their handling of
 * that. A limit that has been raised above it shows that the request is meant. */
bool mappings_is_vast(size_t size);

/* Maps an area of this size where mmap would, given an address and MAP_FIXED or its kin in `flags`.
 * A shared one with no image gets a new one. Returns the address or a negative errno. */
long mappings_add(struct area area, size_t size, long address, long flags);

/* How many areas of all processes map this image and pass a test. It accepts NULL. */
size_t mappings_count(const struct image *image, bool (*is_meant)(const struct area *area));
