#include "engine/core/scratch.h"

#include "engine/base/array.h"

struct text *scratch_text(void)
{
    enum {
        BUFFER_COUNT = 8,
        USUAL_BYTES = 64
    };
    static struct text buffers[BUFFER_COUNT];
    static unsigned uses;
    struct text *text = &buffers[uses++ % BUFFER_COUNT];
    if (text->capacity == 0) {
        text->bytes = array_grow(NULL, &text->capacity, USUAL_BYTES, 1);
        text->bytes[0] = '\0';
    }
    text_truncate(text, 0);
    return text;
}

const char *scratch_format(const char *format, ...)
{
    struct text *text = scratch_text();
    APPEND_ARGUMENTS(text, format);
    return text->bytes;
}

const char *scratch_time(int64_t time_ns)
{
    struct text *text = scratch_text();
    text_append_time(text, time_ns);
    return text->bytes;
}
