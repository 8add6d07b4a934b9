/* Where the worker keeps things.
 *
 * An ordinary static variable belongs to the run: it is put back before the next. One marked
 * PERSISTENT is not. Everything that a program can see the address of lives in a region at a fixed
 * address, so that pointers are the same in every worker. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERSISTENT __attribute__((section("backtick_persistent")))
extern char persistent_start[] __asm__("__start_backtick_persistent");
extern char persistent_end[] __asm__("__stop_backtick_persistent");

/* For a large static that few runs write. The rest are put back whether they were written or not.
 */
#define RARELY_WRITTEN __attribute__((section(".bss.backtick_rare")))

enum {
    PAGE_BYTES = 4096
};

enum region {
    REGION_OBJECTS,
    REGION_CONTAINERS,
    REGION_PERSISTENT,
    REGION_STACKS, /* last, because it is larger than the rest */
};

#define ADDRESS_SPACE_BYTES ((size_t)1 << 47)
#define REGION_BYTES ((size_t)1 << 41)
/* The engine's own lie between these: above AddressSanitizer's allocator, and below what the kernel
 * places. */
#define REGIONS_START ((uintptr_t)0x660000000000)
#define REGIONS_END ((uintptr_t)0x7e0000000000)

static inline char *region_start(enum region region)
{
    return (char *)REGIONS_START + (size_t)region * REGION_BYTES;
}

static inline bool region_holds(enum region region, const void *address)
{
    return (uintptr_t)address - (uintptr_t)region_start(region) < REGION_BYTES;
}

static inline size_t round_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uintptr_t page_of(uintptr_t address)
{
    return address & ~(uintptr_t)(PAGE_BYTES - 1);
}

/* Reserves address space, or ends the process saying why it cannot. */
void region_map_at(void *start, size_t size, int protection);

/* The same, writable and wherever there is room. */
void *region_map_anywhere(size_t size);

/* False if the kernel allows the process no more mappings. */
bool region_protect(const void *start, size_t size, int protection);

/* How many mappings the real kernel allows the worker. */
size_t region_mappings_allowed(void);
