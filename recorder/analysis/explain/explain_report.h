/* An explanation in words, and as JSON. */
#pragma once

#include "recorder/analysis/explain/explain.h"

#include <stdio.h>

#define SENTENCE_NO_TICK UINT64_MAX

struct sentence {
    const char *text; /* holds the program's own text */
    uint64_t tick;    /* that it is about */
    bool is_item;     /* of the list that the sentence before it opens */
};

/* A zeroed one is empty. */
struct sentences {
    ARRAY(struct sentence) all;
    struct pool pool;
};

/* Moves the trace's current tick. */
void explanation_tell(const struct explanation *explanation, struct trace *trace,
                      struct sentences *sentences);
void explanation_write_json(const struct explanation *explanation, struct trace *trace,
                            FILE *stream);
void sentences_free(struct sentences *sentences);
