#include "tui/debugger/task_name.h"

#include "formats/support/escape.h"

#define SEPARATORS "/:"

enum {
    /* Two columns on each side of the cut, which keeps a number such as `.2`. */
    PART_WIDTH_MIN = 5,
    /* Of a longer name only the end counts, so that a row costs little whatever it holds. */
    NAME_BYTES_MAX = 1024,
};

/* The end gets the odd column, since it holds the number. */
static void append_part(struct text *out, const char *start, size_t size, int width)
{
    SCOPED(text_free) struct text part = {0};
    text_append_bytes(&part, start, size);
    const char *whole = text_string(&part);
    const int full = string_width(whole);
    if (full <= width) {
        text_append(out, whole);
        return;
    }
    int head = (width - 1) / 2;
    text_append_bytes(out, whole, string_fit(whole, &head));
    text_append(out, glyph(GLYPH_MORE));
    int skipped = full - (width - 1 - head);
    text_append(out, whole + string_fit(whole, &skipped));
}

static bool try_parts(struct text *out, const char *name, int part_width, int width)
{
    text_truncate(out, 0);
    while (*name != '\0') {
        const size_t size = strcspn(name, SEPARATORS);
        append_part(out, name, size, part_width);
        const size_t separator = name[size] != '\0';
        text_append_bytes(out, name + size, separator);
        name += size + separator;
    }
    return string_width(text_string(out)) <= width;
}

static void shorten(struct text *out, const char *name, int width)
{
    for (const char *next = NULL; (next = strpbrk(name, SEPARATORS)) != NULL; name = next + 1) {
        if (try_parts(out, name, PART_WIDTH_MIN, width)) {
            break;
        }
    }
    int part_width = width;
    while (!try_parts(out, name, part_width, width) && part_width > 1) {
        part_width--;
    }
}

void task_name_shorten(struct text *out, const char *name, int width)
{
    SCOPED(text_free) struct text escaped = {0};
    SCOPED(text_free) struct text shown = {0};
    const size_t size = strlen(name);
    const size_t skipped = size > NAME_BYTES_MAX ? size - NAME_BYTES_MAX : 0;
    escape_for_terminal(&escaped, name + skipped, size - skipped);
    if (width > 0) {
        shorten(&shown, text_string(&escaped), width);
    }
    text_append(out, text_string(&shown));
}

void task_name_write(struct pen *pen, enum style style, int width, const char *name)
{
    SCOPED(text_free) struct text shown = {0};
    task_name_shorten(&shown, name, width);
    pen_field(pen, style, width, text_string(&shown));
}
