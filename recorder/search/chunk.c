#include "recorder/search/chunk.h"

#include "engine/protocol/odometer.h"

struct chunk *chunk_insert(struct chunk **link, struct leaf_search *leaf_search)
{
    struct chunk *chunk = memory_resize(NULL, 0, sizeof *chunk);
    *chunk = (struct chunk){*link, leaf_search, .most_runs = CHUNK_UNBOUNDED, .size_options = 1};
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
    chunk->is_final = chunk->ends_job = chunk->has_logs = chunk->is_cut = false;
}

struct chunk *chunk_cut_runs(struct chunk *chunk, uint64_t runs)
{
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

/* The outermost wheel that the job turned is the measure of what one job gets through. */
void chunk_take_frames(struct chunk *rest, const struct chunk *before, dfs_frame_array *frames)
{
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

/* The chunk keeps `options` of the wheel at `depth`, the current one included, and stops turning
 * those outside it. */
static void cut_frame(struct chunk *chunk, size_t depth, uint64_t options)
{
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
    next->size_depth = chunk->size_depth;
    next->size_options = chunk->size_options;
}

/* Grains that one wheel does not have are made up by the options of those outside it. */
void chunk_cut_to_size(struct chunk *chunk, uint64_t chunk_size)
{
    const bool reaches_chunk_size = chunk->size_depth < chunk->frames.count;
    size_t depth = reaches_chunk_size ? chunk->size_depth + 1 : chunk->frames.count;
    uint64_t options_in_chunk = reaches_chunk_size ? chunk->size_options : 1;
    while (depth-- > 0) {
        const struct dfs_frame *frame = &chunk->frames.items[depth];
        const uint64_t options = frame->end - frame->pick;
        const uint64_t available = (options - 1) / options_in_chunk + 1;
        if (chunk_size <= available) {
            cut_frame(chunk, depth,
                      chunk_size < available ? chunk_size * options_in_chunk : options);
            return;
        }
        chunk_size -= available - 1;
        options_in_chunk = 1;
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
