/* Arithmetic on counts. */
#pragma once

#include <stdint.h>

static inline uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit > used ? limit - used : 0;
}

static inline uint64_t larger(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

static inline uint64_t smaller(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}
