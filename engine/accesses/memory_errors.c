#include "engine/accesses/memory_errors.h"

#include "engine/accesses/block_table.h"
#include "engine/accesses/blocks.h"
#include "engine/accesses/frames.h"
#include "engine/accesses/frames_watch.h"
#include "engine/accesses/watched_space.h"
#include "engine/base/text.h"
#include "engine/core/clues.h"
#include "engine/core/function_name.h"
#include "engine/core/ignore.h"
#include "engine/core/place.h"
#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/thread.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/gate_accesses.h"
#include "engine/protocol/gate_memory.h"
#include "engine/protocol/place.h"
#include "engine/protocol/words.h"

#include <sys/param.h>

static bool is_ignored(bt_site site)
{
    run.site = site;
    return ignore_find(FAILURE_MEMORY, SITE_NONE) != NULL;
}

/* So that a rule can name the function that a block or a frame is from. */
static void note_subject(uintptr_t code)
{
    const char *name = function_name_at(code);
    if (name != NULL) {
        ignore_note_subject(name);
    }
}

/* "use after free: main:work writes 8 bytes at " */
static struct text begin_message(const char *kind, struct operation operation)
{
    struct text message = {0};
    text_format(&message, "%s: %s ", kind, run_actor_name());
    if (operation_is_plain(operation.kind) || operation_is_atomic(operation.kind)) {
        text_format(&message, "%s%s %zu byte%s at ",
                    operation_is_atomic(operation.kind) ? "atomically " : "",
                    operation_writes(operation.kind) ? "writes" : "reads", operation.size,
                    operation.size == 1 ? "" : "s");
    } else {
        text_append(&message, "uses a lock at ");
    }
    return message;
}

/* The stack of the access is the first detail, and the story of the memory follows. */
static void emit_stack(void)
{
    if (emit_is_on()) {
        struct backtrace stack;
        run_unwind(&stack, RUN_FRAMES_MAX);
        emit_frames(seat_current->space, &stack);
    }
}

/* With its callers, since the access may be in a system's header. */
static _Noreturn void fail(const struct text *message)
{
    if (site_is_address(run.site)) {
        thread_set_site((bt_site)(site_address(run.site) | SITE_ADDRESS_TAG | SITE_CALLERS_TAG));
    }
    run_fail(run.site, FAILURE_MEMORY, "%s", message->bytes);
}

void memory_errors_fail_free(bt_site site, const char *verb, const struct block *block,
                             uintptr_t address)
{
    note_subject(block->made.code);
    if (is_ignored(site)) {
        return;
    }
    struct text message = {0};
    text_format(&message, "%s: %s %s ", address == block->start ? "double free" : "invalid free",
                run_actor_name(), verb);
    if (address == block->start) {
        blocks_describe_size(block, &message);
    } else {
        blocks_describe_place(block, address, &message);
    }
    if (block->is_freed) {
        text_format(&message, " that %s has freed", block->freed.actor);
    }
    emit_stack();
    blocks_emit_history(block);
    fail(&message);
}

static void fail_at_block(struct operation operation, const struct block *block)
{
    note_subject(block->made.code);
    if (is_ignored(run.site)) {
        return;
    }
    const uintptr_t address = (uintptr_t)operation.object;
    const bool is_after_free = block->is_freed && address - block->start < block->size;
    struct text message = begin_message(is_after_free            ? "use after free"
                                        : address < block->start ? "heap underflow"
                                                                 : "heap overflow",
                                        operation);
    blocks_describe_place(block, address, &message);
    if (block->is_freed) {
        text_format(&message, " that %s has freed", block->freed.actor);
    }
    const struct block_extent extent = {block->start, block->size};
    place_mention(MENTION_ASIDE, place_beside(operation.object, operation.size, extent), "",
                  &message);
    emit_stack();
    blocks_emit_history(block);
    fail(&message);
}

/* The block that an access was most likely meant for, or NULL if none is near. */
static const struct block *nearest_block(struct block_table *table, uintptr_t address)
{
    enum {
        DISTANCE_MAX = 512
    };
    const struct block *nearest = NULL;
    size_t least = SIZE_MAX;
    for (uintptr_t at = address - DISTANCE_MAX; at != address + DISTANCE_MAX;
         at += BLOCK_HEADER_BYTES) {
        const struct block *block = block_table_find(table, at);
        if (block == NULL) {
            continue;
        }
        const size_t distance = address < block->start
                                    ? block->start - address
                                    : address - MIN(address, block->start + block->size);
        const bool is_inside = address - block->start < block->size;
        const size_t cost = distance + (block->is_freed && !is_inside ? DISTANCE_MAX : 0);
        if (cost < least) {
            least = cost;
            nearest = block;
        }
    }
    return nearest;
}

__attribute__((cold)) static void fail_in_heap(struct operation operation,
                                               struct block_table *table)
{
    const struct block *block = nearest_block(table, (uintptr_t)operation.object);
    if (block != NULL) {
        fail_at_block(operation, block);
    } else if (!is_ignored(run.site)) {
        struct text message = begin_message("stray access", operation);
        text_append(&message, "a place in the heap where there is no block, or one that was freed "
                              "long ago");
        emit_stack();
        fail(&message);
    }
}

/* Returns whether the address is in the heap. */
static bool check_heap(struct operation operation)
{
    struct watched_space *watched = watched_space_peek();
    if (watched == NULL || seat_current->space->has_asan) {
        return false;
    }
    const uintptr_t address = (uintptr_t)operation.object;
    const struct space *space = seat_current->space;
    struct block *block = block_table_find(&watched->blocks, address);
    if (block == NULL &&
        !(watched->knows_whole_heap && address >= space->heap_start && address < space->heap_end)) {
        return false;
    }
    if (block == NULL || block->is_freed || address - block->start > block->size ||
        operation.size > block->size - (address - block->start)) {
        fail_in_heap(operation, &watched->blocks);
    } else if (operation.kind == OPERATION_LOCK || operation.kind == OPERATION_SIGNAL) {
        block->has_lock = true;
    }
    return true;
}

__attribute__((cold)) static void fail_in_stack(struct operation operation,
                                                const struct dead_memory *dead)
{
    note_subject(dead->function);
    if (is_ignored(run.site)) {
        return;
    }
    struct text message = begin_message(
        dead->has_thread_ended ? "use after a thread's end" : "use after return", operation);
    text_format(&message, "%s of %s",
                dead->is_thread_local ? "a thread-local variable" : "a variable", dead->thread);
    const char *function = function_name_at(dead->function);
    if (dead->has_thread_ended) {
        text_append(&message, ", a thread that has ended");
    } else if (function != NULL) {
        text_format(&message, " in %s, a function that has returned", function);
    } else {
        text_append(&message, " in a function that has returned");
    }
    emit_stack();
    frames_emit_owners(dead, (uintptr_t)operation.object);
    fail(&message);
}

void memory_errors_check(struct operation operation)
{
    if (run.phase < PHASE_ATOMIC || run.is_booting) {
        return;
    }
    struct dead_memory dead;
    frames_watch_note_access(operation);
    if (!check_heap(operation) && frames_is_dead(operation, &dead)) {
        fail_in_stack(operation, &dead);
    }
}

void gate_access_below_stack(bt_site site, enum operation_kind kind, const volatile void *address,
                             size_t size)
{
    const struct operation operation = {kind, (const void *)address, size};
    struct dead_memory dead;
    if (!run.is_booting && frames_is_own_dead(operation.object, &dead)) {
        run.site = site;
        fail_in_stack(operation, &dead);
    }
    gate_access(site, kind, address, size);
}
