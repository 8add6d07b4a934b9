#include "engine/search/path.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/base/map.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/platform/region.h"

#include <inttypes.h>

static PERSISTENT struct {
    struct dfs_path path;
    size_t depth, branches_passed;
    size_t shared_depth; /* the frames that the run began with */
    /* For the frames below the floor: those not yet handed back, and the hashes of all. */
    dfs_request_array requests;
    struct map requested;
} search;

/* A wild write that shortened the odometer would pass for a finished search, so the run keeps its
 * own count of the frames that it has passed, far from the other. */
static size_t depth_of_run;

void path_load(void)
{
    struct dfs_path *path = &search.path;
    path->frames.count = path->branches.count = search.requests.count = 0;
    map_free(&search.requested);
    struct record record;
    for (size_t at = 0; job_read(&at, RECORD_DFS_FRAME, &record);) {
        dfs_path_read(path, NULL, &record);
    }
    for (size_t at = 0; job_read(&at, RECORD_DFS_BRANCH, &record);) {
        dfs_path_read(path, NULL, &record);
    }
    size_t position = 0;
    path->floor = job_read(&position, RECORD_DFS_FLOOR, &record) ? record.floor : 0;
    INVARIANT(dfs_path_is_whole(path) && path->floor <= path->frames.count);
}

void path_save(void)
{
    ARRAY_EACH (frame, &search.path.frames) {
        job_write(&(struct record){RECORD_DFS_FRAME, .frame = *frame});
    }
    ARRAY_EACH (branch, &search.path.branches) {
        const struct record record = dfs_branch_record(branch);
        job_write(&record);
    }
}

void path_begin_run(void)
{
    search.depth = search.branches_passed = 0;
    search.shared_depth = search.path.frames.count;
}

bool path_end_run(void)
{
    if (search.depth != depth_of_run) {
        job_die_overwritten();
    }
    ARRAY_EACH (request, &search.requests) {
        const struct record record = dfs_request_record(request);
        job_write(&record);
    }
    search.requests.count = 0;
    dfs_path_truncate(&search.path, search.depth);
    return dfs_path_advance(&search.path);
}

size_t path_depth(void)
{
    return search.depth;
}

const struct dfs_frame *path_frame(size_t depth)
{
    return &search.path.frames.items[depth];
}

bool path_is_new(void)
{
    return search.depth >= search.shared_depth;
}

void path_refuse_change(void)
{
    run_error("the program does not repeat itself: after the same decisions, other threads are "
              "ready after tick %" PRIu64 " of %s",
              run_tick(), run_actor_name());
}

static const struct dfs_frame *pass(struct dfs_frame fresh)
{
    if (search.depth == search.path.frames.count) {
        array_push(&search.path.frames, fresh);
    }
    const struct dfs_frame *frame = &search.path.frames.items[search.depth];
    if (dfs_frame_is_reduced(frame) != dfs_frame_is_reduced(&fresh)) {
        path_refuse_change();
    }
    search.depth++;
    depth_of_run++;
    return frame;
}

uint64_t path_pass_plain(uint64_t option_count)
{
    const struct dfs_frame *frame = pass(odometer_frame(option_count));
    if (frame->option_count != option_count) {
        run_error("the program does not repeat itself: after the same decisions, tick %" PRIu64
                  " of %s had %" PRIu64 " options and now has %" PRIu64,
                  run_tick(), run_actor_name(), frame->option_count, option_count);
    }
    return frame->pick;
}

const struct dfs_branch *path_pass_reduced(uint32_t thread, size_t *pick)
{
    if (search.depth == search.path.frames.count) {
        array_push(&search.path.branches, (struct dfs_branch){.thread = thread});
    }
    const struct dfs_frame *frame = pass((struct dfs_frame){.end = 1});
    const struct dfs_branch *branches = &search.path.branches.items[search.branches_passed];
    search.branches_passed += frame->end;
    *pick = frame->pick;
    return branches;
}

void path_request(struct dfs_request *request)
{
    INVARIANT(request->depth < search.depth);
    request->pick = search.path.frames.items[request->depth].pick;
    if (request->depth >= search.path.floor) {
        const size_t count = search.path.branches.count;
        const bool is_granted = dfs_path_grant(&search.path, request);
        INVARIANT(is_granted);
        search.branches_passed += search.path.branches.count - count;
        return;
    }
    /* Only the frame's owner knows what else it has been asked for, but a repeat adds nothing. */
    const uint64_t key = hash_bytes(request, sizeof *request, 0);
    if (map_get(&search.requested, key).number == 0) {
        map_put(&search.requested, key, MAP_NUMBER(1));
        array_push(&search.requests, *request);
    }
}
