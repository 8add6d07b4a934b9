/* The parts of engine/memory that work by page faults. */
#include "engine/base/hash.h"
#include "engine/memory/dirty.h"
#include "engine/memory/snapshot.h"
#include "engine/memory/stack.h"
#include "engine/platform/region.h"
#include "tests/engine/abort.h"

#include <signal.h>
#include <stdlib.h>

enum {
    PAGE_COUNT = 32,
    SIZE = PAGE_COUNT * PAGE_BYTES
};

static volatile char *pages;
static char original[SIZE];

static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)number, (void)context;
    const bool was_unsaved = snapshot_admit(fault->si_addr);
    if (!dirty_admit(fault->si_addr) && !was_unsaved) {
        abort();
    }
}

static void take_snapshot(void)
{
    char *start = region_map_anywhere(SIZE);
    for (size_t at = 0; at < SIZE; at++) {
        start[at] = original[at] = (char)hash_mix(at);
    }
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    snapshot_include(start, start + SIZE);
    snapshot_take(0);
    pages = start;
}

TestSuite(snapshot, .init = take_snapshot);

/* Enough runs that unchanged pages are protected again several times. */
Test(snapshot, every_run_starts_from_the_same_bytes)
{
    for (uint64_t run = 0; run < 1000; run++) {
        for (uint64_t write = 0; write < run % 4; write++) {
            pages[hash_below(hash_at(run, write), SIZE)]++;
        }
        snapshot_restore();
        cr_assert_arr_eq((const char *)pages, original, SIZE);
    }
}

static bool any_word(const char *word)
{
    (void)word;
    return true;
}

Test(snapshot, the_hash_of_changes_does_not_depend_on_earlier_runs)
{
    pages[5] = pages[SIZE - 1] = 1;
    const uint64_t hash = snapshot_hash_changes(any_word);
    snapshot_restore();
    cr_assert_eq(snapshot_hash_changes(any_word), 0);
    snapshot_admit_all();
    pages[SIZE - 1] = pages[5] = 1;
    cr_assert_eq(snapshot_hash_changes(any_word), hash);
    pages[5] = 2;
    cr_assert_neq(snapshot_hash_changes(any_word), hash);
}

Test(snapshot, a_mark_undoes_only_what_came_after_it)
{
    struct snapshot_mark mark = {0};
    pages[0] = 1;
    snapshot_set_mark(&mark, (const char *)pages, (const char *)pages + SIZE);
    pages[0] = 2;
    pages[SIZE - 1]++;
    snapshot_restore_mark(&mark);
    cr_assert_eq(pages[0], 1);
    cr_assert_eq(pages[SIZE - 1], original[SIZE - 1]);
}

static void note_page(void *visited, size_t offset, size_t size)
{
    *(uint64_t *)visited |= size == 0 ? 0 : UINT64_C(1) << offset / PAGE_BYTES;
}

Test(snapshot, followed_pages_report_just_those_written_since_the_last_look)
{
    struct dirty_pages *followed = dirty_follow((const char *)pages, SIZE);
    uint64_t visited = 0;
    dirty_collect(followed, note_page, &visited);
    cr_assert_eq(visited, UINT32_MAX);
    pages[(size_t)3 * PAGE_BYTES] = pages[(size_t)9 * PAGE_BYTES + 7] = 1;
    visited = 0;
    dirty_collect(followed, note_page, &visited);
    cr_assert_eq(visited, 1 << 3 | 1 << 9);
}

Test(stack, grows_to_its_limit_and_is_zero_in_the_next_run)
{
    stack_start(SIZE, 2);
    struct stack *stack = stack_acquire();
    char *deep = stack->top - SIZE / 2;
    cr_assert_eq(stack_admit(deep), STACK_GREW);
    *deep = 1;
    cr_assert_eq(stack_holding(deep), stack);
    cr_assert_eq(stack_admit(deep), STACK_ELSEWHERE);
    cr_assert_eq(stack_admit(stack->top - SIZE - 1), STACK_OVERFLOWED);
    cr_assert_neq(stack_acquire(), stack);
    expect_abort(stack_acquire(), "tasks");
    stack_reset();
    cr_assert_eq(stack_acquire(), stack);
    cr_assert_eq(*deep, 0);
    stack_release(stack);
    expect_abort(stack_release(stack), "a bug in backtick");
}
