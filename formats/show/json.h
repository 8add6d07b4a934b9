/* JSON spelled out in a line. Building Jansson objects would take ten times as long; Jansson still
 * writes any string that needs escaping. A `key` is all that goes before the value. */
#pragma once

#include "formats/support/escape.h"
#include "formats/trace/trace.h"

static inline void put_bytes(struct text *line, const char *bytes, size_t size)
{
    size_t plain = 0;
    while (plain < size && bytes[plain] >= ' ' && bytes[plain] <= '~' && bytes[plain] != '"' &&
           bytes[plain] != '\\') {
        plain++;
    }
    if (plain == size) {
        text_append_bytes(line, "\"", 1);
        text_append_bytes(line, bytes, size);
        text_append_bytes(line, "\"", 1);
        return;
    }
    json_auto_t *string = escape_for_json(bytes, size);
    append_json(line, string, 0);
}

/* What goes between a member and the value of the next. */
#define KEY(name) ",\"" name "\":"

static inline void put_string(struct text *line, const char *key, const char *string)
{
    text_append(line, key);
    if (string == NULL) {
        text_append(line, "null");
    } else {
        put_bytes(line, string, strlen(string));
    }
}

static inline void put_number(struct text *line, const char *key, uint64_t number)
{
    text_append(line, key);
    text_append_number(line, number);
}

static inline void put_flag(struct text *line, const char *key, bool flag)
{
    text_append(line, key);
    text_append(line, flag ? "true" : "false");
}

static inline void put_site(struct text *line, struct site site)
{
    if (site.path != NULL) {
        put_string(line, KEY("file"), site.path);
        put_number(line, KEY("line"), site.line);
    }
}
