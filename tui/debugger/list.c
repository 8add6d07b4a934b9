#include "tui/debugger/list.h"

#include "formats/support/escape.h"

bool list_settle(struct row_list *list)
{
    const struct row_list before = *list;
    const size_t height = list->area.height > 0 ? (size_t)list->area.height : 1;
    if (list->cursor >= list->count) {
        list->cursor = list->count == 0 ? 0 : list->count - 1;
    }
    if (list->has_cursor && list->cursor < list->top) {
        list->top = list->cursor;
    } else if (list->has_cursor && list->cursor >= list->top + height) {
        list->top = list->cursor + 1 - height;
    }
    if (list->top + height > list->count) {
        list->top = list->count > height ? list->count - height : 0;
    }
    INVARIANT(!list->has_cursor || list->cursor - list->top < height);
    return list->top != before.top || list->cursor != before.cursor;
}

struct pen list_row(struct row_list *list)
{
    const size_t row = list->count++;
    if (row < list->top || row - list->top >= (size_t)list->area.height) {
        return (struct pen){0};
    }
    struct pen pen = pen_at(list->area, (int)(row - list->top));
    const bool is_marked = list->has_cursor && row == list->cursor;
    if (is_marked && list->is_focused) {
        pen_select(&pen);
    }
    pen_field(&pen, STYLE_FOCUS, list->has_cursor, is_marked ? ">" : "");
    return pen;
}

void list_wrap(struct row_list *list, enum style style, const struct text *text)
{
    SCOPED(text_free) struct text escaped = {0};
    escape_for_terminal(&escaped, text_string(text), text->size);
    const char *rest = text_string(&escaped);
    for (int indent = 0; *rest != '\0'; indent = 2) {
        int width = list->area.width - 1 - list->has_cursor - indent;
        size_t size = string_fit(rest, &width);
        if (size == 0) {
            break;
        }
        const char *space = rest[size] == '\0' ? NULL : memrchr(rest, ' ', size + 1);
        if (space != NULL && space > rest + size / 2) {
            size = (size_t)(space - rest);
        }
        struct pen pen = list_row(list);
        pen_format(&pen, style, "%*s%.*s", indent, "", (int)size, rest);
        rest += size + (rest[size] == ' ');
    }
}

void list_say(struct row_list *list, enum style style, const char *format, ...)
{
    SCOPED(text_free) struct text text = {0};
    APPEND_ARGUMENTS(&text, format);
    list_wrap(list, style, &text);
}

int64_t list_distance(enum action action, int height)
{
    const int64_t page = height > 2 ? height - 1 : 1;
    switch (action) {
    case ACTION_DOWN:
        return 1;
    case ACTION_UP:
        return -1;
    case ACTION_PAGE_DOWN:
        return page;
    case ACTION_PAGE_UP:
        return -page;
    case ACTION_END:
        return INT64_MAX / 2;
    case ACTION_START:
        return -(INT64_MAX / 2);
    default:
        return 0;
    }
}

void list_move(struct row_list *list, int64_t distance)
{
    size_t *place = list->has_cursor ? &list->cursor : &list->top;
    const int64_t wanted = (int64_t)*place + distance;
    *place = wanted < 0 ? 0 : (size_t)wanted;
    list_settle(list);
}
