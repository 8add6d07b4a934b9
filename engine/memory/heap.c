/* Each size class takes a few slots at a time from the end of the heap and hands them out in an
 * order drawn from the seed. Freed blocks are reused within their class. */
#include "engine/memory/heap.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/base/memory.h"
#include "engine/memory/sanitizer.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/platform/size_class.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    /* Past these sizes, touching every page costs more than it is likely to find. */
    FILLED_BYTES_MAX = 64 << 10,
    WIPED_BYTES_MAX = 2 << 20,
};

enum block_state {
    BLOCK_LIVE = 0x6c697665,
    BLOCK_FREE = 0x66726565,
    BLOCK_ALIGNED = 0x616c6967, /* inside a live block, `size` bytes from its start */
    BLOCK_DIVERTED = 0x64697665,
};

struct header {
    union {
        size_t size;
        struct header *next_free;
    };
    uint32_t size_class;
    uint32_t state;
};

struct size_class {
    struct header *free;
    char *slots;
    unsigned unused_slots; /* a bit for each */
};

static PERSISTENT struct {
    char *start, *next, *end;
    uint64_t seed, draws;
    bool is_diverted;
    size_t classes_used;
    struct size_class classes[SIZE_CLASS_COUNT];
} heap;

static void move_to(enum region region, size_t limit)
{
    heap.start = heap.next = region_start(region);
    heap.end = heap.start + limit;
    heap.draws = 0;
    while (heap.classes_used > 0) {
        heap.classes[--heap.classes_used] = (struct size_class){0};
    }
}

static char *extend(size_t size)
{
    /* The dynamic linker allocates before any constructor could have prepared for it. */
    if (heap.start == NULL) {
        region_map(REGION_EARLY_HEAP, 2 * REGION_BYTES, PROT_READ | PROT_WRITE);
        move_to(REGION_EARLY_HEAP, REGION_BYTES);
    }
    if (size > (size_t)(heap.end - heap.next)) {
        run_exceed(LIMIT_HEAP_BYTES);
    }
    heap.next += size;
    return heap.next - size;
}

size_t heap_seal(void)
{
    const size_t used = (size_t)(extend(0) - region_start(REGION_EARLY_HEAP));
    move_to(REGION_HEAP, 0);
    heap.is_diverted = true;
    return round_up(used, PAGE_BYTES);
}

void heap_reset(uint64_t seed, size_t limit)
{
    /* Before heap_seal this would wipe the blocks that the snapshot keeps. */
    INVARIANT(heap.start == region_start(REGION_HEAP) && limit <= REGION_BYTES);
    if (heap_was_used()) {
        /* A little more than was handed out, in case the last block was overrun. */
        const size_t used = (size_t)(heap.next - heap.start) + 256;
        memset(heap.start, 0, used < WIPED_BYTES_MAX ? used : WIPED_BYTES_MAX);
        if (used > WIPED_BYTES_MAX) {
            region_discard(heap.start + WIPED_BYTES_MAX, used - WIPED_BYTES_MAX);
        }
    }
    move_to(REGION_HEAP, limit);
    heap.seed = seed;
    heap.is_diverted = false;
}

bool heap_was_used(void)
{
    return heap.next != heap.start;
}

size_t heap_measure(void)
{
    return (size_t)(heap.next - heap.start);
}

bool heap_divert(bool diverts)
{
    const bool diverted = heap.is_diverted;
    heap.is_diverted = diverts;
    return diverted;
}

static struct header *take_slot(struct size_class *size_class, size_t bytes, uint64_t bits)
{
    if (size_class->unused_slots == 0) {
        /* Fewer at a time of larger blocks: 8, 4, 2 or 1. */
        const unsigned count = 8U >> ((bytes > 1024) + (bytes > 16384) + (bytes > 131072));
        size_class->slots = extend(count * bytes);
        size_class->unused_slots = (1U << count) - 1;
    }
    unsigned later = size_class->unused_slots;
    for (uint64_t skip = hash_below(bits, (uint64_t)__builtin_popcount(later)); skip > 0; skip--) {
        later &= later - 1;
    }
    const unsigned slot = (unsigned)__builtin_ctz(later);
    size_class->unused_slots &= ~(1U << slot);
    return (struct header *)(void *)(size_class->slots + slot * bytes);
}

/* With ASan linked in, its allocator serves the program, since that is how it knows of blocks. */
static bool forwards(void)
{
    return sanitizer_checks_addresses() && !heap.is_diverted;
}

static bool is_forwarded(const void *block)
{
    return sanitizer_checks_addresses() && !region_holds(REGION_EARLY_HEAP, block) &&
           !region_holds(REGION_CONTAINERS, block) && !region_holds(REGION_PERSISTENT, block);
}

/* A block holds what it would in a plain build, so that a run that reads it goes the same way. */
__attribute__((noinline)) static void *allocate_checked(size_t alignment, size_t size, bool zeroed)
{
    /* Asks for a frame pointer, by which ASan finds the caller. */
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
    const uint64_t bits = hash_at(heap.seed, ++heap.draws);
    if (zeroed) {
        return asan_calloc(1, size);
    }
    void *block = alignment == 0 ? asan_malloc(size) : asan_memalign(alignment, size);
    return block == NULL ? NULL
                         : memset(block, (int)(bits & 0xff),
                                  size < FILLED_BYTES_MAX ? size : FILLED_BYTES_MAX);
}

static void *allocate_own(size_t size, bool zeroed)
{
    if (size >= REGION_BYTES) {
        errno = ENOMEM;
        return NULL;
    }
    if (heap.is_diverted) {
        struct header *header = memory_resize(NULL, 0, sizeof *header + size);
        *header = (struct header){.size = size, .state = BLOCK_DIVERTED};
        return memset(header + 1, 0, size);
    }
    const size_t index = size_class_of(sizeof(struct header) + size);
    INVARIANT(index < SIZE_CLASS_COUNT);
    const uint64_t bits = hash_at(heap.seed, ++heap.draws);
    struct size_class *size_class = &heap.classes[index];
    struct header *header = size_class->free;
    const bool is_reused = header != NULL;
    if (is_reused) {
        if (header->state != BLOCK_FREE) {
            run_crash("the heap is corrupt: something wrote outside its block");
        }
        size_class->free = header->next_free;
    } else {
        header = take_slot(size_class, size_class_bytes(index), bits);
        heap.classes_used = index < heap.classes_used ? heap.classes_used : index + 1;
    }
    *header = (struct header){.size = size, .size_class = (uint32_t)index, .state = BLOCK_LIVE};
    const size_t filled =
        size < FILLED_BYTES_MAX || (zeroed && is_reused) ? size : FILLED_BYTES_MAX;
    return memset(header + 1, zeroed ? 0 : (int)(bits & 0xff), filled);
}

static inline void *allocate(size_t size, bool zeroed)
{
    return forwards() && size < REGION_BYTES ? allocate_checked(0, size, zeroed)
                                             : allocate_own(size, zeroed);
}

void *heap_allocate_unchecked(size_t size)
{
    return allocate_own(size, true);
}

static struct header *header_of(void *block, const char *call)
{
    struct header *header = (struct header *)block - 1;
    if (header->state == BLOCK_FREE) {
        run_crash("double free: %s was given a block that was already freed", call);
    }
    if (header->state != BLOCK_ALIGNED && header->state != BLOCK_DIVERTED &&
        (header->state != BLOCK_LIVE || header->size_class >= SIZE_CLASS_COUNT)) {
        run_crash("%s of a pointer that malloc did not return, or of a block whose neighbour was "
                  "overrun",
                  call);
    }
    return header;
}

static void release(void *block)
{
    struct header *header = header_of(block, "free");
    if (header->state == BLOCK_ALIGNED) {
        header->state = BLOCK_FREE;
        header = header_of((char *)block - header->size, "free");
    }
    if (header->state == BLOCK_DIVERTED) {
        memory_resize(header, sizeof *header + header->size, 0);
    } else if (!heap.is_diverted) {
        header->state = BLOCK_FREE;
        /* Where an early block lies depends on the environment, so a run never gets one. */
        if ((char *)header >= heap.start) {
            header->next_free = heap.classes[header->size_class].free;
            heap.classes[header->size_class].free = header;
        }
    }
}

static size_t size_of(void *block, const char *call)
{
    const struct header *header = header_of(block, call);
    return header->state != BLOCK_ALIGNED
               ? header->size
               : header_of((char *)block - header->size, call)->size - header->size;
}

static void *allocate_aligned(size_t alignment, size_t size)
{
    if (alignment == 0 || (alignment & (alignment - 1)) != 0 || alignment >= REGION_BYTES) {
        errno = EINVAL;
        return NULL;
    }
    if (forwards() && size < REGION_BYTES) {
        return allocate_checked(alignment, size, false);
    }
    char *block = allocate(size < REGION_BYTES ? size + alignment : size, false);
    const size_t offset = -(uintptr_t)block & (alignment - 1);
    if (offset == 0) {
        return block;
    }
    ((struct header *)(void *)(block + offset))[-1] =
        (struct header){.size = offset, .state = BLOCK_ALIGNED};
    return block + offset;
}

INTERPOSER void *malloc(size_t size)
{
    return allocate(size, false);
}

INTERPOSER void *calloc(size_t count, size_t size)
{
    size_t total = 0;
    return allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, true);
}

INTERPOSER void free(void *block)
{
    if (is_forwarded(block)) {
        asan_free(block);
    } else if (block != NULL) {
        release(block);
    }
}

INTERPOSER void *realloc(void *block, size_t size)
{
    if (block == NULL) {
        return allocate(size, false);
    }
    if (is_forwarded(block)) {
        return asan_realloc(block, size);
    }
    const size_t old_size = size_of(block, "realloc");
    if (size == 0) {
        release(block);
        return NULL;
    }
    struct header *header = (struct header *)block - 1;
    if (header->state == BLOCK_LIVE && size < REGION_BYTES &&
        size_class_of(sizeof *header + size) == header->size_class) {
        header->size = size;
        return block;
    }
    void *moved = allocate(size, false);
    if (moved != NULL) {
        memcpy(moved, block, old_size < size ? old_size : size);
        release(block);
    }
    return moved;
}

INTERPOSER size_t malloc_usable_size(void *block)
{
    if (is_forwarded(block)) {
        return asan_usable_size(block);
    }
    return block == NULL ? 0 : size_of(block, "malloc_usable_size");
}

INTERPOSER void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size);
}

INTERPOSER void *memalign(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size);
}

INTERPOSER void *valloc(size_t size)
{
    return allocate_aligned(PAGE_BYTES, size);
}

INTERPOSER void *pvalloc(size_t size)
{
    return allocate_aligned(PAGE_BYTES, size < REGION_BYTES ? round_up(size, PAGE_BYTES) : size);
}

INTERPOSER int posix_memalign(void **result, size_t alignment, size_t size)
{
    void *block = allocate_aligned(alignment < sizeof(void *) ? 0 : alignment, size);
    if (block == NULL) {
        return errno;
    }
    *result = block;
    return 0;
}
