#include "recorder/inspect/mi_syntax.h"

#include "engine/base/memory.h"

#include <string.h>

enum {
    DEPTH_MAX = 32
};

void mi_syntax_quote(struct text *out, const char *word)
{
    text_append(out, "\"");
    for (const unsigned char *at = (const unsigned char *)word; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\') {
            text_format(out, "\\%c", *at);
        } else if (*at < ' ') {
            text_format(out, "\\%03o", *at);
        } else {
            text_append_bytes(out, at, 1);
        }
    }
    text_append(out, "\"");
}

/* What follows a backslash. */
static char read_escape(const char **cursor)
{
    static const char letters[] = "abtnvfre";
    static const char meanings[] = "\a\b\t\n\v\f\r\033";
    if (strspn(*cursor, "01234567") >= 3) {
        const char *digits = *cursor;
        *cursor += 3;
        return (char)((digits[0] - '0') << 6 | (digits[1] - '0') << 3 | (digits[2] - '0'));
    }
    const char letter = *(*cursor)++;
    const char *found = strchr(letters, letter);
    return (char)(found == NULL ? letter : meanings[found - letters]);
}

static json_t *read_string(const char **cursor)
{
    SCOPED(text_free) struct text text = {0};
    for (++*cursor; **cursor != '"' && **cursor != '\0';) {
        char byte = *(*cursor)++;
        if (byte == '\\' && **cursor != '\0') {
            byte = read_escape(cursor);
        }
        text_append_bytes(&text, &byte, 1);
    }
    *cursor += **cursor == '"';
    return json_stringn_nocheck(text_string(&text), text.size);
}

/* Fills an object or an array, and returns it. */
static json_t *read_members(const char **cursor, json_t *whole, int depth)
{
    for (; depth < DEPTH_MAX; ++*cursor) {
        SCOPED(text_free) struct text name = {0};
        text_append_bytes(&name, *cursor, strcspn(*cursor, "=\"{}[]"));
        *cursor += name.size + ((*cursor)[name.size] == '=');
        json_t *value = NULL;
        if (**cursor == '"') {
            value = read_string(cursor);
        } else if (**cursor == '{' || **cursor == '[') {
            json_t *part = *(*cursor)++ == '{' ? json_object() : json_array();
            value = read_members(cursor, part, depth + 1);
            *cursor += **cursor != '\0';
        } else {
            break;
        }
        if (json_is_array(whole)) {
            json_array_append_new(whole, value);
        } else {
            json_object_set_new_nocheck(whole, text_string(&name), value);
        }
        if (**cursor != ',') {
            break;
        }
    }
    return whole;
}

json_t *mi_syntax_read(const char *record)
{
    const char *cursor = record + strcspn(record, ",");
    cursor += *cursor == ',';
    return read_members(&cursor, json_object(), 0);
}
