/* The parts of engine/memory that work by page faults. */
#include "engine/base/hash.h"
#include "engine/memory/dirty.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "tests/engine/abort.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    PAGE_COUNT = 32,
    SIZE = PAGE_COUNT * PAGE_BYTES,
    WRITABLE = PROT_READ | PROT_WRITE,
    UNMAPPED = -1,
    VIEW_COUNT = 3,
};

/* A view, and what it should hold: the first byte of each page. */
struct modelled {
    struct view view;
    int protections[PAGE_COUNT];
    char bytes[PAGE_COUNT];
};

static PERSISTENT struct slot slot;
static PERSISTENT struct modelled frozen = {.view.slot = &slot};
static uintptr_t start;

static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)number, (void)context;
    if (!slot_admit(&slot, (uintptr_t)fault->si_addr) && !space_admit((uintptr_t)fault->si_addr)) {
        abort();
    }
}

static volatile char *page_at(size_t number)
{
    return (volatile char *)start + number * PAGE_BYTES;
}

static void catch_faults(void)
{

    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
}

static void freeze(void)
{
    catch_faults();
    start = (uintptr_t)region_map_anywhere(SIZE);
    view_adopt(&frozen.view, start, start + SIZE);
    for (size_t page = 0; page < PAGE_COUNT; page++) {
        frozen.protections[page] = WRITABLE;
        *page_at(page) = frozen.bytes[page] = (char)(page % 3);
    }
    arena_reset(REGION_BYTES / 2);
    view_freeze(&frozen.view);
}

TestSuite(pages, .init = freeze);

static void expect_shown(const struct modelled *model)
{
    for (size_t page = 0; page < PAGE_COUNT; page++) {
        if (model->protections[page] >= PROT_READ && *page_at(page) != model->bytes[page]) {
            cr_assert_fail("page %zu holds %d, not %d", page, *page_at(page), model->bytes[page]);
        }
    }
}

/* Enough runs that unchanged pages are protected again several times. */
Test(pages, every_run_starts_from_the_same_bytes)
{
    for (uint64_t run = 0; run < 1000; run++) {
        for (uint64_t write = 0; write < run % 4; write++) {
            (*page_at(hash_below(hash_at(run, write), PAGE_COUNT)))++;
        }
        slot_reset(&slot, &frozen.view);
        expect_shown(&frozen);
    }
}

static void change_at_random(struct modelled *model, uint64_t bits)
{
    const size_t first = hash_below(hash_at(bits, 1), PAGE_COUNT);
    const size_t end = first + 1 + hash_below(hash_at(bits, 2), (PAGE_COUNT - first + 3) / 4);
    const uint64_t kind = hash_below(bits, 12);
    const int protection = bits % 4 == 0 ? PROT_NONE : bits % 4 == 1 ? PROT_READ : WRITABLE;
    for (size_t page = first; page < end; page++) {
        const struct area area = {(uintptr_t)page_at(page), (uintptr_t)page_at(page + 1),
                                  .protection = protection};
        if (kind > 3 && model->protections[page] == WRITABLE) {
            *page_at(page) = model->bytes[page] = (char)(bits >> 8 & 3);
        } else if (kind == 0) {
            areas_cut(&model->view.areas, area.start, area.end);
            model->protections[page] = UNMAPPED;
        } else if (kind == 1 || (kind == 2 && model->protections[page] != UNMAPPED)) {
            areas_put(&model->view.areas, area);
            model->protections[page] = protection;
        }
        view_apply(&model->view, area.start, area.end, true);
        if (kind < 2 || kind == 3) {
            view_discard(&model->view, area.start, area.end);
            model->bytes[page] = 0;
        }
    }
}

static void clone_into(struct modelled *copy, struct modelled *model)
{
    *copy = *model;
    copy->view = (struct view){0};
    view_clone(&model->view, &copy->view);
}

Test(pages, views_keep_their_own_bytes_under_random_changes_forks_and_resets)
{
    for (uint64_t run = 0; run < 60; run++) {
        struct modelled models[VIEW_COUNT];
        for (size_t at = 0; at < VIEW_COUNT; at++) {
            clone_into(&models[at], &frozen);
        }
        for (uint64_t step = 0; step < 100; step++) {
            const uint64_t bits = hash_at(run, step);
            struct modelled *model = &models[bits % VIEW_COUNT];
            if (hash_below(bits, 16) == 0) {
                view_free(&model->view);
                clone_into(model, &models[(bits + 1) % VIEW_COUNT]);
            }
            const uint64_t hash = view_hash(&model->view, NULL);
            view_show(&model->view);
            cr_assert_eq(view_hash(&model->view, NULL), hash);
            expect_shown(model);
            change_at_random(model, hash_mix(bits));
            expect_shown(model);
        }
        slot_reset(&slot, &frozen.view);
        arena_reset(REGION_BYTES / 2);
        expect_shown(&frozen);
    }
}

Test(pages, the_hash_does_not_depend_on_which_are_hot)
{
    const uint64_t untouched = view_hash(&frozen.view, NULL);
    *page_at(5) = *page_at(PAGE_COUNT - 1) = 9;
    const uint64_t hash = view_hash(&frozen.view, NULL);
    cr_assert_neq(hash, untouched);
    slot_reset(&slot, &frozen.view);
    cr_assert_eq(view_hash(&frozen.view, NULL), untouched);
    for (size_t page = 0; page < PAGE_COUNT; page++) {
        *page_at(page) = page == 5 || page == PAGE_COUNT - 1 ? 9 : frozen.bytes[page];
    }
    cr_assert_eq(view_hash(&frozen.view, NULL), hash);
}

static void make_space(void)
{
    static struct seat seat;
    catch_faults();
    arena_reset(REGION_BYTES / 2);
    seat.space = space_new(0);
    seat_current = &seat;
    start = space_find_room(seat.space, SIZE);
    space_map(seat.space, (struct area){start, start + SIZE, .protection = WRITABLE});
}

TestSuite(space, .init = make_space);

Test(space, a_mark_undoes_only_what_came_after_it)
{
    *page_at(0) = 1;
    space_mark(seat_current->space);
    *page_at(0) = *page_at(PAGE_COUNT - 1) = 2;
    space_return_to_mark(seat_current->space);
    cr_assert_eq(*page_at(0), 1);
    cr_assert_eq(*page_at(PAGE_COUNT - 1), 0);
}

static void load_program(uint64_t key, size_t mapped_pages)
{
    seat_current->space = space_new(key);
    start = space_find_room(seat_current->space, SIZE);
    space_map(seat_current->space,
              (struct area){start, start + mapped_pages * PAGE_BYTES, .protection = WRITABLE});
}

Test(space, a_program_finds_nothing_of_the_last_one_in_its_slot)
{
    load_program(5, PAGE_COUNT);
    const uintptr_t first_start = start;
    *page_at(0) = *page_at(1) = *page_at(PAGE_COUNT - 1) = 1;
    space_protect(seat_current->space, start, start + PAGE_BYTES, PROT_READ);
    space_release(seat_current->space);

    load_program(5, 2);
    cr_assert_eq(start, first_start);
    cr_assert(*page_at(0) == 0 && *page_at(1) == 0);
    unsigned char is_present = 0;
    void *last = (void *)page_at(PAGE_COUNT - 1);
    cr_assert_eq(mincore(last, PAGE_BYTES, &is_present), 0, "the slot was not shelved");
    space_end_loading(seat_current->space);
    cr_assert_eq(mincore(last, PAGE_BYTES, &is_present), -1);
}

static void note_page(void *visited, size_t offset, size_t size)
{
    *(uint64_t *)visited |= size == 0 ? 0 : UINT64_C(1) << offset / PAGE_BYTES;
}

Test(space, followed_pages_report_just_those_written_since_the_last_look)
{
    struct dirty_pages *followed = dirty_follow((const char *)start, SIZE);
    uint64_t visited = 0;
    dirty_collect(followed, note_page, &visited);
    cr_assert_eq(visited, UINT32_MAX);
    *page_at(3) = page_at(9)[7] = 1;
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
    stack_reset(&(struct saved_stacks){0});
    cr_assert_eq(stack_acquire(), stack);
    cr_assert_eq(*deep, 0);
    stack_release(stack);
    expect_abort(stack_release(stack), "a bug in backtick");
}
