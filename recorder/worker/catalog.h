/* The tests that a program holds. */
#pragma once

#include "formats/support/pool.h"
#include "recorder/worker/worker.h"

struct test {
    const char *name;
    uint64_t index; /* for job.test */
    enum mode mode;
    uint64_t runs; /* 0 when not given */
    enum race_points race_points;
};

struct catalog {
    struct pool pool;
    ARRAY(struct test) tests;
    ARRAY(const char *) sometimes; /* the label of every BT_SOMETIMES */
};

/* Leaves the worker running. Call catalog_free whatever the result. */
bool catalog_read(struct catalog *catalog, struct worker *worker, const struct limits *limits,
                  struct error *error);
/* NULL with an error that lists the tests. */
const struct test *catalog_find(const struct catalog *catalog, const char *name,
                                struct error *error);
void catalog_free(struct catalog *catalog);

/* Asks the worker for the index of the scenario's test, and leaves it running. */
bool catalog_index_of(struct worker *worker, const struct scenario *scenario, uint64_t *index,
                      struct error *error);
