#include "formats/trace/history_row.h"

#include <stdlib.h>
#include <string.h>

static uint64_t next_number(const char *text, char **rest)
{
    return strtoull(text + strcspn(text, "0123456789"), rest, 10);
}

bool history_row_parse(const char *text, struct history_row *row)
{
    row->first = strspn(text, ".");
    if (text[row->first] != '[') {
        return false;
    }
    row->last = row->first + 1 + strspn(text + row->first + 1, "=");
    const char closing = text[row->last];
    const char *comma = strrchr(text, ',');
    row->outcome = closing == ']' ? "ok" : closing == 'x' ? "fail" : closing == '?' ? "info" : NULL;
    if (comma == NULL || row->outcome == NULL) {
        return false;
    }
    row->columns = row->last + 1 + strspn(text + row->last + 1, ".");
    row->label = text + row->columns + strspn(text + row->columns, " ");
    char *rest = NULL;
    row->began_at = next_number(comma, &rest);
    row->ended_at = closing == '?'  ? UINT64_MAX
                    : *rest == '\0' ? row->began_at
                                    : next_number(rest, NULL);
    return true;
}
