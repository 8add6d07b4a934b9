/* The growable array. A zeroed one is empty; growing moves the items. Macros may evaluate the
 * array argument more than once. */
#pragma once

#include "engine/base/memory.h"

#include <stddef.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_LENGTH(fixed) (sizeof(fixed) / sizeof((fixed)[0]))
#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `wanted` items in all. */
#define array_reserve(array, wanted)                                                               \
    ((wanted) > (array)->capacity                                                                  \
         ? (void)((array)->items = array_grow((array)->items, &(array)->capacity, (wanted),        \
                                              ARRAY_ITEM_SIZE(array)))                             \
         : (void)0)

/* The item must not be read from the array itself, nor from its count. */
#define array_push(array, ...)                                                                     \
    (array_reserve(array, (array)->count + 1),                                                     \
     (void)((array)->items[(array)->count++] = (__VA_ARGS__)))

/* Pushes each item of one array onto another. */
#define array_append(to, from)                                                                     \
    do {                                                                                           \
        ARRAY_EACH (appended, from) {                                                              \
            array_push(to, *appended);                                                             \
        }                                                                                          \
    } while (0)

#define array_last(array) ((array)->items[(array)->count - 1])

#define array_free(array)                                                                          \
    ((array)->items =                                                                              \
         memory_resize((array)->items, (array)->capacity * ARRAY_ITEM_SIZE(array), 0),             \
     (void)((array)->count = (array)->capacity = 0))

/* Declares `item` as a pointer to each item in turn. */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item != NULL && item < (array)->items + (array)->count; item++)

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
/* array_free for SCOPED. Only the supervisor has it, since the engine's allocator needs the size.
 */
void array_release(void *array);
