/* The saved bytes of one page. Copies have a pool of their own, so that how many a run has made,
 * which depends on where it started, moves no object. */
#pragma once

#include "engine/platform/region.h"

#include <stddef.h>

/* Views share one until a page differs. The slot's page holds it too. */
struct page_copy {
    _Alignas(64) char bytes[PAGE_BYTES]; /* a copy is quicker from the start of a cache line */
    size_t holds;                        /* 0 if it is frozen: it lasts as long as its snapshot */
    struct page_copy *next_free;
};

/* It has one hold, and any bytes. */
struct page_copy *page_copy_new(void);
/* These take NULL too. */
struct page_copy *page_copy_hold(struct page_copy *copy);
void page_copy_release(struct page_copy *copy);

/* A run's limit on memory leaves out the copies that its snapshot needs. Each of those changes
 * `heartbeat`, since gigabytes of them take longer than a tick may. */
void page_copy_begin_snapshot(volatile uint64_t *heartbeat);
/* Once a snapshot has been taken or restored, and only frozen copies are held. */
void page_copy_begin_run(void);
