/* Where the worker keeps things.
 *
 * An ordinary static variable belongs to the run: it is put back, with the program's own, before
 * the next. One marked PERSISTENT is not. Everything that the program can see the address of lives
 * in a region at a fixed address, so that pointers are the same in every process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERSISTENT __attribute__((section("backtick_persistent")))
extern char persistent_start[] __asm__("__start_backtick_persistent");
extern char persistent_end[] __asm__("__stop_backtick_persistent");

/* For a large static that few runs write. Kept apart, it lets the rest share one page to put back.
 */
#define RARELY_WRITTEN __attribute__((section(".bss.backtick_rare")))
#define EXPORTED __attribute__((visibility("default"), used))
/* An interposer is the engine's version of a function of libc. It is weak, so that a program may
 * still define its own. */
#define INTERPOSER EXPORTED __attribute__((weak))

enum {
    PAGE_BYTES = 4096
};

enum region {
    REGION_EARLY_HEAP, /* malloc before the first run */
    REGION_HEAP,
    REGION_OBJECTS,
    REGION_CONTAINERS,
    REGION_PERSISTENT,
    REGION_MAPPINGS, /* the program's own */
    REGION_STACKS,   /* last, because it is larger than the rest */
};

#define ADDRESS_SPACE_BYTES ((size_t)1 << 47)
#define REGION_BYTES ((size_t)1 << 41)

static inline char *region_start(enum region region)
{
    /* Above AddressSanitizer's shadow and below everything that the kernel places. */
    return (char *)(uintptr_t)0x200000000000 + (size_t)region * REGION_BYTES;
}

static inline bool region_holds(enum region region, const void *address)
{
    return (uintptr_t)address - (uintptr_t)region_start(region) < REGION_BYTES;
}

/* Whether the engine mapped it, in a region or by region_map_anywhere. */
bool region_any_holds(const void *address);

static inline size_t round_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

/* Reserves address space at the region's start, or ends the process saying why it cannot. */
void region_map(enum region region, size_t size, int protection);
/* The same, writable and wherever there is room. */
void *region_map_anywhere(size_t size);
struct mapping {
    char *start, *end;
    bool is_shared;
};

/* Visits each of the process's writable mappings, apart from the main stack. It allocates
 * nothing. */
void region_visit_writable(void (*visit)(void *context, struct mapping mapping), void *context);

/* The part of a mapping that is in a region, which may be empty. The kernel lists neighbours as
 * one. */
struct mapping region_clip(enum region region, struct mapping mapping);

/* False if the kernel allows the process no more mappings. */
bool region_protect(const void *start, size_t size, int protection);
/* Makes whole pages read as zero, and gives their memory back. */
void region_discard(void *start, size_t size);
