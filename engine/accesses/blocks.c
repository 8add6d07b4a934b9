#include "engine/accesses/blocks.h"

#include "engine/accesses/access.h"
#include "engine/accesses/frames_walk.h"
#include "engine/accesses/memory_errors.h"
#include "engine/accesses/shared_sites.h"
#include "engine/accesses/watched_space.h"
#include "engine/base/hash.h"
#include "engine/base/list.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/act_places.h"
#include "engine/core/address.h"
#include "engine/core/clues.h"
#include "engine/core/function_name.h"
#include "engine/core/job.h"
#include "engine/core/laps.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/site.h"
#include "engine/core/spin.h"
#include "engine/core/step.h"
#include "engine/core/trace_emit.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/gate_memory.h"
#include "engine/protocol/limits.h"

#include <string.h>
#include <sys/param.h>

enum {
    /* What is held back is memory that a run writes in addition, and the next must put back. */
    HELD_BLOCKS_MAX = 4096,
    HELD_BYTES_MAX = 4 << 20,
    /* How many of the latest freed blocks a request looks at. */
    REUSE_CANDIDATES = 32,
    /* To unwind takes microseconds, so past this many a recording keeps only the call. */
    STACKS_MAX = 200000,
    STACK_FRAMES_MAX = 24, /* most of which may be in C++'s headers */
    /* A smaller block moves whenever it is resized, which shows up pointers to the old one. */
    RESIZED_IN_PLACE_BYTES_MIN = 4096,
    MAPPED_BYTES_MIN = 128 << 10, /* that glibc gives a mapping of their own */
    /* In search of the program's own call: frames of other libraries, and of C++'s headers. */
    LIBRARY_FRAMES_MAX = 3,
    STANDARD_FRAMES_MAX = 16,
};

const struct block *blocks_at(const void *address)
{
    struct watched_space *watched = watched_space_peek();
    return watched == NULL ? NULL : block_table_find(&watched->blocks, (uintptr_t)address);
}

static struct block *own_block_at(const void *address)
{
    return block_table_find(&watched_space_own()->blocks, (uintptr_t)address);
}

static const struct backtrace *take_stack(void)
{
    static RARELY_WRITTEN struct map known;
    static RARELY_WRITTEN size_t count;
    if (++count > STACKS_MAX) {
        return NULL;
    }
    struct backtrace stack;
    run_unwind(&stack, STACK_FRAMES_MAX);
    if (stack.count > 1 && function_is_standard(stack.frames[0])) {
        memmove(stack.frames, stack.frames + 1, --stack.count * sizeof *stack.frames);
    }
    const uint64_t key = hash_bytes(stack.frames, stack.count * sizeof *stack.frames, 0);
    if (map_get(&known, key).pointer == NULL) {
        map_put(&known, key,
                MAP_POINTER(memcpy(memory_resize(NULL, 0, sizeof stack), &stack, sizeof stack)));
    }
    return map_get(&known, key).pointer;
}

/* The program's own call, where that was of operator new, strdup or the like. */
static uintptr_t find_caller(bt_site site)
{
    uintptr_t code = site_address(site);
    if (watched_space_has_code(code)) {
        return code;
    }
    struct walk walk;
    walk_begin_here(&walk);
    for (int library = 0, standard = 0;
         library < LIBRARY_FRAMES_MAX && standard < STANDARD_FRAMES_MAX && walk_step(&walk);) {
        if (!watched_space_has_code(walk.frame.code)) {
            library += walk.frame.owner != FRAME_OF_BACKTICK;
            continue;
        }
        code = walk.frame.code;
        if (!function_is_standard(code)) {
            break;
        }
        standard++;
    }
    return code;
}

static struct block_event event_at(uintptr_t code)
{
    return (struct block_event){code, run_actor_name(),
                                !run.is_booting && emit_is_on() ? take_stack() : NULL};
}

static void begin_life(struct block *block, bt_site site, size_t size)
{
    block->size = size;
    block->made = event_at(find_caller(site));
    block->is_from_boot = run.is_booting;
    /* What was a block has been forgotten as it was freed, but this may have been a mapping. */
    if (block->capacity >= MAPPED_BYTES_MIN) {
        access_forget((const void *)block->start, block->capacity);
    }
}

/* The seeds that a fuzz draws have any 64 bits, and those that people give are small. A loop that
 * allocates must also come back to the same state, or it could not be shown to spin. */
static bool reuses_at_once(void)
{
    /* For the rest of the run, since a spinner that has waited must go round alike once more. */
    static bool has_polled;
    has_polled |= run.phase == PHASE_TASK && spin_is_polling(scheduler_current());
    return run.seed >> 63 != 0 || laps_are_watched || run.is_in_grace || has_polled;
}

void *gate_block_reuse(bt_site site, size_t size, size_t capacity)
{
    const bool reuses = reuses_at_once();
    if (!reuses && GATE->heap.used > 0) {
        return NULL;
    }
    struct block_table *table = &watched_space_own()->blocks;
    struct list_link *link = table->freed.last;
    for (int left = REUSE_CANDIDATES; left > 0 && link != NULL; left--, link = link->previous) {
        struct block *block = CONTAINER_OF(link, struct block, link);
        /* Where the boot's blocks lie depends on the environment. */
        if (block->capacity != capacity || block->is_from_boot) {
            continue;
        }
        /* The seed has now had a say, even if the heap is glibc's. */
        GATE->heap.used = MAX(GATE->heap.used, 1);
        if (!reuses) {
            return NULL;
        }
        block_table_set_freed(table, block, false);
        begin_life(block, site, size);
        return (void *)block->start;
    }
    return NULL;
}

void gate_block_add(bt_site site, void *start, size_t size, size_t capacity)
{
    step_note_allocation();
    if (seat_current->space->has_asan) {
        /* As much as ASan's smallest red zone allows. */
        capacity = round_up(MAX(size, 1), BLOCK_ALIGNMENT_BYTES) + BLOCK_HEADER_BYTES;
    }
    begin_life(block_table_add(&watched_space_own()->blocks, (uintptr_t)start, capacity), site,
               size);
}

size_t gate_block_size(const void *start)
{
    const struct block *block = blocks_at(start);
    return block == NULL ? SIZE_MAX : block->start == (uintptr_t)start ? block->size : 0;
}

static bool is_live_at(const struct block *block, const void *start)
{
    return block != NULL && block->start == (uintptr_t)start && !block->is_freed;
}

bool gate_block_resize(bt_site site, void *start, size_t size)
{
    const struct block *block = blocks_at(start);
    if (block != NULL && !is_live_at(block, start)) {
        memory_errors_fail_free(site, "reallocates", block, (uintptr_t)start);
        return false;
    }
    if (block == NULL || seat_current->space->has_asan || size < RESIZED_IN_PLACE_BYTES_MIN ||
        size < block->capacity / 2 || size > block->capacity - BLOCK_MARGIN_BYTES_MIN) {
        return false;
    }
    const size_t kept = MIN(size, block->size);
    const size_t changed = MAX(size, block->size) - kept;
    own_block_at(start)->size = size;
    access_forget((const char *)start + kept, changed);
    return true;
}

/* The latest stays unless it is a good part of all that the heap may hold. */
static void *take_overdue(struct block_table *table)
{
    const size_t share = seat_current->space->has_asan ? 0 : limits.of[LIMIT_HEAP_BYTES] / 16;
    const size_t bytes_max = table->freed.count > 1 ? MIN(HELD_BYTES_MAX, share) : share;
    if (table->freed.count == 0 || (table->freed.count <= HELD_BLOCKS_MAX &&
                                    table->freed_bytes <= bytes_max && !run.is_booting)) {
        return NULL;
    }
    struct block *oldest = CONTAINER_OF(table->freed.first, struct block, link);
    void *start = (void *)oldest->start;
    block_table_remove(table, oldest);
    return start;
}

void *gate_block_free(bt_site site, void *start)
{
    if (start == NULL) {
        return take_overdue(&watched_space_own()->blocks);
    }
    const struct block *found = blocks_at(start);
    if (is_live_at(found, start)) {
        const bt_site outer = run.site;
        /* Others may run here, and free it too. */
        access_free(site, start, found->size);
        run.site = outer;
    }
    struct block *block = own_block_at(start);
    if (block == NULL) {
        return start;
    }
    if (!is_live_at(block, start)) {
        memory_errors_fail_free(site, "frees", block, (uintptr_t)start);
        return NULL;
    }
    struct block_table *table = &watched_space_own()->blocks;
    block->freed = event_at(site_address(site));
    block_table_set_freed(table, block, true);
    /* An access that it races with makes it a point, which touches the block. Only the calls on a
     * lock are not checked for races. To touch every block would make threads conflict that merely
     * take turns with an address. */
    if (block->has_lock || seat_current->space->has_asan || shared_sites_are_all()) {
        step_touch(start, MAX(block->size, 1), true);
    }
    access_forget(start, block->size);
    return take_overdue(table);
}

void blocks_describe_size(const struct block *block, struct text *out)
{
    /* As it is said: "an 8-byte block", "an 11-byte block". */
    size_t leading = block->size;
    while (leading >= 1000) {
        leading /= 1000;
    }
    const bool has_vowel =
        leading == 11 || leading == 18 || leading == 8 || leading / 10 == 8 || leading / 100 == 8;
    text_format(out, "%s %zu-byte block", has_vowel ? "an" : "a", block->size);
}

void blocks_describe_place(const struct block *block, uintptr_t address, struct text *out)
{
    text_format(out, "byte %td of ", (ptrdiff_t)(address - block->start));
    blocks_describe_size(block, out);
}

static bool describe(const void *address, struct text *out)
{
    const struct block *block = blocks_at(address);
    if (block == NULL) {
        return false;
    }
    blocks_describe_place(block, (uintptr_t)address, out);
    const char *function = function_name_at(block->made.code);
    if (function != NULL) {
        text_format(out, " from %s", function);
    }
    return true;
}

static bool find_maker(uintptr_t address, uintptr_t *start, uintptr_t *maker)
{
    const struct block *block = blocks_at((const void *)address);
    if (block != NULL) {
        *start = block->start;
        *maker = block->made.code;
    }
    return block != NULL;
}

static struct block_extent find_extent(uintptr_t address)
{
    const struct block *block = blocks_at((const void *)address);
    return block == NULL ? (struct block_extent){0}
                         : (struct block_extent){block->start, block->size};
}

void blocks_start(void)
{
    clues_find_blocks_with(find_extent);
    watched_space_note_instrumented();
    address_describe_blocks_with(describe);
    act_find_blocks_with(find_maker);
}

void blocks_emit_event(const struct space *space, const struct block_event *event, const char *verb)
{
    struct backtrace call = {1, {event->code}};
    const struct backtrace *stack = event->stack != NULL ? event->stack : &call;
    emit_detail(SITE_NONE, "%s %s the block", event->actor, verb);
    emit_frames(space, stack);
}

void blocks_emit_history(const struct block *block)
{
    blocks_emit_event(seat_current->space, &block->made, "made");
    if (block->is_freed) {
        blocks_emit_event(seat_current->space, &block->freed, "freed");
    }
}
