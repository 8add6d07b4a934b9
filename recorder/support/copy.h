/* Copies into pools and arrays. */
#pragma once

#include "engine/base/text.h"
#include "formats/support/pool.h"

/* Pushes each item of one array onto another. */
#define array_append(to, from)                                                                     \
    do {                                                                                           \
        ARRAY_EACH (appended, from) {                                                              \
            array_push(to, *appended);                                                             \
        }                                                                                          \
    } while (false)

/* Moves the text into the pool, and leaves it empty. */
static inline char *pool_take(struct pool *pool, struct text *text)
{
    char *copy = pool_string(pool, text_string(text));
    text_free(text);
    return copy;
}

static inline PRINTF_LIKE(2, 3) char *pool_format(struct pool *pool, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    return pool_take(pool, &text);
}

static inline char *pool_string_or_null(struct pool *pool, const char *string)
{
    return string == NULL ? NULL : pool_string(pool, string);
}
