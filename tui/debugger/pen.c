#include "tui/debugger/pen.h"

#include "formats/support/escape.h"

#include <curses.h>
#include <inttypes.h>
#include <langinfo.h>
#include <limits.h>
#include <wchar.h>

/* More than any row can show, so a huge value costs no more than a long one. */
enum {
    ROW_BYTES_MAX = 8192
};

const char *glyph(enum glyph which)
{
    static const char *const ascii[GLYPH_COUNT] = {"-", "|", ":", "+", "+", "+", "+", "~"};
    static const char *const unicode[GLYPH_COUNT] = {"─", "│", ":", "┬", "├", "┤", "┼", "…"};
    return (strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? unicode : ascii)[which];
}

struct area area_of_screen(void)
{
    return (struct area){0, 0, LINES, COLS};
}

bool area_holds(struct area area, int row, int column)
{
    return row >= area.top && row < area.top + area.height && column >= area.left &&
           column < area.left + area.width;
}

static int clamp(int value, int most)
{
    value = value < most ? value : most;
    return value < 0 ? 0 : value;
}

struct area area_cut_top(struct area *area, int height)
{
    const struct area piece = {area->top, area->left, clamp(height, area->height), area->width};
    area->top += piece.height;
    area->height -= piece.height;
    return piece;
}

struct area area_cut_left(struct area *area, int width)
{
    const struct area piece = {area->top, area->left, area->height, clamp(width, area->width)};
    area->left += piece.width;
    area->width -= piece.width;
    return piece;
}

void area_clear(struct area area)
{
    style_use(STYLE_PLAIN);
    for (int row = 0; row < area.height; row++) {
        mvhline(area.top + row, area.left, ' ', area.width);
    }
}

struct pen pen_at(struct area area, int row)
{
    if (row < 0 || row >= area.height) {
        return (struct pen){0};
    }
    return (struct pen){.row = area.top + row, .column = area.left, .end = area.left + area.width};
}

int pen_room(const struct pen *pen)
{
    return pen->end > pen->column ? pen->end - pen->column : 0;
}

size_t string_fit(const char *escaped, int *width)
{
    size_t at = 0;
    int used = 0;
    while (escaped[at] != '\0') {
        wchar_t wide = 0;
        const size_t length = mbrtowc(&wide, escaped + at, MB_LEN_MAX, &(mbstate_t){0});
        if (length > MB_LEN_MAX || used + wcwidth(wide) > *width) {
            break;
        }
        used += wcwidth(wide);
        at += length;
    }
    *width = used;
    return at;
}

int string_width(const char *string)
{
    SCOPED(text_free) struct text escaped = {0};
    escape_for_terminal(&escaped, string, strnlen(string, ROW_BYTES_MAX));
    int width = INT_MAX / 2;
    string_fit(text_string(&escaped), &width);
    return width;
}

static void put(const struct pen *pen, enum style style, const char *bytes, size_t size)
{
    style_use(pen->is_cursor && style != STYLE_MATCH ? STYLE_CURSOR : style);
    addnstr(bytes, (int)size);
}

static void put_highlighted(const struct pen *pen, enum style style, const char *shown)
{
    const size_t length = pen->highlight == NULL ? 0 : strlen(pen->highlight);
    while (length > 0) {
        const char *match = strcasestr(shown, pen->highlight);
        if (match == NULL) {
            break;
        }
        put(pen, style, shown, (size_t)(match - shown));
        put(pen, STYLE_MATCH, match, length);
        shown = match + length;
    }
    put(pen, style, shown, strlen(shown));
}

static void write_bytes(struct pen *pen, enum style style, const char *bytes, size_t size)
{
    const int room = pen_room(pen);
    if (room == 0) {
        return;
    }
    SCOPED(text_free) struct text shown = {0};
    escape_for_terminal(&shown, bytes, size < ROW_BYTES_MAX ? size : ROW_BYTES_MAX);
    int width = room;
    if (string_fit(text_string(&shown), &width) < shown.size) {
        width = room - 1;
        text_truncate(&shown, string_fit(text_string(&shown), &width));
        text_append(&shown, glyph(GLYPH_MORE));
        text_format(&shown, "%*s", room - 1 - width, "");
        width = room;
    }
    move(pen->row, pen->column);
    put_highlighted(pen, style, text_string(&shown));
    pen->column += width;
}

void pen_write(struct pen *pen, enum style style, const char *string)
{
    write_bytes(pen, style, string, strnlen(string, ROW_BYTES_MAX));
}

void pen_write_text(struct pen *pen, enum style style, const struct text *text)
{
    write_bytes(pen, style, text_string(text), text->size);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
    if (pen_room(pen) == 0) {
        return;
    }
    SCOPED(text_free) struct text text = {0};
    APPEND_ARGUMENTS(&text, format);
    pen_write_text(pen, style, &text);
}

void pen_field(struct pen *pen, enum style style, int width, const char *string)
{
    struct pen field = *pen;
    field.end = pen->column + clamp(width, pen_room(pen));
    pen_write(&field, style, string);
    pen->column = field.end + 1;
}

void pen_right(struct pen *pen, enum style style, const char *format, ...)
{
    SCOPED(text_free) struct text text = {0};
    APPEND_ARGUMENTS(&text, format);
    struct pen right = *pen;
    pen->end -= clamp(string_width(text_string(&text)), pen_room(pen));
    right.column = pen->end;
    pen_write_text(&right, style, &text);
}

void pen_fill(struct pen *pen, enum style style, const char *string)
{
    for (; pen_room(pen) > 0; pen->column++) {
        move(pen->row, pen->column);
        put(pen, style, string, strlen(string));
    }
}

void pen_select(struct pen *pen)
{
    pen->is_cursor = true;
    struct pen bar = *pen;
    pen_fill(&bar, STYLE_CURSOR, " ");
}

int number_width(uint64_t number)
{
    return snprintf(NULL, 0, "%" PRIu64, number);
}
