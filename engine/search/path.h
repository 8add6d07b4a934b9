/* The exhaustive search's place in its tree (protocol/dfs_path.h), as a run walks down it. */
#pragma once

#include "engine/protocol/dfs_path.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As in struct strategy_ops. */
void path_load(void);
void path_save(void);
void path_begin_run(void);
bool path_end_run(void);

/* The frames that the run has passed. */
size_t path_depth(void);
const struct dfs_frame *path_frame(size_t depth);

/* Whether the run has passed the frames that it shares with the one before. */
bool path_is_new(void);

/* Passes a frame with fixed options, and returns its pick. */
uint64_t path_pass_plain(uint64_t option_count);

/* Passes a reduced frame, whose first branch is `thread` if it is new. Returns its branches, which
 * last until the next call here, and sets `*pick`. */
const struct dfs_branch *path_pass_reduced(uint32_t thread, size_t *pick);

/* For a reduced frame that the run has passed. Its `pick` is filled in. */
void path_request(struct dfs_request *request);

/* Ends the run with an error: it has not come to the same choice as an earlier one did. */
_Noreturn void path_refuse_change(void);
