#include "formats/history/history_file.h"

#include "engine/history/describe.h"
#include "engine/history/record.h"
#include "formats/support/file.h"

#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* PowerShell saves a program's output so. */
static bool convert_from_utf16(struct text *contents, const char *path, struct error *error)
{
    if (contents->size < 2 || (memcmp(contents->bytes, "\xff\xfe", 2) != 0 &&
                               memcmp(contents->bytes, "\xfe\xff", 2) != 0)) {
        return true;
    }
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return error_set(error, "%s: this system cannot read UTF-16; save it as UTF-8", path);
    }
    struct text converted = {0};
    char *in = contents->bytes;
    for (size_t left = contents->size, before = 0; left > 0 && left != before;) {
        char part[BUFSIZ];
        char *out = part;
        size_t room = sizeof part;
        before = left;
        iconv(converter, &in, &left, &out, &room);
        text_append_bytes(&converted, part, sizeof part - room);
    }
    iconv_close(converter);
    const bool is_whole = in == contents->bytes + contents->size;
    text_free(contents);
    *contents = converted;
    return is_whole || error_set(error, "%s: it begins as UTF-16, but is not", path);
}

static const char *advice_on(const char *event)
{
    return strncmp(event, "{:", 2) == 0
               ? "; this looks like EDN, which must first be converted to JSON"
               : "";
}

struct reader {
    struct history *history;
    const char *at, *end;
    uint64_t line;
    struct error *error;
};

/* A line ends in LF, CRLF or CR. */
static void advance(struct reader *reader, size_t size)
{
    for (const char *end = reader->at + size; reader->at < end; reader->at++) {
        reader->line += reader->at[0] == '\n' || (reader->at[0] == '\r' && reader->at[1] != '\n');
    }
}

/* Returns whether anything is left. Files are joined with cat, so a mark may come on any line. */
static bool skip_blanks(struct reader *reader)
{
    advance(reader, strspn(reader->at, BLANKS));
    if (strncmp(reader->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        reader->at += strlen(BYTE_ORDER_MARK);
        advance(reader, strspn(reader->at, BLANKS));
    }
    return reader->at < reader->end;
}

static bool take(struct reader *reader, char sign)
{
    const bool is_next = skip_blanks(reader) && *reader->at == sign;
    reader->at += is_next;
    return is_next;
}

static bool read_event(struct reader *reader, size_t size)
{
    SCOPED(text_free) struct text problem = {0};
    const struct history_op *op = NULL;
    if (size > HISTORY_LINE_BYTES_MAX) {
        return error_set(reader->error, "a line may have at most %d bytes", HISTORY_LINE_BYTES_MAX);
    }
    return history_record_line(reader->history, &(struct history_source){.at = reader->line},
                               reader->at, size, &op, &problem) ||
           error_set(reader->error, "%s%s", problem.bytes,
                     size == 1 ? "; an event takes one line, as `jq -c .` prints it"
                               : advice_on(reader->at));
}

static bool read_lines(struct reader *reader)
{
    while (skip_blanks(reader)) {
        const size_t size = strcspn(reader->at, "\r\n");
        if (reader->at + size < reader->end && reader->at[size] == '\0') {
            return error_set(reader->error, "a NUL byte; is this text?");
        }
        if (!read_event(reader, size)) {
            return false;
        }
        reader->at += size;
    }
    return true;
}

/* The items of one JSON list, after its bracket. jansson says where each ends. */
static bool read_list(struct reader *reader)
{
    for (bool is_first = true; !take(reader, ']'); is_first = false) {
        if (!is_first && !take(reader, ',')) {
            return error_set(reader->error, "a comma or the end of the list is missing");
        }
        skip_blanks(reader);
        json_error_t place;
        json_auto_t *item =
            json_loadb(reader->at, MIN((size_t)(reader->end - reader->at), HISTORY_LINE_BYTES_MAX),
                       JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &place);
        if (item == NULL) {
            reader->line += (uint64_t)MAX(place.line - 1, 0);
            return error_set(reader->error, "bad JSON: %s%s", place.text, advice_on(reader->at));
        }
        if (!read_event(reader, (size_t)place.position)) {
            return false;
        }
        advance(reader, (size_t)place.position);
    }
    return !skip_blanks(reader) || error_set(reader->error, "something follows the list");
}

bool history_read_file(struct history *history, enum history_model model, const char *path,
                       struct error *error)
{
    SCOPED(text_free) struct text contents = {0};
    *history = (struct history){model, .unit = "line"};
    if (!file_read(path, HISTORY_FILE_BYTES_MAX, &contents, error) ||
        !convert_from_utf16(&contents, path, error)) {
        return false;
    }
    const char *start = text_string(&contents);
    struct reader reader = {history, start, start + contents.size, 1, error};
    return (take(&reader, '[') ? read_list(&reader) : read_lines(&reader)) ||
           error_prefix(error, "%s:%" PRIu64, path, reader.line);
}

/* A null if it is absent. */
static json_t *value_json(const struct history *history, history_text text)
{
    return text == TEXT_ABSENT
               ? json_null()
               : json_loads(history_string(history, text), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

/* A name has lost its quotes, and with them whether it was a number. */
static json_t *word_json(const struct history *history, history_text text)
{
    SCOPED(text_free) struct text quoted = {0};
    json_t *number = value_json(history, text);
    if (json_is_integer(number)) {
        return number;
    }
    json_decref(number);
    text_format(&quoted, "\"%s\"", history_string(history, text));
    return json_loads(quoted.bytes, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static json_t *op_json(const struct history *history, const struct history_op *op)
{
    json_t *value =
        op->function == FUNCTION_CAS
            ? json_pack("[oo]", value_json(history, op->observed), value_json(history, op->value))
            : value_json(history,
                         history_function_returns(op->function) ? op->observed : op->value);
    return json_pack("{so so so* so ss sI so}", "process", word_json(history, op->process), "f",
                     word_json(history, op->name), "key",
                     op->key == TEXT_ABSENT ? NULL : value_json(history, op->key), "value", value,
                     "type",
                     history_type_words[op->outcome == HISTORY_INVOKE ? HISTORY_INFO : op->outcome],
                     "line", (json_int_t)op->began_at, "end_line",
                     op->ended == 0 ? json_null() : json_integer((json_int_t)op->ended_at));
}

json_t *history_finding_json(const struct history *history, const struct history_finding *finding)
{
    SCOPED(text_free) struct text message = {0};
    json_t *cut = json_array();
    if (finding->verdict != VERDICT_PASS) {
        history_describe_finding(history, finding, &message);
    }
    ARRAY_EACH (op, &finding->cut) {
        json_array_append_new(cut, op_json(history, *op));
    }
    return json_pack("{ss ss ss sI sI sI so* so}", "verdict", verdict_words[finding->verdict],
                     "message", text_string(&message), "model", history_model_words[history->model],
                     "operation_count", (json_int_t)history->ops.count, "key_count",
                     (json_int_t)finding->key_count, "steps", (json_int_t)finding->steps, "key",
                     finding->key == TEXT_ABSENT ? NULL : value_json(history, finding->key),
                     "operations", cut);
}
