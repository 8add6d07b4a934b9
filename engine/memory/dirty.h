/* Tells which pages of some of the program's memory have been written, by write-protecting them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct dirty_pages;

/* Follows the whole pages within a range, for the rest of the run. Returns NULL unless the range is
 * in the program's variables or heap, whose protection is the engine's to change. */
struct dirty_pages *dirty_follow(const void *start, size_t size);

/* Visits each part of the range that may have changed since the last call, or since it began to be
 * followed. */
void dirty_collect(struct dirty_pages *pages,
                   void (*visit)(void *context, size_t offset, size_t size), void *context);

/* For the fault handler, after snapshot_admit: lets a write to a followed page go ahead. */
bool dirty_admit(const void *address);

/* Admits every page: before the kernel may write to one, and when the run ends. */
void dirty_admit_all(void);
