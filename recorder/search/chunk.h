/* Consecutive runs of one leaf, which any worker can make. A fuzz's chunk is a range of run
 * numbers. An exhaustive search's is a set of frames, which say where to start and to stop. */
#pragma once

#include "recorder/worker/worker.h"

#define CHUNK_UNBOUNDED UINT64_MAX

enum chunk_state {
    CHUNK_WAITING,
    CHUNK_RUNNING,
    CHUNK_DONE
};

struct leaf_search;

struct chunk {
    struct chunk *next;
    struct leaf_search *leaf_search;
    enum chunk_state state;
    uint64_t first_run; /* of the leaf search; a chunk with frames learns it once it comes first */
    uint64_t most_runs;
    dfs_frame_array frames;
    /* About one job's worth is `size_options` options of the frame at `size_depth`. */
    size_t size_depth;
    uint64_t size_options;
    bool opens_leaf;

    /* Of the job that ran it. */
    uint64_t slice;     /* the most runs that it was allowed */
    bool knew_spending; /* it was told how much of the leaf's budget earlier chunks had spent */
    bool is_final;      /* counted unchecked: it started first in the list, or killed its worker */
    bool ends_job;      /* it is the job's last chunk */
    bool is_truncated;  /* it has more runs, which no later chunk covers */
    ARRAY(uint64_t) tallies; /* records, with any nominations among them */
    bool has_logs;           /* the picks and hashes of its last run, to repeat that by */
    ARRAY(uint64_t) picks;
    ARRAY(uint32_t) hashes;
    struct job_ending ending;
};

/* Puts a new, unbounded chunk at `*link`. */
struct chunk *chunk_insert(struct chunk **link, struct leaf_search *leaf_search);
/* Takes the chunk at `*link` out of its list, and frees it. */
void chunk_remove(struct chunk **link);
/* Forgets what it found, so that it is run again. */
void chunk_reset(struct chunk *chunk);

bool chunk_is_last_of_leaf(const struct chunk *chunk);
/* Bounds the chunk at `runs`, and puts the rest after it. Returns the rest, or NULL if none. */
struct chunk *chunk_cut_runs(struct chunk *chunk, uint64_t runs);
/* Gives the rest of a chunk the frames that a job handed back, and leaves `frames` empty. */
void chunk_take_frames(struct chunk *rest, const struct chunk *before, dfs_frame_array *frames);
/* Keeps about one job's worth of a chunk with frames, and puts the rest, if any, after it. */
void chunk_cut_to_size(struct chunk *chunk);
/* For a chunk that was far too small: the next one cut at its depth gets twice its options. */
void chunk_enlarge_next(const struct chunk *chunk);
/* Cuts it at its outermost frame with two options or more. Returns false if there is none. */
bool chunk_halve(struct chunk *chunk);
