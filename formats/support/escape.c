#include "formats/support/escape.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static void append_byte_code(struct text *out, char byte)
{
    if (byte == '\n' || byte == '\t') {
        text_append(out, byte == '\n' ? "\\n" : "\\t");
    } else {
        text_format(out, "\\x%02x", (unsigned char)byte);
    }
}

void escape_for_terminal(struct text *out, const char *bytes, size_t size)
{
    size_t kept_from = 0;
    for (size_t at = 0; at < size;) {
        if (bytes[at] >= ' ' && bytes[at] <= '~') {
            at++;
            continue;
        }
        wchar_t wide = 0;
        const size_t length = mbrtowc(&wide, bytes + at, size - at, &(mbstate_t){0});
        if (length <= size - at && iswprint((wint_t)wide)) {
            at += length;
            continue;
        }
        text_append_bytes(out, bytes + kept_from, at - kept_from);
        append_byte_code(out, bytes[at]);
        kept_from = ++at;
    }
    text_append_bytes(out, bytes + kept_from, size - kept_from);
}

/* As $'...', which bash and zsh read, and which shows every byte. */
static void quote_bytes(struct text *out, const char *word)
{
    text_append(out, "$'");
    for (const char *at = word; *at != '\0'; at++) {
        if (*at >= ' ' && *at <= '~') {
            text_format(out, "%s%c", *at == '\'' || *at == '\\' ? "\\" : "", *at);
        } else {
            append_byte_code(out, *at);
        }
    }
    text_append(out, "'");
}

void escape_for_shell(struct text *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:@";
    if (word[0] != '\0' && word[strspn(word, plain)] == '\0') {
        text_append(out, word);
        return;
    }
    SCOPED(text_free) struct text shown = {0};
    escape_for_page(&shown, word, strlen(word));
    if (strcmp(text_string(&shown), word) != 0) {
        quote_bytes(out, word);
        return;
    }
    text_append(out, "'");
    for (const char *at = word; *at != '\0'; at++) {
        if (*at == '\'') {
            text_append(out, "'\\''");
        } else {
            text_append_bytes(out, at, 1);
        }
    }
    text_append(out, "'");
}

json_t *escape_for_json(const char *bytes, size_t size)
{
    json_t *string = json_stringn(bytes, size);
    if (string != NULL) {
        return string;
    }
    SCOPED(text_free) struct text ascii = {0};
    for (size_t at = 0; at < size; at++) {
        if ((unsigned char)bytes[at] > 127) {
            append_byte_code(&ascii, bytes[at]);
        } else {
            text_append_bytes(&ascii, bytes + at, 1);
        }
    }
    string = json_stringn(text_string(&ascii), ascii.size);
    return string;
}

json_t *escaped_json(const char *string)
{
    return string == NULL ? json_null() : escape_for_json(string, strlen(string));
}

static int append_dumped(const char *bytes, size_t size, void *out)
{
    text_append_bytes(out, bytes, size);
    return 0;
}

void append_json(struct text *out, const json_t *value, size_t flags)
{
    json_dump_callback(value, append_dumped, out,
                       flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
}

/* The length of the character at `at`, in valid UTF-8, if a page must not hold it; otherwise 0. */
static size_t unfit_length(const unsigned char *at)
{
    if (at[0] < ' ' || at[0] == 0x7f) {
        return 1;
    }
    if (at[0] == 0xc2 && at[1] < 0xa0) {
        return 2;
    }
    const bool reorders = at[0] == 0xe2 && ((at[1] == 0x80 && at[2] >= 0xa8 && at[2] <= 0xae) ||
                                            (at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9));
    return reorders || (at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe) ? 3 : 0;
}

static void escape_unicode(struct text *out, const char *bytes, size_t size, bool is_markup)
{
    json_auto_t *string = escape_for_json(bytes, size);
    const char *end = json_string_value(string) + json_string_length(string);
    for (const char *at = json_string_value(string); at < end;) {
        const size_t unfit = unfit_length((const unsigned char *)at);
        if (is_markup && *at != '\0' && strchr("<>&\"'\n", *at) != NULL) {
            text_format(out, "&#%d;", *at++);
        } else if (unfit == 0) {
            text_append_bytes(out, at++, 1);
        } else {
            for (size_t byte = 0; byte < unfit; byte++) {
                append_byte_code(out, *at++);
            }
        }
    }
}

void escape_for_page(struct text *out, const char *bytes, size_t size)
{
    escape_unicode(out, bytes, size, false);
}

void escape_for_markup(struct text *out, const char *string)
{
    escape_unicode(out, string, strlen(string), true);
}

void escape_expand_tabs(struct text *out, const char *line, size_t size)
{
    enum {
        TAB_WIDTH = 4
    };
    const size_t start = out->size;
    size -= size > 0 && line[size - 1] == '\r';
    for (size_t at = 0; at < size; at++) {
        if (line[at] == '\t') {
            text_format(out, "%*s", TAB_WIDTH - (int)((out->size - start) % TAB_WIDTH), "");
        } else {
            text_append_bytes(out, line + at, 1);
        }
    }
}
