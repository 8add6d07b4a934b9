#include "formats/support/pool.h"

#include <string.h>

void *pool_allocate(struct pool *pool, size_t size)
{
    void *block = memset(memory_resize(NULL, 0, size + 1), 0, size + 1);
    array_push(&pool->blocks, block);
    return block;
}

char *pool_copy(struct pool *pool, const void *bytes, size_t size)
{
    return memcpy(pool_allocate(pool, size), bytes, size);
}

char *pool_string(struct pool *pool, const char *string)
{
    return pool_copy(pool, string, strlen(string));
}

void pool_free(struct pool *pool)
{
    ARRAY_EACH (block, &pool->blocks) {
        memory_resize(*block, 0, 0);
    }
    array_free(&pool->blocks);
}

char *pool_string_or_null(struct pool *pool, const char *string)
{
    return string == NULL ? NULL : pool_string(pool, string);
}

char *pool_take(struct pool *pool, struct text *text)
{
    char *copy = pool_string(pool, text_string(text));
    text_free(text);
    return copy;
}

char *pool_format(struct pool *pool, const char *format, ...)
{
    struct text text = {0};
    APPEND_ARGUMENTS(&text, format);
    return pool_take(pool, &text);
}
