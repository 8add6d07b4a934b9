/* Writes on the screen. All text passes through here, so that it stays text and stays in its
 * columns whatever it holds. */
#pragma once

#include "tui/debugger/style.h"

struct area {
    int top, left, height, width;
};

/* A place in one row, and the column that it may not reach. A zeroed pen writes nothing. */
struct pen {
    int row, column, end;
    bool is_cursor;        /* every style gives way to STYLE_CURSOR */
    const char *highlight; /* a phrase to show as STYLE_MATCH, or NULL */
};

enum glyph {
    GLYPH_ACROSS,
    GLYPH_DOWN,
    GLYPH_DOTTED,
    GLYPH_TEE_DOWN,
    GLYPH_TEE_RIGHT,
    GLYPH_TEE_LEFT,
    GLYPH_CROSS,
    GLYPH_MORE,
    GLYPH_COUNT
};

/* One column wide, and ASCII unless the locale is UTF-8. */
const char *glyph(enum glyph which);

struct area area_of_screen(void);
bool area_holds(struct area area, int row, int column);
/* Each cuts a piece off an area and returns the piece. */
struct area area_cut_top(struct area *area, int height);
struct area area_cut_left(struct area *area, int width);
void area_clear(struct area area);

struct pen pen_at(struct area area, int row);
/* Paints the rest of the row as the cursor's bar. */
void pen_select(struct pen *pen);
int pen_room(const struct pen *pen);
/* Text that does not fit ends in GLYPH_MORE. */
void pen_write(struct pen *pen, enum style style, const char *string);
void pen_write_text(struct pen *pen, enum style style, const struct text *text);
PRINTF_LIKE(3, 4) void pen_format(struct pen *pen, enum style style, const char *format, ...);
/* Takes exactly `width` columns and then a space. */
void pen_field(struct pen *pen, enum style style, int width, const char *string);
/* Writes at the right end, and takes that much off the pen's room. */
PRINTF_LIKE(3, 4) void pen_right(struct pen *pen, enum style style, const char *format, ...);
/* Repeats a one-column string to the end. */
void pen_fill(struct pen *pen, enum style style, const char *string);

int number_width(uint64_t number);
/* The columns that a string takes once escaped. */
int string_width(const char *string);
/* How many bytes of an escaped string fit in `*width` columns, which become the columns used. */
size_t string_fit(const char *escaped, int *width);
