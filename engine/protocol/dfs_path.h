/* Where an exhaustive search stands: the odometer (odometer.h), some of whose frames may be
 * *reduced*.
 *
 * A reduced frame chooses among threads, and has no fixed options. It has a list of `end`
 * *branches*, which begins with one and grows as the runs below it *request* more. They are taken
 * first in, first out. So the tree under a branch depends only on the branches before it, and can
 * be searched apart from them: such a search hands back its requests for the frames outside it. */
#pragma once

#include "engine/base/array.h"
#include "engine/protocol/footprint.h"
#include "engine/protocol/odometer.h"
#include "engine/protocol/record.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct dfs_branch {
    uint32_t thread; /* from 1, in the order in which the search of a run has met them */
    /* The footprint is final: the step has been taken, and made no open decision of its own. */
    uint32_t is_settled;
    struct footprint footprint; /* of the step, over all such decisions so far */
};

/* With a `branch.thread`, asks the frame for that branch, unless it has one for that thread or for
 * any of `alternatives`. With none, adds to what is known of its branch `pick`. */
struct dfs_request {
    uint64_t depth, pick;
    uint64_t alternatives; /* by dfs_thread_bit */
    struct dfs_branch branch;
};

typedef ARRAY(struct dfs_frame) dfs_frame_array;
typedef ARRAY(struct dfs_request) dfs_request_array;

struct dfs_path {
    dfs_frame_array frames;
    ARRAY(struct dfs_branch) branches; /* those of each reduced frame in turn */
    size_t floor;                      /* the frames before this one are another search's to step */
};

/* Leaving out an alternative costs runs at worst. */
static inline uint64_t dfs_thread_bit(uint32_t thread)
{
    return thread < 64 ? UINT64_C(1) << thread : 0;
}

static inline bool dfs_frame_is_reduced(const struct dfs_frame *frame)
{
    return frame->option_count == 0;
}

static inline size_t dfs_frame_branch_count(const struct dfs_frame *frame)
{
    return dfs_frame_is_reduced(frame) ? frame->end : 0;
}

/* How many branches the frames before `depth` have. */
static inline size_t dfs_path_branches_before(const struct dfs_path *path, size_t depth)
{
    size_t count = path->branches.count;
    for (size_t at = path->frames.count; at > depth; at--) {
        count -= dfs_frame_branch_count(&path->frames.items[at - 1]);
    }
    return count;
}

static inline void dfs_path_truncate(struct dfs_path *path, size_t count)
{
    path->branches.count = dfs_path_branches_before(path, count);
    path->frames.count = count;
}

/* Goes on to the next run. Returns false, and is left empty, once there is none above the floor. */
static inline bool dfs_path_advance(struct dfs_path *path)
{
    const size_t own = path->frames.count > path->floor ? path->frames.count - path->floor : 0;
    const size_t left = own == 0 ? 0 : odometer_advance(path->frames.items + path->floor, own);
    dfs_path_truncate(path, left == 0 ? 0 : path->floor + left);
    return left > 0;
}

/* Returns false if the path has no such frame or branch. */
static inline bool dfs_path_grant(struct dfs_path *path, const struct dfs_request *request)
{
    struct dfs_frame *frame =
        request->depth < path->frames.count ? &path->frames.items[request->depth] : NULL;
    if (frame == NULL || !dfs_frame_is_reduced(frame) || request->pick >= frame->end) {
        return false;
    }
    const size_t first = dfs_path_branches_before(path, request->depth);
    if (request->branch.thread == 0) {
        struct dfs_branch *branch = &path->branches.items[first + request->pick];
        footprint_merge(&branch->footprint, &request->branch.footprint);
        branch->is_settled = request->branch.is_settled;
        return true;
    }
    const size_t end = first + frame->end;
    for (size_t at = first; at < end; at++) {
        const uint32_t thread = path->branches.items[at].thread;
        if (thread == request->branch.thread ||
            (request->alternatives & dfs_thread_bit(thread)) != 0) {
            return true;
        }
    }
    array_reserve(&path->branches, path->branches.count + 1);
    struct dfs_branch *place = &path->branches.items[end];
    memmove(place + 1, place, (path->branches.count++ - end) * sizeof *place);
    *place = (struct dfs_branch){.thread = request->branch.thread};
    frame->end++;
    return true;
}

/* In the channel, a branch and a request are each the text of a record. */
static inline struct record dfs_branch_record(const struct dfs_branch *branch)
{
    return (struct record){
        .type = RECORD_DFS_BRANCH, .text = (const char *)branch, .text_size = sizeof *branch};
}

static inline struct record dfs_request_record(const struct dfs_request *request)
{
    return (struct record){
        .type = RECORD_DFS_REQUEST, .text = (const char *)request, .text_size = sizeof *request};
}

/* Appends what a record says, if it is a well-formed one of these types. `requests` may be NULL. */
static inline void dfs_path_read(struct dfs_path *path, dfs_request_array *requests,
                                 const struct record *record)
{
    struct dfs_request request;
    if (record->type == RECORD_DFS_FRAME) {
        array_push(&path->frames, record->frame);
    } else if (record->type == RECORD_DFS_BRANCH && record->text_size == sizeof request.branch) {
        memcpy(&request.branch, record->text, sizeof request.branch);
        if (request.branch.footprint.count <= FOOTPRINT_TOUCHES_MAX) {
            array_push(&path->branches, request.branch);
        }
    } else if (record->type == RECORD_DFS_REQUEST && record->text_size == sizeof request) {
        memcpy(&request, record->text, sizeof request);
        if (request.branch.footprint.count <= FOOTPRINT_TOUCHES_MAX && requests != NULL) {
            array_push(requests, request);
        }
    }
}

/* Whether the frames account for the branches, as everything here assumes. */
static inline bool dfs_path_is_whole(const struct dfs_path *path)
{
    size_t left = path->branches.count;
    ARRAY_EACH (frame, &path->frames) {
        const size_t count = dfs_frame_branch_count(frame);
        if (count > left || (count > 0 && frame->pick >= count)) {
            return false;
        }
        left -= count;
    }
    return left == 0;
}

static inline void dfs_path_free(struct dfs_path *path)
{
    array_free(&path->frames);
    array_free(&path->branches);
    path->floor = 0;
}
