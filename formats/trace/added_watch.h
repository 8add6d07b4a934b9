/* A watch that the run did not have, with values that were found afterwards. */
#pragma once

#include "formats/support/pool.h"

struct added_value {
    uint64_t tick;
    const char *value;
};

struct added_watch {
    const char *name;
    const char *first_value;          /* before any change; NULL if it had none */
    ARRAY(struct added_value) values; /* after each tick that changed it, in order */
    struct pool pool;                 /* of all its strings */
};

/* NULL if it has no value yet. */
const char *added_watch_before(const struct added_watch *watch, uint64_t tick);
void added_watch_free(struct added_watch *watch);
