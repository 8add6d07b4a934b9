/* A priority queue, least first, from which any member can be removed. A zeroed one is empty. */
#pragma once

#include "engine/base/array.h"

#include <stdint.h>

/* Embed one, zeroed. */
struct queue_link {
    size_t place; /* from 1; 0 while it is in no queue */
};

/* Heaps are not stable, so `tie` must settle the order of equal keys. */
struct queue_entry {
    uint64_t key, tie;
    struct queue_link *link;
};

/* The least is items[0]. */
struct queue {
    struct queue_entry *items;
    size_t count, capacity;
};

void queue_add(struct queue *heap, struct queue_entry entry);
/* Accepts a member that is not in it. */
void queue_remove(struct queue *heap, struct queue_link *link);
