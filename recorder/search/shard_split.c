#include "recorder/search/shard_split.h"

#include "recorder/search/worker_pool.h"

enum {
    /* Subtrees differ in size, which many to a shard evens out. */
    PARTS_PER_SHARD = 64,
    PARTS_MAX = 4 * SHARDS_MAX,
};

static void listen(void *context, const struct record *record)
{
    if (record->type == RECORD_DFS_FRAME) {
        array_push((dfs_frame_array *)context, record->frame);
    }
}

/* Runs a chunk that is a single path, to learn the frames beyond its end. One that has none, or
 * whose run loses the process or hangs, is marked done. */
static bool learn_frames(const struct parallel_search *parallel, struct chunk *chunk,
                         struct error *error)
{
    struct scenario scenario;
    dfs_frame_array frames = {0};
    struct request request = worker_pool_request(parallel, chunk->leaf_search, &scenario);
    request.job.max_runs = 1;
    request.frames = &chunk->frames;
    request.listen = listen;
    request.context = &frames;
    struct job_ending ending;
    struct worker *worker = parallel->context->searcher;
    bool ran = worker_run(worker, &request, &ending, error);
    /* A kill from outside must not give this shard other parts than the rest get. */
    if (ran && ending.died) {
        frames.count = 0;
        ran = worker_run(worker, &request, &ending, error);
    }
    if (!ran || ending.died || ending.hung || frames.count == 0) {
        chunk->state = CHUNK_DONE;
        array_free(&frames);
        return ran;
    }
    /* The job hands back the frames of its next run, and the chunk must begin with this one. */
    array_last(&frames).pick = 0;
    array_free(&chunk->frames);
    chunk->frames = frames;
    return true;
}

/* Halves every chunk, round after round, until there are enough or none can be halved. */
static bool cut_up(const struct parallel_search *parallel, struct chunk *first, struct error *error)
{
    const struct chunk *end = first->next;
    const uint64_t wanted = smaller(PARTS_PER_SHARD * parallel->search->shard.count, PARTS_MAX);
    for (uint64_t count = 1, before = 0; count > before && count < wanted;) {
        before = count;
        for (struct chunk *chunk = first, *next = NULL; chunk != end; chunk = next) {
            next = chunk->next;
            if (chunk->state == CHUNK_DONE || cancel_is_requested(parallel->cancel)) {
                continue;
            }
            if (!chunk_halve(chunk)) {
                if (!learn_frames(parallel, chunk, error)) {
                    return false;
                }
                chunk_halve(chunk);
            }
            count += chunk->next != next;
        }
    }
    return true;
}

bool shard_split_make(const struct parallel_search *parallel, struct chunk **link,
                      struct error *error)
{
    const struct chunk *end = (*link)->next;
    const struct leaf_search *leaf_search = (*link)->leaf_search;
    if (!cut_up(parallel, *link, error)) {
        return false;
    }
    const size_t count = parallel->search->shard.count;
    /* The parts are dealt out in turn, and each round begins one shard further on. Otherwise a
     * decision with as many options as there are shards would give each shard one option. */
    for (size_t at = 0; *link != end; at++) {
        struct chunk *chunk = *link;
        if (search_owns(parallel->search, leaf_search->leaf + at + at / count)) {
            chunk->state = CHUNK_WAITING;
            chunk->size_depth = left_of(chunk->frames.count, 1);
            link = &chunk->next;
        } else {
            chunk_remove(link);
        }
    }
    return true;
}
