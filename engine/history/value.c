#include "engine/history/value.h"

#include "engine/base/invariant.h"

#include <string.h>

json_t *history_parse(const char *bytes, size_t size, struct text *problem)
{
    json_error_t error;
    json_t *value =
        json_loadb(bytes, size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (value == NULL) {
        text_format(problem, "bad JSON at column %d: %s", error.column, error.text);
    }
    return value;
}

/* Returns a new reference. Lists and objects are changed in place. */
static json_t *with_whole_numbers(json_t *value)
{
    /* Up to here a double holds every integer. */
    const double exact_max = 0x1p53;
    const double real = json_is_real(value) ? json_real_value(value) : 0.5;
    if (real >= -exact_max && real <= exact_max && real == (double)(json_int_t)real) {
        return json_integer((json_int_t)real);
    }
    for (size_t at = 0; json_is_array(value) && at < json_array_size(value); at++) {
        json_array_set_new(value, at, with_whole_numbers(json_array_get(value, at)));
    }
    for (void *member = json_is_object(value) ? json_object_iter(value) : NULL; member != NULL;
         member = json_object_iter_next(value, member)) {
        json_object_iter_set_new(value, member, with_whole_numbers(json_object_iter_value(member)));
    }
    return json_incref(value);
}

static int append_part(const char *bytes, size_t size, void *text)
{
    text_append_bytes(text, bytes, size);
    return 0;
}

static void spell(json_t *value, struct text *out)
{
    json_t *whole = with_whole_numbers(value);
    const int result = json_dump_callback(whole, append_part, out,
                                          JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
    INVARIANT(result == 0);
    json_decref(whole);
}

history_text history_intern_value(struct history *history, json_t *value)
{
    if (value == NULL) {
        return TEXT_ABSENT;
    }
    SCOPED(text_free) struct text text = {0};
    spell(value, &text);
    return history_intern(history, text.bytes, text.size);
}

history_text history_intern_word(struct history *history, json_t *value)
{
    if (!json_is_string(value)) {
        return history_intern_value(history, value);
    }
    SCOPED(text_free) struct text text = {0};
    spell(value, &text);
    const size_t skipped = text.bytes[1] == ':' ? 2 : 1;
    return history_intern(history, text.bytes + skipped, text.size - skipped - 1);
}
