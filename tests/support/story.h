/* Writes a trace from records that a test makes up, with no program behind them. */
#pragma once

#include "formats/trace/writer.h"

struct story {
    struct trace_writer *writer;
    int descriptor;
    uint64_t string_count;
};

/* `path` is in the test's own folder. The test is "story", its seed 42 and its leaf retries=1. */
struct story story_begin(const char *path);
/* A new id at every call, or 0 for NULL. */
uint64_t story_string(struct story *story, const char *text);
/* Fails the test if the writer refuses the record. `text` may be NULL. */
void story_add(struct story *story, struct record record, const char *text);

void story_ready(struct story *story, const char *name, uint64_t occurrence);
void story_tick(struct story *story, uint64_t pick);
/* A tick of an actor that is ready only now, and is the oldest. */
void story_step(struct story *story, const char *name, uint64_t occurrence);
void story_yield(struct story *story, const char *site);
/* `options` are separated by '|'. */
void story_decide(struct story *story, enum decision_kind kind, const char *point,
                  uint64_t occurrence, uint64_t pick, const char *options);
void story_watch(struct story *story, const char *name, const char *value);
void story_log(struct story *story, const char *text);
/* Ends the run and closes the file: a pass, or with a message a failed check at story.c:99. */
void story_end(struct story *story, const char *failure);

/* Fails the test if the trace does not open. */
struct trace *story_open(const char *path);
