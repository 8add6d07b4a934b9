/* malloc for the program under test. In a run, the order of its addresses and the bytes of a fresh
 * block are functions of the seed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ends the time before the first run. Returns the bytes used so far, from REGION_EARLY_HEAP on. */
size_t heap_seal(void);
/* Wipes what the last run used. */
void heap_reset(uint64_t seed, size_t limit);
bool heap_was_used(void);
/* The bytes that this run has used, from REGION_HEAP on. */
size_t heap_measure(void);

/* Zeroed, and never from ASan, whose later addresses would depend on it. Before the first run. */
void *heap_allocate_unchecked(size_t size);

/* While diverted, malloc leaves the run's heap alone: for code that only a recording calls. Returns
 * the setting that it replaces. */
bool heap_divert(bool diverts);
