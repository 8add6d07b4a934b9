/* Block sizes for the allocators: steps of 16 bytes up to 128, then four to each doubling. */
#pragma once

#include <stddef.h>

enum {
    SIZE_CLASS_COUNT = 8 + 4 * 35 /* reaches past the size of a region */
};

/* `size` must not be 0. */
static inline size_t size_class_of(size_t size)
{
    if (size <= 128) {
        return (size - 1) / 16;
    }
    const size_t power = 63 - (size_t)__builtin_clzl(size - 1);
    return 4 * (power - 6) + ((size - 1) >> (power - 2));
}

static inline size_t size_class_bytes(size_t size_class)
{
    return size_class < 8 ? 16 * (size_class + 1) : (size_class % 4 + 5) << (size_class / 4 + 3);
}
