#include "engine/core/queue.h"

#include <stdbool.h>

static bool is_less(const struct queue_entry *left, const struct queue_entry *right)
{
    return ((__uint128_t)left->key << 64 | left->tie) <
           ((__uint128_t)right->key << 64 | right->tie);
}

static void put(struct queue *heap, size_t at, struct queue_entry entry)
{
    heap->items[at] = entry;
    entry.link->place = at + 1;
}

/* Fills the hole at `at`, wherever the entry then belongs. */
static void settle(struct queue *heap, size_t at, struct queue_entry entry)
{
    const struct queue_entry *items = heap->items;
    while (at > 0 && is_less(&entry, &items[(at - 1) / 2])) {
        put(heap, at, items[(at - 1) / 2]);
        at = (at - 1) / 2;
    }
    for (size_t child = 2 * at + 1; child < heap->count; child = 2 * at + 1) {
        child += child + 1 < heap->count && is_less(&items[child + 1], &items[child]);
        if (!is_less(&items[child], &entry)) {
            break;
        }
        put(heap, at, items[child]);
        at = child;
    }
    put(heap, at, entry);
}

void queue_add(struct queue *heap, struct queue_entry entry)
{
    array_reserve(heap, heap->count + 1);
    heap->count++;
    settle(heap, heap->count - 1, entry);
}

void queue_remove(struct queue *heap, struct queue_link *link)
{
    if (link->place != 0) {
        const size_t hole = link->place - 1;
        link->place = 0;
        if (hole < --heap->count) {
            settle(heap, hole, heap->items[heap->count]);
        }
    }
}
