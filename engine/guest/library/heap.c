/* The allocator of the program under test. In a run, the order of its addresses and the bytes of a
 * fresh block are functions of the seed.
 *
 * Each size class takes a few slots at a time from the end of the heap and hands them out in an
 * order drawn from the seed. Freed blocks are reused within their class. */
#include "engine/guest/heap.h"

#include "engine/base/hash.h"
#include "engine/base/size_class.h"
#include "engine/guest/library/library.h"
#include "engine/guest/sanitizer_runtime.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>

enum {
    /* Past these sizes, touching every page costs more than it is likely to find. */
    FILLED_BYTES_MAX = 64 << 10,
    EARLY_CHUNK_BYTES = 1 << 20,
};

enum block_state {
    BLOCK_LIVE = 0x6c697665,
    BLOCK_FREE = 0x66726565,
    BLOCK_ALIGNED = 0x616c6967, /* inside a live block, `size` bytes from its start */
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

#define BLOCK_BYTES_MAX ((size_t)1 << 41)

struct heap {
    char *next, *end;
    uint64_t draws;
    struct size_class classes[SIZE_CLASS_COUNT];
};

struct heap_places heap_places;

/* The early one serves the constructors, and whatever else depends on the environment. The diverted
 * one lies at the start of its own memory, which is no part of the run's state. */
static struct heap of_run, early;

static size_t diverted_size(void)
{
    return MIN(heap_places.size, GATE_DIVERTED_HEAP_BYTES);
}

/* There may be no gate before the constructors have run. */
static bool is_diverted(void)
{
    return heap_places.start != NULL && GATE->heap.is_diverted;
}

static struct heap *current_heap(void)
{
    return is_diverted() ? (struct heap *)(void *)heap_places.diverted_start
           : heap_places.start == NULL || GATE->heap.is_libcs ? &early
                                                              : &of_run;
}

static struct heap *heap_of(const void *block)
{
    return (uintptr_t)block - (uintptr_t)heap_places.start < heap_places.size ? &of_run
           : (uintptr_t)block - (uintptr_t)heap_places.diverted_start < diverted_size()
               ? (struct heap *)(void *)heap_places.diverted_start
               : &early;
}

static void find_room(struct heap *heap, size_t size)
{
    if (heap == &early) {
        size = MAX(size, EARLY_CHUNK_BYTES);
        heap->next = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        heap->end = heap->next == MAP_FAILED ? heap->next : heap->next + size;
    } else if (heap->next == NULL) {
        heap->next = heap == &of_run ? heap_places.start
                                     : heap_places.diverted_start + (sizeof *heap + 15) / 16 * 16;
        heap->end = heap == &of_run ? heap->next + heap_places.size
                                    : heap_places.diverted_start + diverted_size();
    }
}

static char *extend(struct heap *heap, size_t size)
{
    if (size > (size_t)(heap->end - heap->next)) {
        find_room(heap, size);
    }
    if (size > (size_t)(heap->end - heap->next)) {
        gate_exceed_heap();
    }
    if (heap == &of_run) {
        GATE->heap.used += size;
    }
    heap->next += size;
    return heap->next - size;
}

static uint64_t draw(struct heap *heap)
{
    return hash_at(heap == &of_run ? GATE->heap.seed : 0, ++heap->draws);
}

static struct header *take_slot(struct heap *heap, struct size_class *size_class, size_t bytes,
                                uint64_t bits)
{
    if (size_class->unused_slots == 0) {
        /* Fewer at a time of larger blocks: 8, 4, 2 or 1. */
        const unsigned count = 8U >> ((bytes > 1024) + (bytes > 16384) + (bytes > 131072));
        size_class->slots = extend(heap, count * bytes);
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
    return asan_is_present() && !is_diverted();
}

static bool is_forwarded(const void *block)
{
    return asan_is_present() && heap_of(block) == &early;
}

/* A block holds what it would in a plain build, so that a run that reads it goes the same way. */
__attribute__((noinline)) static void *allocate_checked(size_t alignment, size_t size, bool zeroed)
{
    /* Asks for a frame pointer, by which ASan finds the caller. */
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
    const uint64_t bits = draw(current_heap());
    if (zeroed) {
        return asan_calloc(1, size);
    }
    void *block = alignment == 0 ? asan_malloc(size) : asan_memalign(alignment, size);
    return block == NULL ? NULL
                         : memset(block, (int)(bits & 0xff),
                                  size < FILLED_BYTES_MAX ? size : FILLED_BYTES_MAX);
}

static void *allocate_own(struct heap *heap, size_t size, bool zeroed)
{
    if (size >= BLOCK_BYTES_MAX) {
        errno = ENOMEM;
        return NULL;
    }

    const size_t index = size_class_of(sizeof(struct header) + size);
    const uint64_t bits = draw(heap);
    struct size_class *size_class = &heap->classes[index];
    struct header *header = size_class->free;
    const bool is_reused = header != NULL;
    if (is_reused) {
        if (header->state != BLOCK_FREE) {
            gate_crash("the heap is corrupt: something wrote outside its block");
        }
        size_class->free = header->next_free;
    } else {
        header = take_slot(heap, size_class, size_class_bytes(index), bits);
    }
    *header = (struct header){.size = size, .size_class = (uint32_t)index, .state = BLOCK_LIVE};
    const size_t filled =
        size < FILLED_BYTES_MAX || (zeroed && is_reused) ? size : FILLED_BYTES_MAX;
    return memset(header + 1, zeroed ? 0 : (int)(bits & 0xff), filled);
}

static inline void *allocate(size_t size, bool zeroed)
{
    return forwards() && size < BLOCK_BYTES_MAX ? allocate_checked(0, size, zeroed)
                                                : allocate_own(current_heap(), size, zeroed);
}

void *heap_allocate_apart(size_t size)
{
    return allocate_own(&early, size, true);
}

static _Noreturn void crash(const char *format, const char *call)
{
    char message[160];
    snprintf(message, sizeof message, format, call);
    gate_crash(message);
}

static struct header *header_of(void *block, const char *call)
{
    struct header *header = (struct header *)block - 1;
    if (header->state == BLOCK_FREE) {
        crash("double free: %s was given a block that was already freed", call);
    }
    if (header->state != BLOCK_ALIGNED &&
        (header->state != BLOCK_LIVE || header->size_class >= SIZE_CLASS_COUNT)) {
        crash("%s of a pointer that malloc did not return, or of a block whose neighbour was "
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
    /* Code that only a recording calls leaves the other heaps as they are. */
    struct heap *heap = heap_of(header);
    if (!is_diverted() || heap == current_heap()) {
        header->state = BLOCK_FREE;
        header->next_free = heap->classes[header->size_class].free;
        heap->classes[header->size_class].free = header;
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
    if (alignment == 0 || (alignment & (alignment - 1)) != 0 || alignment >= BLOCK_BYTES_MAX) {
        errno = EINVAL;
        return NULL;
    }
    if (forwards() && size < BLOCK_BYTES_MAX) {
        return allocate_checked(alignment, size, false);
    }
    char *block = allocate(size < BLOCK_BYTES_MAX ? size + alignment : size, false);
    const size_t offset = -(uintptr_t)block & (alignment - 1);
    if (offset == 0) {
        return block;
    }
    ((struct header *)(void *)(block + offset))[-1] =
        (struct header){.size = offset, .state = BLOCK_ALIGNED};
    return block + offset;
}

void *heap_malloc(size_t size)
{
    return allocate(size, false);
}

void *heap_calloc(size_t count, size_t size)
{
    size_t total = 0;
    return allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, true);
}

void heap_free(void *block)
{
    if (is_forwarded(block)) {
        asan_free(block);
    } else if (block != NULL) {
        release(block);
    }
}

void *heap_realloc(void *block, size_t size)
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
    if (header->state == BLOCK_LIVE && size < BLOCK_BYTES_MAX &&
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

size_t heap_malloc_usable_size(void *block)
{
    if (is_forwarded(block)) {
        return asan_usable_size(block);
    }
    return block == NULL ? 0 : size_of(block, "malloc_usable_size");
}

void *heap_aligned_alloc(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size);
}

void *heap_memalign(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size);
}

void *heap_valloc(size_t size)
{
    return allocate_aligned(PAGE_SIZE, size);
}

void *heap_pvalloc(size_t size)
{
    return allocate_aligned(PAGE_SIZE,
                            size < BLOCK_BYTES_MAX ? (size + PAGE_SIZE - 1) & PAGE_MASK : size);
}

int heap_posix_memalign(void **result, size_t alignment, size_t size)
{
    void *block = allocate_aligned(alignment < sizeof(void *) ? 0 : alignment, size);
    if (block == NULL) {
        return errno;
    }
    *result = block;
    return 0;
}

bool heap_may_be_watched(void)
{
    return true;
}
