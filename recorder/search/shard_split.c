#include "recorder/search/shard_split.h"

#include "recorder/search/worker_pool.h"

enum {
    /* Subtrees differ in size, which many to a shard evens out. */
    PARTS_PER_SHARD = 64,
    PARTS_MAX = 4 * SHARDS_MAX,
};

struct lesson {
    struct dfs_path path;
    dfs_request_array *requests;
};

static void listen(void *context, const struct record *record)
{
    struct lesson *lesson = context;
    dfs_path_read(&lesson->path, lesson->requests, record);
}

/* Runs a chunk that is a single path, to learn the frames beyond its end. One that has none, or
 * whose run loses the process or hangs, is marked done. */
static bool learn_frames(const struct parallel_search *parallel, struct chunk *chunk,
                         struct error *error)
{
    struct scenario scenario;
    struct lesson lesson = {.requests = &chunk->requests};
    struct request request = worker_pool_request(parallel, chunk->leaf_search, &scenario);
    request.job.max_runs = 1;
    request.job.flags |= JOB_LOOKS_AHEAD;
    request.path = &chunk->path;
    request.listen = listen;
    request.context = &lesson;
    struct job_ending ending;
    struct worker *worker = parallel->context->searcher;
    bool ran = worker_run(worker, &request, &ending, error);
    /* A kill from outside must not give this shard other parts than the rest get. */
    if (ran && ending.died) {
        dfs_path_free(&lesson.path);
        chunk->requests.count = 0;
        ran = worker_run(worker, &request, &ending, error);
    }
    if (!ran || ending.died || ending.hung || !chunk_pass_on_requests(chunk) ||
        lesson.path.frames.count == 0 || !dfs_path_is_whole(&lesson.path)) {
        chunk->state = CHUNK_DONE;
        dfs_path_free(&lesson.path);
        return ran;
    }
    /* The job hands back the frames of its next run, and the chunk must begin with this one. */
    array_last(&lesson.path.frames).pick = 0;
    lesson.path.floor = chunk->path.floor;
    dfs_path_free(&chunk->path);
    chunk->path = lesson.path;
    return true;
}

/* Each shard would see only some of a step's own decisions, and so only part of its footprint. */
static void settle_blindly(const struct chunk *chunk, size_t depth)
{
    struct dfs_branch *branch = chunk_branch_at(chunk, depth);
    if (branch != NULL && !branch->is_settled) {
        branch->is_settled = branch->footprint.is_everything = true;
    }
}

/* At the outermost frame that has another option. Returns the chunk for that, or NULL. */
static struct chunk *branch_off(struct chunk *chunk)
{
    for (size_t depth = chunk->path.floor; depth < chunk->path.frames.count; depth++) {
        const struct dfs_frame *frame = &chunk->path.frames.items[depth];
        if (frame->pick + 1 < frame->end) {
            for (size_t outer = chunk->path.floor; outer <= depth; outer++) {
                settle_blindly(chunk, outer);
            }
            return chunk_branch_off(chunk, depth);
        }
    }
    return NULL;
}

/* Adds one to `*count` if the chunk can be cut in two. */
static bool cut(const struct parallel_search *parallel, struct chunk *chunk, uint64_t *count,
                struct error *error)
{
    if (!chunk_is_reduced(chunk)) {
        if (chunk_halve(chunk)) {
            ++*count;
            return true;
        }
        if (!learn_frames(parallel, chunk, error)) {
            return false;
        }
        if (!chunk_is_reduced(chunk)) {
            *count += chunk->state != CHUNK_DONE && chunk_halve(chunk);
            return true;
        }
    }
    struct chunk *branch = branch_off(chunk);
    if (branch == NULL) {
        return true;
    }
    ++*count;
    const struct chunk *tail = branch->next;
    const bool ran = learn_frames(parallel, branch, error);
    settle_blindly(tail, tail->path.frames.count - 1);
    return ran;
}

/* Halves every chunk, round after round, until there are enough or none can be halved. Every shard
 * keeps every tail, so those are cut for as long as they have runs. A branch that is asked for only
 * later is searched by each shard that asks for it. */
static bool cut_up(const struct parallel_search *parallel, struct chunk *first, struct error *error)
{
    const struct chunk *end = first->next;
    const uint64_t wanted = smaller(PARTS_PER_SHARD * parallel->search->shard.count, PARTS_MAX);
    for (uint64_t count = 1, before = 0; count > before;) {
        before = count;
        for (struct chunk *chunk = first, *next = NULL; chunk != end; chunk = next) {
            next = chunk->next;
            if (chunk->state != CHUNK_DONE && !cancel_is_requested(parallel->cancel) &&
                (before < wanted || chunk->is_tail) && !cut(parallel, chunk, &count, error)) {
                return false;
            }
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
    for (size_t at = 0; *link != end;) {
        struct chunk *chunk = *link;
        const size_t owner = leaf_search->leaf + at + at / count;
        at += !chunk->is_tail;
        if (chunk->is_tail || search_owns(parallel->search, owner)) {
            chunk_reset(chunk);
            chunk->size_depth = left_of(chunk->path.frames.count, 1);
            link = &chunk->next;
        } else {
            chunk_remove(link);
        }
    }
    return true;
}
