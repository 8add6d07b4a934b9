/* The part of the gate (gate.h) by which a guest tells of the lives of its blocks and frames. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

enum {
    WATCHED_RANGES_MAX = 64,
    /* Every allocator that is watched has at least this much of its own before a block. */
    BLOCK_HEADER_BYTES = 8,
    BLOCK_MARGIN_BYTES_MIN = 16,
    /* A header, a block and its margin together take up a multiple of this. */
    BLOCK_ALIGNMENT_BYTES = 16,
    CALL_LOG_ENTRIES = 512,
};

/* The shim and libbacktick each have one, which the engine fills in once the process has
 * instrumented code. */
struct memory_watch {
    bool has_blocks;
    size_t range_count;
    struct watched_range {
        uintptr_t start, size;
    } ranges[WATCHED_RANGES_MAX]; /* of the modules that are instrumented */
};

static inline bool memory_watch_has_code(const struct memory_watch *watch, uintptr_t code)
{
    for (size_t at = 0; at < watch->range_count; at++) {
        if (code - watch->ranges[at].start < watch->ranges[at].size) {
            return true;
        }
    }
    return false;
}

/* guest/frames.c knows these offsets. */
struct gate_frames {
    /* A function that ends with its stack pointer below this need not say so. */
    uintptr_t return_limit;
    uint64_t logged_bytes; /* in this run */
    /* The latest instrumented functions to begin, in any task, as they stood at their hook. */
    struct logged_call {
        uintptr_t code, stack_pointer, frame_pointer, unused;
    } log[CALL_LOG_ENTRIES];
};

/* `offers_blocks` says that all of its allocator's blocks pass through the calls below. */
void gate_watch_memory(struct memory_watch *watch, bool offers_blocks);

/* A block's *capacity* is what was asked of the allocator: its size, and then bytes that nothing
 * may touch. The first of these gives a freed block a new life, or returns NULL. */
void *gate_block_reuse(bt_site site, size_t size, size_t capacity);
void gate_block_add(bt_site site, void *start, size_t size, size_t capacity);

/* SIZE_MAX if the engine does not know the block. */
size_t gate_block_size(const void *start);
/* Returns false if the block must move. */
bool gate_block_resize(bt_site site, void *start, size_t size);

/* Returns a block that the allocator is to have back, or NULL. That may be another, or one that the
 * engine does not know. Given NULL, it returns the next. */
void *gate_block_free(bt_site site, void *start);

/* From the hook at a function's end, with the registers that it found. */
void gate_frame_ends(uintptr_t stack_pointer, uintptr_t frame_pointer);
/* In place of gate_access, for an address a little way below the stack pointer. */
void gate_access_below_stack(bt_site site, enum operation_kind kind, const volatile void *address,
                             size_t size);

/* When a function of libc's makes an access, as against the report of it. */
enum access_moment {
    ACCESS_TO_COME,
    ACCESS_IMMINENT, /* it was reported, but then others ran; this is no point */
    ACCESS_MADE,
};
/* Returns whether there was a scheduling point. */
bool gate_libc_access(bt_site site, enum operation_kind kind, const void *address, size_t size,
                      enum access_moment moment, bool is_below_stack);

/* Before a system call after which an access to the range may fault, or find other bytes. */
void gate_mapping_changes(bt_site site, const void *start, size_t size);

/* How many bytes from `start` on, up to `size`, can be read. */
size_t gate_measure_readable(const void *start, size_t size);

/* clang-format off */
#define GATE_MEMORY_CALLS(X) \
    X(gate_watch_memory) X(gate_block_reuse) X(gate_block_add) X(gate_block_size) \
    X(gate_block_resize) X(gate_block_free) X(gate_frame_ends) X(gate_access_below_stack) \
    X(gate_libc_access) X(gate_mapping_changes) X(gate_measure_readable)
/* clang-format on */
