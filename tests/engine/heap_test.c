/* Here malloc and its relatives are the engine's: see tests/CMakeLists.txt. */
#include "engine/base/hash.h"
#include "engine/memory/heap.h"
#include "tests/engine/abort.h"

#include <stdlib.h>

enum {
    LIMIT_BYTES = 64 << 20
};

static void seal(void)
{
    heap_seal();
}

TestSuite(heap, .init = seal);

/* A hash of the addresses and the first bytes of some fresh blocks. */
static uint64_t hash_layout(uint64_t seed)
{
    heap_reset(seed, LIMIT_BYTES);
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
    const uint64_t first = hash_layout(1);
    cr_assert_neq(hash_layout(2), first);
    cr_assert_eq(hash_layout(1), first);
}

Test(heap, blocks_keep_their_bytes_under_random_calls)
{
    struct {
        unsigned char *bytes;
        size_t size;
    } blocks[64] = {0};
    heap_reset(1, LIMIT_BYTES);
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
    heap_reset(1, LIMIT_BYTES);
    static char *block;
    block = calloc(1, 100);
    expect_abort(free(block + 32), "a pointer that malloc did not return");
    free(block);
    expect_abort(free(block), "double free");
    expect_abort(block = malloc(LIMIT_BYTES), "heap_bytes");
}

Test(heap, a_diverted_call_leaves_the_layout_alone)
{
    heap_reset(1, LIMIT_BYTES);
    const void *undisturbed = malloc(24);
    heap_reset(1, LIMIT_BYTES);
    heap_divert(true);
    cr_assert_not_null(malloc(24));
    heap_divert(false);
    cr_assert_eq(malloc(24), undisturbed);
}
