#include "recorder/search/chunk.h"

#include "engine/base/invariant.h"
#include "engine/protocol/odometer.h"
#include "recorder/support/amount.h"

struct chunk *chunk_insert(struct chunk **link, struct leaf_search *leaf_search)
{
    struct chunk *chunk = MEMORY_NEW(struct chunk, *link, leaf_search, .most_runs = CHUNK_UNBOUNDED,
                                     .size_options = 1);
    *link = chunk;
    return chunk;
}

void chunk_remove(struct chunk **link)
{
    struct chunk *chunk = *link;
    *link = chunk->next;
    array_free(&chunk->frames);
    array_free(&chunk->tallies);
    array_free(&chunk->picks);
    array_free(&chunk->hashes);
    memory_resize(chunk, sizeof *chunk, 0);
}

void chunk_reset(struct chunk *chunk)
{
    chunk->state = CHUNK_WAITING;
    chunk->tallies.count = 0;
    chunk->is_final = chunk->ends_job = chunk->has_logs = chunk->is_truncated = false;
}

bool chunk_is_last_of_leaf(const struct chunk *chunk)
{
    return chunk->next == NULL || chunk->next->leaf_search != chunk->leaf_search;
}

struct chunk *chunk_cut_runs(struct chunk *chunk, uint64_t runs)
{
    INVARIANT(runs > 0);
    if (runs >= chunk->most_runs) {
        return NULL;
    }
    struct chunk *rest = chunk_insert(&chunk->next, chunk->leaf_search);
    rest->first_run = chunk->first_run + runs;
    if (chunk->most_runs != CHUNK_UNBOUNDED) {
        rest->most_runs = chunk->most_runs - runs;
    }
    chunk->most_runs = runs;
    return rest;
}

/* Sizes `rest` by how many options the job got through, in the outermost frame that advanced. */
void chunk_take_frames(struct chunk *rest, const struct chunk *before, dfs_frame_array *frames)
{
    INVARIANT(rest->state == CHUNK_WAITING && rest->frames.count == 0);
    rest->frames = *frames;
    *frames = (dfs_frame_array){0};
    for (size_t depth = 0; depth < rest->frames.count; depth++) {
        const uint64_t began = depth < before->frames.count ? before->frames.items[depth].pick : 0;
        if (rest->frames.items[depth].pick > began) {
            rest->size_depth = depth;
            rest->size_options = rest->frames.items[depth].pick - began;
            return;
        }
    }
}

/* The chunk keeps `options` of the frame at `depth`, the current one included, and only the current
 * option of each frame outside it. A new chunk takes up where it then ends. */
static void cut_frame(struct chunk *chunk, size_t depth, uint64_t options)
{
    INVARIANT(chunk->state == CHUNK_WAITING && depth < chunk->frames.count);
    dfs_frame_array rest = {0};
    for (size_t at = 0; at <= depth; at++) {
        struct dfs_frame *frame = &chunk->frames.items[at];
        array_push(&rest, *frame);
        frame->end = frame->pick + (at == depth ? options : 1);
    }
    array_last(&rest).pick += options - 1;
    rest.count = odometer_advance(rest.items, rest.count);
    if (rest.count == 0) {
        array_free(&rest);
        return;
    }
    struct chunk *next = chunk_insert(&chunk->next, chunk->leaf_search);
    next->frames = rest;
    const bool has_sized_frame = chunk->size_depth < rest.count;
    next->size_depth = has_sized_frame ? chunk->size_depth : rest.count - 1;
    next->size_options = has_sized_frame ? chunk->size_options : 1;
}

void chunk_cut_to_size(struct chunk *chunk)
{
    INVARIANT(chunk->size_depth < chunk->frames.count);
    const struct dfs_frame *frame = &chunk->frames.items[chunk->size_depth];
    cut_frame(chunk, chunk->size_depth, smaller(chunk->size_options, frame->end - frame->pick));
}

void chunk_enlarge_next(const struct chunk *chunk)
{
    struct chunk *next = chunk->next;
    while (next != NULL && next->state != CHUNK_WAITING) {
        next = next->next;
    }
    if (next != NULL && next->leaf_search == chunk->leaf_search &&
        next->size_depth == chunk->size_depth) {
        next->size_options = larger(next->size_options, 2 * chunk->size_options);
    }
}

bool chunk_halve(struct chunk *chunk)
{
    for (size_t depth = 0; depth < chunk->frames.count; depth++) {
        const struct dfs_frame *frame = &chunk->frames.items[depth];
        if (frame->end - frame->pick > 1) {
            cut_frame(chunk, depth, (frame->end - frame->pick) / 2);
            return true;
        }
    }
    return false;
}
