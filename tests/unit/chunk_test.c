#include "recorder/search/chunk.h"

#include "engine/base/hash.h"

#include <criterion/criterion.h>

typedef ARRAY(uint64_t) path_array;

/* A worker's odometer over a random tree. It makes up to `most` runs, and leaves the frames at the
 * next. */
static void run_tree(uint64_t seed, dfs_frame_array *frames, uint64_t most, path_array *paths)
{
    do {
        uint64_t path = hash_mix(seed);
        for (size_t depth = 0; depth < 5 && (depth == 0 || path % 5 != 0); depth++) {
            const uint64_t options = 2 + (path >> 8) % (depth == 2 ? 20 : 2);
            if (depth == frames->count) {
                array_push(frames, (struct dfs_frame){0, options, options});
            }
            path = hash_at(path, frames->items[depth].pick);
        }
        array_push(paths, path);
        while (frames->count > 0 && ++array_last(frames).pick == array_last(frames).end) {
            frames->count--;
        }
    } while (frames->count > 0 && --most > 0);
}

static void run_in_chunks(uint64_t seed, path_array *paths)
{
    struct chunk *chunk = NULL;
    chunk_insert(&chunk, NULL);
    for (uint64_t draws = 0; chunk != NULL; chunk_remove(&chunk)) {
        const uint64_t bits = hash_at(seed, draws++);
        if (bits % 4 == 0) {
            chunk_halve(chunk);
        } else if (bits % 4 != 1 && chunk->path.frames.count > 0) {
            chunk->size_options *= 1 + (bits >> 8) % 6;
            chunk_cut_to_size(chunk);
        }
        dfs_frame_array frames = {0};
        ARRAY_EACH (frame, &chunk->path.frames) {
            array_push(&frames, *frame);
        }
        const uint64_t slice = 1 + (bits >> 16) % 30;
        run_tree(seed, &frames, slice, paths);
        if (frames.count > 0) {
            struct dfs_path path = {.frames = frames};
            chunk_take_path(chunk_cut_runs(chunk, slice), chunk, &path);
            frames = path.frames;
        }
        array_free(&frames);
    }
}

Test(chunk, however_a_tree_is_cut_its_paths_come_once_each_and_in_order)
{
    for (uint64_t seed = 1; seed <= 500; seed++) {
        dfs_frame_array frames = {0};
        path_array whole = {0};
        path_array cut = {0};
        run_tree(seed, &frames, UINT64_MAX, &whole);
        run_in_chunks(seed, &cut);
        cr_assert(whole.count > 0 && cut.count == whole.count &&
                      memcmp(cut.items, whole.items, whole.count * sizeof(uint64_t)) == 0,
                  "seed %d", (int)seed);
        array_free(&frames);
        array_free(&whole);
        array_free(&cut);
    }
}
