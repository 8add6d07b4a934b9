/* Strings and blocks that are freed together. A zeroed pool is empty. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/text.h"

struct pool {
    ARRAY(void *) blocks;
};

/* Zeroed. */
void *pool_allocate(struct pool *pool, size_t size);
/* The copy ends in a NUL. */
char *pool_copy(struct pool *pool, const void *bytes, size_t size);
char *pool_string(struct pool *pool, const char *string);
void pool_free(struct pool *pool);
/* NULL stays NULL. */
char *pool_string_or_null(struct pool *pool, const char *string);
/* Moves the text into the pool, and leaves it empty. */
char *pool_take(struct pool *pool, struct text *text);
PRINTF_LIKE(2, 3) char *pool_format(struct pool *pool, const char *format, ...);
