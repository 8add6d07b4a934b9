/* Strings and blocks that are freed together. A zeroed pool is empty. */
#pragma once

#include "engine/base/array.h"

struct pool {
    ARRAY(void *) blocks;
};

/* Zeroed. */
void *pool_allocate(struct pool *pool, size_t size);
/* The copy ends in a NUL. */
char *pool_copy(struct pool *pool, const void *bytes, size_t size);
char *pool_string(struct pool *pool, const char *string);
void pool_free(struct pool *pool);
