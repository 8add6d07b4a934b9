/* Finds the variable that a clue (protocol/place.h) begins at. */
#pragma once

#include "engine/base/map.h"
#include "engine/protocol/place.h"
#include "recorder/worker/symbols.h"

#include <elfutils/libdw.h>

/* What has been read so far. A zeroed one is empty. */
struct variables {
    struct map lists; /* of a module's globals, and of the locals at a place in its code */
};

struct variable {
    Dwarf_Die type;
    const char *name;
    const char *symbol; /* of a global, or NULL */
    int base;           /* what `start` counts from */
    uint64_t start, size;
};

/* Only the user's own locals count. Sets `offset` to that of the clue's slot in the variable.
 * Returns NULL if there is none. */
const struct variable *variables_find(struct variables *variables, struct symbols *symbols,
                                      const struct place_clue *clue, uint64_t *offset);
void variables_free(struct variables *variables);
