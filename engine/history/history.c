#include "engine/history/history.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"

#include <string.h>

enum {
    QUOTED_HEAD_BYTES = 14,
    QUOTED_TAIL_BYTES = 26, /* what was appended last is the likeliest to matter */
    QUOTED_BYTES_MAX = 44,
};

void history_release(struct history *history)
{
    array_free(&history->ops);
    array_free(&history->members);
    array_free(&history->text_ends);
    text_free(&history->bytes);
    map_free(&history->texts);
    map_free(&history->open);
    map_free(&history->shapes);
}

static history_text add_text(struct history *history, const char *bytes, size_t size)
{
    text_append_bytes(&history->bytes, bytes, size);
    text_append_bytes(&history->bytes, "", 1);
    array_push(&history->text_ends, (uint32_t)history->bytes.size);
    return (history_text)history->text_ends.count - 1;
}

history_text history_intern(struct history *history, const char *bytes, size_t size)
{
    if (history->text_ends.count == 0) {
        add_text(history, "", 0);
        map_put(&history->texts, hash_string("null", 0),
                MAP_NUMBER(add_text(history, "null", strlen("null"))));
    }
    for (uint64_t key = hash_bytes(bytes, size, 0);; key++) {
        history_text text = (history_text)map_get(&history->texts, key).number;
        if (text == TEXT_ABSENT) {
            text = add_text(history, bytes, size);
            map_put(&history->texts, key, MAP_NUMBER(text));
            return text;
        }
        if (history_size(history, text) == size &&
            memcmp(history_string(history, text), bytes, size) == 0) {
            return text;
        }
    }
}

const char *history_string(const struct history *history, history_text text)
{
    INVARIANT(text == TEXT_ABSENT || text < history->text_ends.count);
    return text == TEXT_ABSENT ? "" : history->bytes.bytes + history->text_ends.items[text - 1];
}

size_t history_size(const struct history *history, history_text text)
{
    const uint32_t *ends = history->text_ends.items;
    return text == TEXT_ABSENT ? 0 : ends[text] - ends[text - 1] - 1;
}

static const char *start_of_character(const char *at)
{
    while ((*at & 0xc0) == 0x80) {
        at--;
    }
    return at;
}

bool history_quote(const struct history *history, history_text text, struct text *out)
{
    const char *string = history_string(history, text);
    const size_t size = history_size(history, text);
    if (size <= QUOTED_BYTES_MAX) {
        text_append(out, string);
        return true;
    }
    text_format(out, "%.*s...%s", (int)(start_of_character(string + QUOTED_HEAD_BYTES) - string),
                string, start_of_character(string + size - QUOTED_TAIL_BYTES));
    return false;
}
