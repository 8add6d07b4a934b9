/* malloc and its relatives. In a process with instrumented code each block gets a margin, and the
 * engine hears of it. In any other they only pass the call on. */
#include "engine/guest/heap.h"
#include "engine/guest/interpose.h"
#include "engine/guest/sanitizer_runtime.h"
#include "engine/guest/watch.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/user.h>

enum {
    /* Up to this, a margin and the next header are as large as the block, so that they hold one
     * more item of most arrays. */
    GAP_BYTES_MAX = 128
};

struct memory_watch memory_watch;

/* Before the program's own constructors, which may allocate. */
__attribute__((constructor(101))) static void offer_watch(void)
{
    gate_watch_memory(&memory_watch, heap_may_be_watched());
}

static inline bool is_watched(void)
{
    return __builtin_expect(memory_watch.has_blocks, 0) && !GATE->heap.is_diverted;
}

static inline bool watches_new_blocks(void)
{
    return is_watched() && !GATE->heap.is_libcs;
}

/* With its header it is a multiple of the alignment, so glibc leaves no gap before the next. A size
 * that no allocator could give stays as it is, and ASan has margins of its own. */
static size_t capacity_for(size_t size)
{
    const size_t gap = MIN(MAX(size, BLOCK_MARGIN_BYTES_MIN + BLOCK_HEADER_BYTES), GAP_BYTES_MAX);
    return size > PTRDIFF_MAX || asan_is_present()
               ? size
               : roundup(size + gap, (size_t)BLOCK_ALIGNMENT_BYTES) - BLOCK_HEADER_BYTES;
}

static void *report(bt_site site, void *block, size_t size, size_t capacity)
{
    if (block != NULL) {
        gate_block_add(site, block, size, capacity);
    }
    return block;
}

static inline void *allocate(bt_site site, size_t size, size_t capacity)
{
    void *block = gate_block_reuse(site, size, capacity);
    return block != NULL ? block : report(site, heap_malloc(capacity), size, capacity);
}

/* These are apart, so that a call that is only passed on needs no frame. */
#define APART __attribute__((noinline)) static
/* ASan finds the caller by frame pointers. */
#define KEEP_FRAME_POINTER() __asm__ volatile("" : : "r"(__builtin_frame_address(0)))

APART void *allocate_watched(bt_site site, size_t size)
{
    KEEP_FRAME_POINTER();
    return allocate(site, size, capacity_for(size));
}

APART void *allocate_zeroed(bt_site site, size_t size)
{
    KEEP_FRAME_POINTER();
    const size_t capacity = capacity_for(size);
    void *block = gate_block_reuse(site, size, capacity);
    return block != NULL ? memset(block, 0, size)
                         : report(site, heap_calloc(1, capacity), size, capacity);
}

APART void release(bt_site site, void *block)
{
    KEEP_FRAME_POINTER();
    for (void *due = gate_block_free(site, block); due != NULL; due = gate_block_free(site, NULL)) {
        heap_free(due);
    }
}

APART void *resize(bt_site site, void *block, size_t size)
{
    KEEP_FRAME_POINTER();
    if (block == NULL) {
        return allocate_watched(site, size);
    }
    if (size == 0) {
        release(site, block);
        return NULL;
    }
    if (gate_block_resize(site, block, size)) {
        return block;
    }
    const size_t old_size = gate_block_size(block);
    if (old_size == SIZE_MAX) {
        return report(site, heap_realloc(block, capacity_for(size)), size, capacity_for(size));
    }
    /* Room to grow, or a buffer that gains a little at a time would be copied every time. */
    const bool grows = size > PAGE_SIZE && size > old_size && size <= PTRDIFF_MAX;
    void *moved =
        allocate(site, size, capacity_for(size + (grows && !asan_is_present() ? size / 4 : 0)));
    if (moved != NULL) {
        memcpy(moved, block, MIN(old_size, size));
        release(site, block);
    }
    return moved;
}

INTERPOSER void *malloc(size_t size)
{
    return watches_new_blocks() ? allocate_watched(SITE_OF_CALLERS, size) : heap_malloc(size);
}

INTERPOSER void *calloc(size_t count, size_t size)
{
    size_t total = 0;
    return watches_new_blocks() && !__builtin_mul_overflow(count, size, &total)
               ? allocate_zeroed(SITE_OF_CALLERS, total)
               : heap_calloc(count, size);
}

INTERPOSER void free(void *block)
{
    if (is_watched() && block != NULL) {
        release(SITE_OF_CALLERS, block);
    } else {
        heap_free(block);
    }
}

/* The heap that libc has while it makes a thread is not for the run's blocks, and a block that the
 * engine knows must not move unseen. */
INTERPOSER void *realloc(void *block, size_t size)
{
    return watches_new_blocks() || (is_watched() && gate_block_size(block) != SIZE_MAX)
               ? resize(SITE_OF_CALLERS, block, size)
               : heap_realloc(block, size);
}

INTERPOSER size_t malloc_usable_size(void *block)
{
    const size_t size = is_watched() ? gate_block_size(block) : SIZE_MAX;
    return size != SIZE_MAX ? size : heap_malloc_usable_size(block);
}

#define ALIGNED(size, call, ...)                                                                   \
    (watches_new_blocks()                                                                          \
         ? report(SITE_OF_CALLERS, call(__VA_ARGS__ capacity_for(size)), size, capacity_for(size)) \
         : call(__VA_ARGS__ size))

INTERPOSER void *aligned_alloc(size_t alignment, size_t size)
{
    return ALIGNED(size, heap_aligned_alloc, alignment, );
}

INTERPOSER void *memalign(size_t alignment, size_t size)
{
    return ALIGNED(size, heap_memalign, alignment, );
}

INTERPOSER void *valloc(size_t size)
{
    return ALIGNED(size, heap_valloc, );
}

INTERPOSER void *pvalloc(size_t size)
{
    const size_t whole = size > PTRDIFF_MAX ? size : roundup(size, PAGE_SIZE);
    return ALIGNED(whole, heap_pvalloc, );
}

INTERPOSER int posix_memalign(void **result, size_t alignment, size_t size)
{
    REPORT_WRITE(result);
    if (!watches_new_blocks()) {
        return heap_posix_memalign(result, alignment, size);
    }
    const int error = heap_posix_memalign(result, alignment, capacity_for(size));
    report(SITE_OF_CALLERS, error == 0 ? *result : NULL, size, capacity_for(size));
    return error;
}
