#include "formats/yaml/emit.h"

#include "engine/base/invariant.h"
#include "formats/yaml/tree.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <yaml.h>

/* YAML looks no further than 1,024 characters for the colon after a key. */
enum {
    SIMPLE_KEY_MAX = 1000
};

static bool is_printable_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~') {
        text++;
    }
    return *text == '\0';
}

static bool can_be_plain(const char *text)
{
    if (yaml_spells_null(text) || !is_printable_ascii(text)) {
        return false;
    }
    const char first = text[text[0] == '-' && isdigit((unsigned char)text[1])];
    const char last = text[strlen(text) - 1];
    return (isalnum((unsigned char)first) || first == '_') && last != ' ' && last != ':' &&
           strstr(text, ": ") == NULL && strstr(text, " #") == NULL;
}

/* Jansson's check is the strict one: libyaml would write surrogates that it then refuses to
 * read. */
static bool is_utf8(const char *text)
{
    json_auto_t *string = json_string(text);
    return string != NULL;
}

/* Turns each byte into the character of that number. */
static void widen(struct text *out, const char *bytes)
{
    for (const unsigned char *at = (const unsigned char *)bytes; *at != '\0'; at++) {
        if (*at < 0x80) {
            text_append_bytes(out, at, 1);
        } else {
            text_format(out, "%c%c", 0xc0 | *at >> 6, 0x80 | (*at & 0x3f));
        }
    }
}

static int append_output(void *out, unsigned char *bytes, size_t size)
{
    text_append_bytes(out, bytes, size);
    return 1;
}

/* In double quotes, on one line. With `as_bytes`, each byte above 127 is written as an escape. */
static void quote(struct text *out, const char *text, bool as_bytes)
{
    SCOPED(text_free) struct text wide = {0};
    if (as_bytes) {
        widen(&wide, text);
        text = text_string(&wide);
    }
    yaml_emitter_t emitter;
    yaml_event_t event;
    bool emitted = yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append_output, out);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_set_unicode(&emitter, !as_bytes);
    emitted = emitted && yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
              yaml_emitter_emit(&emitter, &event) &&
              yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
              yaml_emitter_emit(&emitter, &event) &&
              yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                           YAML_DOUBLE_QUOTED_SCALAR_STYLE) &&
              yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);
    INVARIANT(emitted); /* the text is valid, so only memory can run out */
    yaml_emitter_delete(&emitter);
}

static void emit(struct text *out, const char *text, bool is_plain)
{
    if (is_plain) {
        text_append(out, text);
        return;
    }
    const bool as_bytes = !is_utf8(text);
    text_append(out, as_bytes ? YAML_BYTES_TAG " " : "");
    quote(out, text, as_bytes);
}

void yaml_emit_flow_scalar(struct text *out, const char *text)
{
    emit(out, text, can_be_plain(text) && strpbrk(text, ",[]{}:?") == NULL);
}

void yaml_emit_key(struct text *out, size_t indent, const char *key)
{
    const size_t start = out->size;
    emit(out, key, can_be_plain(key));
    if (out->size - start > SIMPLE_KEY_MAX) {
        text_truncate(out, start);
        text_append(out, "? ");
        emit(out, key, can_be_plain(key));
        text_format(out, "\n%*s", (int)indent, "");
    }
    text_append(out, ": ");
}

void yaml_emit_pair(struct text *out, size_t indent, const char *key, const char *value)
{
    yaml_emit_key(out, indent, key);
    emit(out, value, can_be_plain(value));
}

void yaml_emit_comment(struct text *out, const char *text)
{
    text_append(out, "# ");
    if (is_printable_ascii(text)) {
        text_append(out, text);
        return;
    }
    SCOPED(text_free) struct text quoted = {0};
    quote(&quoted, text, !is_utf8(text));
    text_append_bytes(out, quoted.bytes + 1, quoted.size - 2);
}
