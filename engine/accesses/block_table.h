/* The heap blocks of one address space, in order of address and not overlapping. A zeroed table is
 * empty. */
#pragma once

#include "engine/base/list.h"
#include "engine/protocol/gate.h"

struct backtrace;

/* The making or the freeing of a block. */
struct block_event {
    uintptr_t code; /* the call */
    const char *actor;
    const struct backtrace *stack; /* only in a recording, and not always */
};

struct block {
    uintptr_t start;
    size_t size, capacity; /* as protocol/gate_memory.h has them */
    struct block *children[2];
    bool is_freed, is_from_boot;
    struct block_event made, freed;
    struct list_link link; /* among the freed */
};

struct block_table {
    struct block *root;
    struct block *latest; /* that was found, or NULL */
    struct list freed;    /* oldest first */
    size_t freed_bytes;
};

/* Whether the address is in the block, its header or its margin. */
static inline bool block_spans(const struct block *block, uintptr_t address)
{
    return address + BLOCK_HEADER_BYTES - block->start < BLOCK_HEADER_BYTES + block->capacity;
}

/* The nearest that begins at or before the address, and the nearest that begins after it. */
struct block_neighbours {
    struct block *before, *after;
};
struct block_neighbours block_table_around(const struct block_table *table, uintptr_t address);

/* The one that spans the address, or NULL. */
struct block *block_table_find(struct block_table *table, uintptr_t address);

/* Any that it overlaps were given back unseen, and are dropped. */
struct block *block_table_add(struct block_table *table, uintptr_t start, size_t capacity);
void block_table_remove(struct block_table *table, struct block *block);
void block_table_set_freed(struct block_table *table, struct block *block, bool is_freed);

struct block_table block_table_copy(const struct block_table *table);
