#include "formats/escape.h"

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

void escape_for_shell(struct text *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:@";
    if (word[0] != '\0' && word[strspn(word, plain)] == '\0') {
        text_append(out, word);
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
    struct text ascii = {0};
    for (size_t at = 0; at < size; at++) {
        if ((unsigned char)bytes[at] > 127) {
            append_byte_code(&ascii, bytes[at]);
        } else {
            text_append_bytes(&ascii, bytes + at, 1);
        }
    }
    string = json_stringn(text_string(&ascii), ascii.size);
    text_free(&ascii);
    return string;
}
