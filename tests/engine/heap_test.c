/* Here malloc and its relatives are libbacktick's: see tests/CMakeLists.txt. */
#include "engine/base/hash.h"
#include "engine/guest/library/library.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/gate.h"
#include "tests/engine/abort.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIMIT_BYTES = 64 << 20
};

void gate_crash(const char *message)
{
    run_crash("%s", message);
}

void gate_exceed_heap(void)
{
    run_exceed(LIMIT_HEAP_BYTES);
}

static void give_places(void)
{
    region_map_at(GATE, sizeof *GATE, PROT_READ | PROT_WRITE);
    heap_places = (struct heap_places){region_map_anywhere(LIMIT_BYTES),
                                       region_map_anywhere(LIMIT_BYTES), LIMIT_BYTES};
}

TestSuite(heap, .init = give_places);

/* A child's heap is as fresh as a run's. */
static uint64_t in_a_run(uint64_t (*function)(uint64_t), uint64_t argument)
{
    uint64_t *result =
        mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) {
        *result = function(argument);
        _exit(0);
    }
    int status = 1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
    return *result;
}

/* A hash of the addresses and the first bytes of some fresh blocks. */
static uint64_t hash_layout(uint64_t seed)
{
    GATE->heap.seed = seed;
    uint64_t hash = 0;
    for (size_t count = 0; count < 50; count++) {
        char *block = malloc(24);
        hash = hash_bytes(block, 24, hash + (uintptr_t)block);
        memset(block, 0xff, 24);
    }
    return hash;
}

Test(heap, layout_and_fresh_bytes_are_a_function_of_the_seed)
{
    const uint64_t first = in_a_run(hash_layout, 1);
    cr_assert_neq(in_a_run(hash_layout, 2), first);
    cr_assert_eq(in_a_run(hash_layout, 1), first);
}

Test(heap, blocks_keep_their_bytes_under_random_calls)
{
    struct {
        unsigned char *bytes;
        size_t size;
    } blocks[64] = {0};
    size_t damaged = 0;
    for (uint64_t step = 0; step < 20000; step++) {
        const size_t at = hash_below(hash_at(1, step), 64);
        const size_t size = 1 + hash_below(hash_at(2, step), UINT64_C(4) << step % 12);
        size_t kept = 0;
        if (step % 3 == 0) {
            blocks[at].bytes = realloc(blocks[at].bytes, size);
            kept = size < blocks[at].size ? size : blocks[at].size;
        } else {
            const size_t alignment = (size_t)16 << step % 5;
            free(blocks[at].bytes);
            blocks[at].bytes = aligned_alloc(alignment, size);
            damaged += (uintptr_t)blocks[at].bytes % alignment;
        }
        for (size_t byte = 0; byte < kept; byte++) {
            damaged += blocks[at].bytes[byte] != at;
        }
        blocks[at].size = size;
        memset(blocks[at].bytes, (int)at, size);
    }
    cr_assert_eq(damaged, 0);
}

Test(heap, misuse_and_the_limit_end_the_run)
{
    static char *block;
    block = calloc(1, 100);
    expect_abort(free(block + 32), "a pointer that malloc did not return");
    free(block);
    expect_abort(free(block), "double free");
    expect_abort(block = malloc(LIMIT_BYTES), "heap_bytes");
}

static uint64_t allocate_after(uint64_t diverted_calls)
{
    GATE->heap.is_diverted = true;
    for (uint64_t call = 0; call < diverted_calls; call++) {
        *(volatile char *)malloc(24) = 1;
    }
    GATE->heap.is_diverted = false;
    return (uintptr_t)malloc(24);
}

Test(heap, a_diverted_call_leaves_the_layout_alone)
{
    cr_assert_eq(in_a_run(allocate_after, 3), in_a_run(allocate_after, 0));
}
