#include "formats/history/history_file.h"

#include "engine/history/describe.h"
#include "engine/history/record.h"
#include "formats/support/file.h"

#include <iconv.h>
#include <inttypes.h>
#include <string.h>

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

static const char *advice_on(const char *line)
{
    return strncmp(line, "{:", 2) == 0 || strncmp(line, "[{:", 3) == 0
               ? "; this looks like EDN, which must first be converted to JSON"
           : line[0] == '[' ? "; `jq -c '.[]'` turns a list into lines"
           : line[0] == '{' && strspn(line + 1, "\r\n") > 0
               ? "; an event takes one line, as `jq -c .` prints it"
               : "";
}

static bool read_line(struct history *history, const char *line, size_t size, uint64_t number,
                      struct error *error)
{
    if (size > HISTORY_LINE_BYTES_MAX) {
        return error_set(error, "a line may have at most %d bytes%s", HISTORY_LINE_BYTES_MAX,
                         advice_on(line));
    }
    SCOPED(text_free) struct text problem = {0};
    const struct history_op *op = NULL;
    return size == 0 ||
           history_record_line(history, &(struct history_source){.at = number}, line, size, &op,
                               &problem) ||
           error_set(error, "%s%s", problem.bytes, advice_on(line));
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
    const char *line = text_string(&contents);
    const char *const end = line + contents.size;
    for (uint64_t number = 1; line < end; number++) {
        /* On any line, since files are joined with cat. */
        line += strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0
                    ? strlen(BYTE_ORDER_MARK)
                    : 0;
        const size_t size = strcspn(line, "\r\n");
        if (line + size < end && line[size] == '\0') {
            return error_set(error, "%s:%" PRIu64 ": a NUL byte; is this text?", path, number);
        }
        if (strspn(line, " \t") < size && !read_line(history, line, size, number, error)) {
            return error_prefix(error, "%s:%" PRIu64, path, number);
        }
        line += size + (strncmp(line + size, "\r\n", 2) == 0 ? 2 : line + size < end);
    }
    return true;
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
