/* A treap (Seidel and Aragon, 1996) whose priorities are hashes of the addresses. */
#include "engine/accesses/block_table.h"

#include "engine/base/hash.h"
#include "engine/base/memory.h"
#include "engine/protocol/gate_memory.h"

static uint64_t priority_of(const struct block *block)
{
    return hash_mix(block->start);
}

struct block_neighbours block_table_around(const struct block_table *table, uintptr_t address)
{
    struct block *nearest[2] = {NULL, NULL};
    for (struct block *block = table->root; block != NULL;) {
        const bool is_before = block->start <= address;
        nearest[is_before] = block;
        block = block->children[is_before];
    }
    return (struct block_neighbours){nearest[true], nearest[false]};
}

struct block *block_table_find(struct block_table *table, uintptr_t address)
{
    if (table->latest != NULL && block_spans(table->latest, address)) {
        return table->latest;
    }
    for (struct block *block = table->root; block != NULL;) {
        if (block_spans(block, address)) {
            return table->latest = block;
        }
        block = block->children[block->start <= address];
    }
    return NULL;
}

static void insert(struct block_table *table, struct block *block)
{
    const uint64_t priority = priority_of(block);
    struct block **place = &table->root;
    while (*place != NULL && priority_of(*place) > priority) {
        place = &(*place)->children[(*place)->start <= block->start];
    }
    /* What was there is split between the new one's two sides. */
    struct block **sides[2] = {&block->children[0], &block->children[1]};
    for (struct block *rest = *place; rest != NULL;) {
        const bool is_after = rest->start > block->start;
        *sides[is_after] = rest;
        sides[is_after] = &rest->children[!is_after];
        rest = rest->children[!is_after];
    }
    *sides[0] = *sides[1] = NULL;
    *place = block;
}

struct block *block_table_add(struct block_table *table, uintptr_t start, size_t capacity)
{
    for (;;) {
        struct block *last =
            block_table_around(table, start + capacity + BLOCK_HEADER_BYTES - 1).before;
        if (last == NULL || last->start + last->capacity + BLOCK_HEADER_BYTES <= start) {
            break;
        }
        block_table_remove(table, last);
    }
    struct block *block = MEMORY_NEW(struct block, .start = start, .capacity = capacity);
    insert(table, block);
    return table->latest = block;
}

void block_table_remove(struct block_table *table, struct block *block)
{
    block_table_set_freed(table, block, false);
    struct block **place = &table->root;
    while (*place != block) {
        place = &(*place)->children[(*place)->start <= block->start];
    }
    struct block *sides[2] = {block->children[0], block->children[1]};
    while (sides[0] != NULL && sides[1] != NULL) {
        const bool side = priority_of(sides[1]) > priority_of(sides[0]);
        *place = sides[side];
        place = &sides[side]->children[!side];
        sides[side] = *place;
    }
    *place = sides[sides[0] == NULL];
    table->latest = table->latest == block ? NULL : table->latest;
    memory_resize(block, sizeof *block, 0);
}

void block_table_set_freed(struct block_table *table, struct block *block, bool is_freed)
{
    if (is_freed && !block->is_freed) {
        list_append(&table->freed, &block->link);
        table->freed_bytes += block->capacity;
    } else if (!is_freed && block->is_freed) {
        list_remove(&table->freed, &block->link);
        table->freed_bytes -= block->capacity;
    }
    block->is_freed = is_freed;
}

/* NOLINTNEXTLINE(misc-no-recursion): a treap is shallow */
static struct block *copy_tree(const struct block *block)
{
    if (block == NULL) {
        return NULL;
    }
    struct block *copy = memory_resize(NULL, 0, sizeof *copy);
    *copy = *block;
    copy->is_freed = false;
    copy->link = (struct list_link){0};
    copy->children[0] = copy_tree(block->children[0]);
    copy->children[1] = copy_tree(block->children[1]);
    return copy;
}

struct block_table block_table_copy(const struct block_table *table)
{
    struct block_table copy = {.root = copy_tree(table->root)};
    LIST_EACH (link, &table->freed) {
        const uintptr_t start = CONTAINER_OF(link, struct block, link)->start;
        block_table_set_freed(&copy, block_table_find(&copy, start), true);
    }
    return copy;
}
