/* Frozen hashes. Seeds, and so stored scripts and traces, depend on every bit of these. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HASH_GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* XXH3, 64 bits. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);
uint64_t hash_string(const char *string, uint64_t seed);

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014): a bijection. */
static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* The value at `position` in the SplitMix64 stream that starts from `seed`. */
static inline uint64_t hash_at(uint64_t seed, uint64_t position)
{
    return hash_mix(seed + position * HASH_GOLDEN);
}

/* Scales 64 random bits to a number below `bound`. */
static inline uint64_t hash_below(uint64_t bits, uint64_t bound)
{
    return (uint64_t)(((__uint128_t)bits * bound) >> 64);
}
