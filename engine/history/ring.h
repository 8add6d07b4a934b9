/* Circular lists of small numbers. Removals are undone in the opposite order, for which a node
 * needs only the links that it still has (Knuth's dancing links). */
#pragma once

#include "engine/base/array.h"

#include <stdint.h>

struct ring_node {
    uint32_t previous, next;
};

typedef ARRAY(struct ring_node) ring_array;

/* Makes `count` nodes, each a list by itself. Some of them serve as heads. */
static inline void ring_begin(ring_array *ring, size_t count)
{
    array_reserve(ring, count);
    for (uint32_t at = 0; at < count; at++) {
        ring->items[at] = (struct ring_node){at, at};
    }
    ring->count = count;
}

static inline void ring_remove(ring_array *ring, uint32_t node)
{
    const struct ring_node links = ring->items[node];
    ring->items[links.previous].next = links.next;
    ring->items[links.next].previous = links.previous;
}

static inline void ring_restore(ring_array *ring, uint32_t node)
{
    const struct ring_node links = ring->items[node];
    ring->items[links.previous].next = node;
    ring->items[links.next].previous = node;
}

static inline void ring_append(ring_array *ring, uint32_t head, uint32_t node)
{
    ring->items[node] = (struct ring_node){ring->items[head].previous, head};
    ring_restore(ring, node);
}

#define RING_EACH(node, ring, head)                                                                \
    for (uint32_t node = (ring)->items[head].next; (node) != (head);                               \
         (node) = (ring)->items[node].next)
