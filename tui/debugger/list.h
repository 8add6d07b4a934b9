/* A scrolling list of rows. A view offers every row on each drawing, and those that are scrolled
 * out of sight get a pen that writes nothing. */
#pragma once

#include "engine/base/invariant.h"
#include "tui/debugger/action.h"
#include "tui/debugger/pen.h"

struct row_list {
    struct area area; /* as last drawn; empty while hidden */
    size_t count, top, cursor;
    bool has_cursor; /* without one, moving scrolls */
    bool is_focused;
};

/* Brings the cursor into the list and into sight. Returns whether anything moved. */
bool list_settle(struct row_list *list);
/* Adds a row. In a list with a cursor, the first two columns are taken for its sign. */
struct pen list_row(struct row_list *list);
/* Adds as many rows as the text needs, breaking at spaces and indenting all but the first. */
void list_wrap(struct row_list *list, enum style style, const struct text *text);
PRINTF_LIKE(3, 4) void list_say(struct row_list *list, enum style style, const char *format, ...);

/* How far a moving action goes in an area this high: 0 for other actions, and more than any list
 * is long for the start and the end. */
int64_t list_distance(enum action action, int height);
void list_move(struct row_list *list, int64_t distance);
