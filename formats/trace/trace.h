/* Reads a trace, a tick at a time and in any order. Nothing in the file is trusted, and reading it
 * opens no other file and starts no program. */
#pragma once

#include "formats/support/error.h"
#include "formats/trace/added_watch.h"
#include "formats/trace/parts.h"

struct trace;

bool trace_open(struct trace **trace, const char *path, struct error *error);
/* Another reader of the same file, even if a later run has since taken its name. */
bool trace_open_again(struct trace **trace, const struct trace *other, struct error *error);
/* Accepts NULL. */
void trace_close(struct trace *trace);

/* These last until the trace is closed. */
const char *trace_path(const struct trace *trace);
const struct trace_header *trace_header(const struct trace *trace);
const struct trace_summary *trace_summary(const struct trace *trace);
/* A source file as it was when the run was recorded, or NULL if the trace does not hold it. */
const char *trace_source(struct trace *trace, const char *path, size_t *size);
/* The real files that the run read. There are none in a trace of format 1, or a damaged one. */
const fingerprint_array *trace_fingerprints(struct trace *trace);
/* Whether two traces are of one build: of the program, and of any other file that both read. */
bool trace_is_same_build(struct trace *left, struct trace *right);

/* Makes tick `number` current and returns it, or NULL with an error. It lasts, with its strings,
 * until the next call that reads a tick or a decision. The next tick, or one of the last few
 * hundred, costs nanoseconds, and any other at most one frame. Records from before tick 0 belong to
 * it. */
const struct trace_tick *trace_read_tick(struct trace *trace, uint64_t number, struct error *error);
/* The same for the tick that holds decision `index`. */
const struct trace_decision *trace_read_decision(struct trace *trace, uint64_t index,
                                                 struct error *error);

/* Fills `entries` with the state after the current tick, by section and then by age. */
void trace_state(struct trace *trace, trace_entry_array *entries);
/* Appends option `option` of a decision of the current tick. Returns false if the trace does not
 * list it. The option taken is always listed, and so is every option of a `schedule` decision. */
bool trace_option(struct trace *trace, const struct trace_decision *decision, uint64_t option,
                  struct text *out);

/* From now on this reader gives the watch among the changes and the state, as if the run had had
 * it. It takes over the watch, which replaces any added one of its name. The file stays as it is.
 */
void trace_add_watch(struct trace *trace, struct added_watch watch);
/* Returns whether one of this name had been added. Both leave no tick current. */
bool trace_remove_watch(struct trace *trace, const char *name);

/* The actor that is option `option` of the current tick's `schedule` decision. */
struct trace_actor trace_ready_actor(struct trace *trace, uint64_t option);

/* For SCOPED. */
static inline void trace_release(struct trace **trace)
{
    trace_close(*trace);
}
