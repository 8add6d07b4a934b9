#include "engine/memory/page_copy.h"

#include "engine/platform/arena.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/limits.h"

#define POOL_BYTES (REGION_BYTES / 2)

static PERSISTENT struct page_copy *all;

/* Restoring a snapshot takes `used` back, which frees every later copy at once. */
static struct {
    size_t frozen, used;
    struct page_copy *free;
    volatile uint64_t *heartbeat; /* NULL unless a snapshot is being taken */
} pool;

struct page_copy *page_copy_new(void)
{
    struct page_copy *copy = pool.free;
    if (copy != NULL) {
        pool.free = copy->next_free;
    } else if ((pool.heartbeat == NULL &&
                (pool.used - pool.frozen) * PAGE_BYTES >= arena_limit()) ||
               pool.used == POOL_BYTES / sizeof *all) {
        run_exceed(LIMIT_HEAP_BYTES);
    } else {
        all = all != NULL ? all : region_map_anywhere(POOL_BYTES);
        copy = &all[pool.used++];
    }
    if (pool.heartbeat != NULL) {
        ++*pool.heartbeat;
    }
    copy->holds = 1;
    return copy;
}

struct page_copy *page_copy_hold(struct page_copy *copy)
{
    if (copy != NULL && copy->holds > 0) {
        copy->holds++;
    }
    return copy;
}

void page_copy_release(struct page_copy *copy)
{
    if (copy != NULL && copy->holds > 0 && --copy->holds == 0) {
        copy->next_free = pool.free;
        pool.free = copy;
    }
}

void page_copy_begin_snapshot(volatile uint64_t *heartbeat)
{
    pool.heartbeat = heartbeat;
}

void page_copy_begin_run(void)
{
    pool.heartbeat = NULL;
    pool.frozen = pool.used;
    pool.free = NULL;
}
