#include "engine/kernel/sockets/payload.h"

#include "engine/base/text.h"
#include "engine/kernel/call.h"

#include <string.h>
#include <sys/param.h>

enum {
    BYTES_SHOWN = 48,
    LINE_BYTES_SHOWN = 120,
    DIGITS_MAX = 9,
};

struct input {
    const char *at, *end;
};

static size_t count_unprintable(const char *bytes, size_t size, bool allows_spacing)
{
    size_t count = 0;
    for (const char *at = bytes; at < bytes + size; at++) {
        count += (*at < ' ' || *at > '~') && !(allows_spacing && *at >= '\t' && *at <= '\r');
    }
    return count;
}

/* Takes a line of printable text that ends in CR LF. */
static bool take_line(struct input *in, struct input *line)
{
    const char *end = memmem(in->at, (size_t)(in->end - in->at), "\r\n", 2);
    if (end == NULL || end == in->at ||
        count_unprintable(in->at, (size_t)(end - in->at), false) > 0) {
        return false;
    }
    *line = (struct input){in->at, end};
    in->at = end + 2;
    return true;
}

static bool read_count(struct input digits, size_t *count)
{
    *count = 0;
    for (const char *at = digits.at; at < digits.end; at++) {
        if (*at < '0' || *at > '9') {
            return false;
        }
        *count = 10 * *count + (size_t)(*at - '0');
    }
    return digits.end > digits.at && digits.end - digits.at <= DIGITS_MAX;
}

static void append_line(struct input line, struct text *out)
{
    const size_t size = (size_t)(line.end - line.at);
    text_append_bytes(out, line.at, MIN(size, LINE_BYTES_SHOWN));
    text_append(out, size > LINE_BYTES_SHOWN ? "..." : "");
}

/* As redis-cli would take it: in quotes only if it needs them. */
static bool take_string(struct input *in, size_t size, struct text *out)
{
    if ((size_t)(in->end - in->at) < size + 2 || memcmp(in->at + size, "\r\n", 2) != 0) {
        return false;
    }
    bool is_bare = size > 0 && size <= BYTES_SHOWN && count_unprintable(in->at, size, false) == 0;
    for (size_t at = 0; is_bare && at < size; at++) {
        is_bare = strchr(" \";`\\", in->at[at]) == NULL;
    }
    if (is_bare) {
        text_append_bytes(out, in->at, size);
    } else {
        call_append_bytes(in->at, size, BYTES_SHOWN, out);
    }
    in->at += size + 2;
    return true;
}

/* `*owed` counts the items that the open arrays still lack. Nested arrays are shown flat. */
static bool take_item(struct input *in, size_t *owed, struct text *out)
{
    struct input line;
    if (!take_line(in, &line)) {
        return false;
    }
    const char type = *line.at;
    const struct input rest = {line.at + 1, line.end};
    size_t count = 0;
    *owed -= *owed > 0;
    if (type == '+' || type == '-' || type == ':') {
        append_line(type == '-' ? line : rest, out);
        return true;
    }
    if (type != '*' && type != '$') {
        return false;
    }
    if (rest.end - rest.at == 2 && memcmp(rest.at, "-1", 2) == 0) {
        text_append(out, "(nil)");
        return true;
    }
    if (!read_count(rest, &count)) {
        return false;
    }
    if (type == '$') {
        return take_string(in, count, out);
    }
    *owed += count;
    text_append(out, count == 0 ? "(empty)" : "");
    return true;
}

static bool describe_resp(struct input in, struct text *out)
{
    const size_t start = out->size;
    size_t owed = 0;
    while (in.at < in.end && out->size - start <= LINE_BYTES_SHOWN) {
        if (out->size > start && out->bytes[out->size - 1] != ' ') {
            text_append(out, owed > 0 ? " " : "; ");
        }
        if (!take_item(&in, &owed, out)) {
            return false;
        }
    }
    text_append(out, in.at < in.end || owed > 0 ? " ..." : "");
    return true;
}

static bool describe_http(struct input in, struct text *out)
{
    static const char version[] = "HTTP/1.";
    const size_t size = strlen(version);
    const char *blank = memmem(in.at, (size_t)(in.end - in.at), "\r\n\r\n", 4);
    struct input line;
    if (!take_line(&in, &line) || (size_t)(line.end - line.at) <= size ||
        (memcmp(line.at, version, size) != 0 && memcmp(line.end - size - 1, version, size) != 0)) {
        return false;
    }
    append_line(line, out);
    if (blank != NULL && blank + 4 < in.end) {
        text_append(out, " ");
        call_append_bytes(blank + 4, (size_t)(in.end - blank - 4), BYTES_SHOWN, out);
    }
    return true;
}

static void describe_bytes(const char *bytes, size_t size, struct text *out)
{
    size_t shown = MIN(size, BYTES_SHOWN);
    if (3 * count_unprintable(bytes, shown, true) <= shown) {
        call_append_bytes(bytes, size, shown, out);
    } else {
        shown = MIN(shown, BYTES_SHOWN / 2);
        for (size_t at = 0; at < shown; at++) {
            text_format(out, "%s%02x", at == 0 ? "<" : " ", (unsigned char)bytes[at]);
        }
        text_append(out, size > shown ? ">..." : ">");
    }
    if (size > shown) {
        text_format(out, " (%zu bytes)", size);
    }
}

void payload_describe(const char *bytes, size_t size, struct text *out)
{
    const struct input in = {bytes, bytes + size};
    const size_t start = out->size;
    text_append(out, "`");
    if (size > 0 && (describe_http(in, out) || describe_resp(in, out))) {
        text_append(out, "`");
    } else {
        text_truncate(out, start);
        describe_bytes(bytes, size, out);
    }
}
