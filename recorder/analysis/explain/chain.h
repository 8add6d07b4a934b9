/* The messages and writes that led to a failure. From the verdict backwards, each tick leads to the
 * one that sent what it received, or else wrote what it last read, or else woke it or last
 * changed its node. */
#pragma once

#include "formats/support/pool.h"
#include "formats/trace/trace.h"

struct chain_link {
    uint64_t tick;
    const char *text;   /* "b receives ping from a (echo.c:12)" */
    size_t passed_over; /* how many links before it are left out */
    bool changes_state;
};

/* A zeroed one is empty. */
struct chain {
    ARRAY(struct chain_link) links; /* in the order of the run */
};

/* Finds a few links from tick `first` on, with strings from `pool`. Moves the current tick. */
void chain_find(struct chain *chain, struct trace *trace, uint64_t first, struct pool *pool);
