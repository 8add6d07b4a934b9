/* Short names for C++ functions. Threads are named by them, so scripts depend on their spelling. */
#pragma once

#include "engine/base/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static inline bool mangled_is(const char *symbol)
{
    return strncmp(symbol, "_Z", 2) == 0;
}

/* Appends "Queue::push", or without `has_scopes` only "push". A mangled name begins with a few
 * letters, and then has each scope after its length. One that does not is appended as it is. */
static inline void mangled_append_name(const char *symbol, bool has_scopes, struct text *out)
{
    const size_t start = out->size;
    const char *at = symbol + strspn(symbol, "_ZNKLRO");
    const bool is_nested = memchr(symbol, 'N', (size_t)(at - symbol)) != NULL;
    while (isdigit((unsigned char)*at) && (is_nested || out->size == start)) {
        size_t length = 0;
        for (; isdigit((unsigned char)*at); at++) {
            length = 10 * length + (size_t)(*at - '0');
        }
        length = strnlen(at, length);
        if (strncmp(at, "_GLOBAL__N", strlen("_GLOBAL__N")) != 0) {
            text_truncate(out, has_scopes ? out->size : start);
            text_append(out, out->size == start ? "" : "::");
            text_append_bytes(out, at, length);
        }
        at += length + (at[length] == 'L');
    }
    text_append(out, out->size == start ? symbol : "");
}
