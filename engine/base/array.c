#include "engine/base/array.h"

#include <stdint.h>

#include "engine/base/invariant.h"

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t old_capacity = *capacity;
    const size_t doubled = old_capacity < 4 ? 8 : old_capacity * 2;
    *capacity = wanted > doubled ? wanted : doubled;
    INVARIANT(*capacity <= SIZE_MAX / item_size);
    return memory_resize_for(capacity, items, old_capacity * item_size, *capacity * item_size);
}
