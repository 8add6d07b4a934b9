/* Tells which pages of some of the running guest's memory have been written. */
#pragma once

#include <stddef.h>

struct dirty_pages;

/* Follows a range for the rest of the run. Returns NULL unless it is in private memory that is no
 * stack. */
struct dirty_pages *dirty_follow(const void *start, size_t size);

/* Visits each part of the range that may have changed since the last call, or since it began to be
 * followed. */
void dirty_collect(struct dirty_pages *pages,
                   void (*visit)(void *context, size_t offset, size_t size), void *context);
