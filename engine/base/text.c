#include "engine/base/text.h"

#include "engine/base/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void make_room(struct text *text, size_t extra)
{
    if (text->size + extra >= text->capacity) {
        text->bytes = array_grow(text->bytes, &text->capacity, text->size + extra + 1, 1);
    }
}

const char *text_string(const struct text *text)
{
    return text->bytes == NULL ? "" : text->bytes;
}

void text_append(struct text *text, const char *string)
{
    text_append_bytes(text, string, strlen(string));
}

void text_append_bytes(struct text *text, const void *bytes, size_t size)
{
    make_room(text, size);
    if (size > 0) {
        memcpy(text->bytes + text->size, bytes, size);
    }
    text->size += size;
    text->bytes[text->size] = '\0';
}

void text_format(struct text *text, const char *format, ...)
{
    APPEND_ARGUMENTS(text, format);
}

void text_format_list(struct text *text, const char *format, va_list arguments)
{
    enum {
        USUAL_SIZE = 63
    };
    make_room(text, USUAL_SIZE);
    va_list again;
    va_copy(again, arguments);
    const size_t room = text->capacity - text->size;
    const int printed = vsnprintf(text->bytes + text->size, room, format, arguments);
    const size_t size = printed < 0 ? 0 : (size_t)printed;
    if (size >= room) {
        make_room(text, size);
        vsnprintf(text->bytes + text->size, size + 1, format, again);
    }
    va_end(again);
    text->size += size;
    text->bytes[text->size] = '\0';
}

void text_append_number(struct text *text, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    text_append_bytes(text, digits + first, sizeof digits - first);
}

void text_append_time(struct text *text, int64_t time_ns)
{
    const uint64_t time_us = (time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns) / 1000;
    text_format(text, "%s%" PRIu64 ".%03" PRIu64 " ms", time_ns < 0 ? "-" : "", time_us / 1000,
                time_us % 1000);
}

void text_truncate(struct text *text, size_t size)
{
    if (size < text->size) {
        text->size = size;
        text->bytes[size] = '\0';
    }
}

void text_free(struct text *text)
{
    memory_resize(text->bytes, text->capacity, 0);
    *text = (struct text){0};
}
