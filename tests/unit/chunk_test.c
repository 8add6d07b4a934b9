#include "recorder/search/chunk.h"

#include "engine/base/hash.h"

#include <criterion/criterion.h>
#include <sys/param.h>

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

enum {
    REDUCED_DEPTH = 6,
    REDUCED_THREADS = 4
};

/* One run of a made-up reduced search. Where it leads depends on the footprints of the earlier
 * branches, as it does with sleep sets, and it asks some of its frames for more. */
static uint64_t run_reduced(uint64_t seed, struct dfs_path *path, dfs_request_array *requests)
{
    const size_t first_new = path->frames.count - (path->frames.count > 0);
    dfs_request_array made = {0};
    uint64_t state = hash_mix(seed);
    for (size_t depth = 0; depth < REDUCED_DEPTH; depth++) {
        const bool is_plain = state % 8 == 0;
        if (depth == path->frames.count) {
            array_push(&path->frames, is_plain ? odometer_frame(2) : (struct dfs_frame){.end = 1});
            if (!is_plain) {
                array_push(&path->branches, (struct dfs_branch){.thread = 1});
            }
        }
        const uint64_t pick = path->frames.items[depth].pick;
        for (size_t at = 0; !is_plain && at <= pick; at++) {
            const struct dfs_branch *branch =
                &path->branches.items[dfs_path_branches_before(path, depth) + at];
            state = hash_at(state, at < pick ? branch->footprint.touches[0].start : branch->thread);
        }
        state = hash_at(state, pick);
        if (!is_plain && depth >= first_new) {
            array_push(&made, (struct dfs_request){
                                  depth, pick, 0, {0, true, {1, false, {{state, 1, 0}}}}});
        }
    }
    for (uint64_t at = 0; at < 4; at++) {
        const uint64_t bits = hash_at(state, at);
        const size_t depth =
            REDUCED_DEPTH - 1 - MIN(bits % REDUCED_DEPTH, (bits >> 8) % REDUCED_DEPTH);
        if (dfs_frame_is_reduced(&path->frames.items[depth])) {
            array_push(&made, (struct dfs_request){depth,
                                                   0,
                                                   dfs_thread_bit((bits >> 16) % 8),
                                                   {.thread = 1 + (bits >> 24) % REDUCED_THREADS}});
        }
    }
    ARRAY_EACH (request, &made) {
        if (request->depth < path->floor) {
            array_push(requests, *request);
        } else {
            cr_assert(dfs_path_grant(path, request));
        }
    }
    array_free(&made);
    return state;
}

/* Keeps the runs in the chunk's `picks`. */
static void run_reduced_chunk(uint64_t seed, struct chunk *list, struct chunk *chunk,
                              uint64_t slice)
{
    struct dfs_path path = {.floor = chunk->path.floor};
    array_append(&path.frames, &chunk->path.frames);
    array_append(&path.branches, &chunk->path.branches);
    bool has_more = true;
    for (chunk->picks.count = 0; has_more && chunk->picks.count < MIN(slice, chunk->most_runs);) {
        const uint64_t state = run_reduced(seed, &path, &chunk->requests);
        array_push(&chunk->picks, state);
        has_more = dfs_path_advance(&path);
    }
    struct chunk *rest = has_more ? chunk_cut_runs(chunk, chunk->picks.count) : NULL;
    if (rest != NULL) {
        chunk_take_path(rest, chunk, &path);
    }
    dfs_path_free(&path);
    chunk->state = CHUNK_DONE;
    chunk_open_tails_after(list, chunk);
}

/* Cuts chunks, runs them ahead and runs them again, at random. Returns how many it has cut. */
static size_t meddle(uint64_t seed, uint64_t *draws, struct chunk *list)
{
    size_t cut_count = 0;
    for (struct chunk *chunk = list; chunk != NULL; chunk = chunk->next) {
        const uint64_t bits = hash_at(seed, ++*draws);
        if (chunk->state == CHUNK_DONE) {
            if (chunk == list && bits % 4 == 0) {
                chunk_reset(chunk);
            }
        } else if (bits % 3 == 0 && chunk->most_runs == CHUNK_UNBOUNDED) {
            chunk->size_depth = (bits >> 8) % (REDUCED_DEPTH + 1);
            cut_count += chunk_branch_off_a_job(chunk);
        } else if (bits % 3 == 1 && !chunk->is_tail) {
            run_reduced_chunk(seed, list, chunk, 1 + (bits >> 8) % 5);
        }
    }
    return cut_count;
}

static size_t run_reduced_in_chunks(uint64_t seed, bool meddles, path_array *paths)
{
    struct chunk *first = NULL;
    chunk_insert(&first, NULL);
    size_t cut_count = 0;
    for (uint64_t draws = 0; first != NULL; chunk_remove(&first)) {
        cut_count += meddles ? meddle(seed, &draws, first) : 0;
        if (first->state != CHUNK_DONE) {
            run_reduced_chunk(seed, first, first, meddles ? 2 : UINT64_MAX);
        }
        array_append(paths, &first->picks);
        cr_assert(!first->is_truncated && chunk_pass_on_requests(first));
        chunk_open_tails(&first->next);
    }
    return cut_count;
}

Test(chunk, however_a_reduced_tree_is_cut_it_grows_the_same_branches)
{
    size_t cut_count = 0;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        path_array whole = {0};
        path_array cut = {0};
        run_reduced_in_chunks(seed, false, &whole);
        cut_count += run_reduced_in_chunks(seed, true, &cut);
        cr_assert(whole.count > 0 && cut.count == whole.count &&
                      memcmp(cut.items, whole.items, whole.count * sizeof(uint64_t)) == 0,
                  "seed %d", (int)seed);
        array_free(&whole);
        array_free(&cut);
    }
    cr_assert_gt(cut_count, 1000);
}
