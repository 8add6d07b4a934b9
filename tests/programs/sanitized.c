/* Faults that only a sanitizer sees, and sound code that one might take for faulty. */
#include <backtick.h>

#include <limits.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int *shared;

static void use(void *unused)
{
    (void)unused;
    int *mine = shared;
    bt_yield();
    if (mine != NULL) {
        *mine = 1; /* after free */
    }
}

static void release(void *unused)
{
    (void)unused;
    int *mine = shared;
    shared = NULL;
    free(mine);
}

static void race_for_block(void)
{
    shared = malloc(sizeof *shared);
    bt_task *releaser = bt_spawn("release", release, NULL);
    bt_task *user = bt_spawn("use", use, NULL);
    bt_join(releaser);
    bt_join(user);
}

BT_TEST(use_after_free)
{
    race_for_block();
}

static void mark(char *bytes, int64_t at)
{
    bytes[at] = 1; /* past the end */
}

static void overrun(void *unused)
{
    (void)unused;
    char bytes[8];
    bt_yield();
    mark(bytes, bt_choose(NULL, 7, 8));
}

BT_TEST(stack_overrun)
{
    bt_join(bt_spawn("overrun", overrun, NULL));
}

BT_TEST(overflow)
{
    volatile int total = INT_MAX;
    total += (int)bt_choose(NULL, 0, 1); /* too large */
    (void)total;
}

static void print_dangling(char *text, size_t size, void *block)
{
    snprintf(text, size, "%d", *(int *)block);
}

/* Only a recording reads a watch, so one that dangles must not change how the run ends. */
BT_TEST(dangling_watch)
{
    int *block = calloc(1, sizeof *block);
    bt_watch("plain", block);
    bt_watch_with("printed", print_dangling, block);
    bt_yield();
    free(block);
    race_for_block();
}

/* The engine stands in for fwrite, in front of ASan's own check of it. */
BT_TEST(freed_output)
{
    shared = calloc(1, sizeof *shared);
    void *volatile bytes = shared;
    release(NULL);
    fwrite(bytes, 1, 3, stdout);
}

static void linger(void *unused)
{
    (void)unused;
    char small[3][5];
    char other[7];
    memset(small, 1, sizeof small);
    memset(other, 1, sizeof other);
    bt_sleep(BT_SECONDS(1));
}

/* Has no red zones of its own, so it meets any that the stack's last tenant left. */
__attribute__((no_sanitize("address"))) static void fill(void *unused)
{
    (void)unused;
    char large[2000];
    void *(*volatile set)(void *, int, size_t) = memset;
    set(large, 1, sizeof large);
}

static jmp_buf landing;

static void leap(void)
{
    char small[5];
    memset(small, 1, sizeof small);
    longjmp(landing, 1);
}

BT_TEST(sound_stacks, .mode = BT_FUZZ, .runs = 300)
{
    bt_task *lingerer = bt_spawn("linger", linger, NULL);
    bt_settle();
    bt_cancel(lingerer);
    bt_join(bt_spawn("fill", fill, NULL));
    if (setjmp(landing) == 0) {
        leap();
    }
    fill(NULL);
    bt_spawn("abandoned", linger, NULL);
    bt_settle();
}

/* Enough to map large blocks and to grow the allocator's pools. */
BT_TEST(sound_heap, .mode = BT_EXHAUSTIVE)
{
    const size_t size = (size_t)bt_choose(NULL, 24, 5000, 1 << 20, 25);
    char *blocks[40];
    for (size_t at = 0; at < 40; at++) {
        blocks[at] = calloc(1, size);
        BT_CHECK(blocks[at][size - 1] == 0);
        blocks[at][size - 1] = 1;
    }
    for (size_t at = 0; at < 40; at++) {
        free(realloc(blocks[at], size + 1));
    }
    free(aligned_alloc(64, 128));
    free(strdup("a block from the runtime's own strdup"));
}
