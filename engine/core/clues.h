/* Finds what leads to an address from the variables of the running task and of the program. */
#pragma once

#include "engine/protocol/place.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CLUES_MAX = 48
};

struct clues {
    size_t count;
    struct place_clue items[CLUES_MAX];
};

struct block_extent {
    uintptr_t start; /* 0 if there is no block */
    size_t size;
};

/* `find` gives the heap block that an address is in or beside. */
void clues_find_blocks_with(struct block_extent (*find)(uintptr_t address));
struct block_extent clues_block_at(uintptr_t address);

/* For an address in a loaded file. */
void clues_find_global(uintptr_t address, struct clues *clues);
/* For any other, which takes microseconds. `block` is the one that the address was meant for. */
void clues_find(uintptr_t address, struct block_extent block, struct clues *clues);
