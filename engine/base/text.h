/* The string buffer. A zeroed one is empty. It may hold any bytes, and always ends in a NUL that
 * `size` does not count. */
#pragma once

#include "engine/base/memory.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))

/* In a variadic function: runs the statement with the va_list `arguments` that follows `last`. */
#define WITH_ARGUMENTS(last, statement)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, last);                                                                 \
        statement;                                                                                 \
        va_end(arguments);                                                                         \
    } while (0)

/* In a variadic function: appends its format and arguments. */
#define APPEND_ARGUMENTS(text, format)                                                             \
    WITH_ARGUMENTS(format, text_format_list(text, format, arguments))

struct text {
    char *bytes;
    size_t size, capacity;
};

/* Never NULL. Valid until the text next changes. */
const char *text_string(const struct text *text);
void text_append(struct text *text, const char *string);
void text_append_bytes(struct text *text, const void *bytes, size_t size);
PRINTF_LIKE(2, 3) void text_format(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_format_list(struct text *text, const char *format, va_list arguments);
/* In decimal, several times quicker than text_format. */
void text_append_number(struct text *text, uint64_t number);
/* Virtual time as every screen and message shows it: "4.210 ms". */
void text_append_time(struct text *text, int64_t time_ns);
/* Keeps the first `size` bytes. */
void text_truncate(struct text *text, size_t size);
void text_free(struct text *text);
