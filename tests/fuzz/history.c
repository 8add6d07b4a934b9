/* Reads each input as a history under every model, both as a file and as lines that a node writes
 * to /dev/backtick, and checks and describes what it gets. */
#include "engine/history/describe.h"
#include "engine/history/record.h"
#include "formats/history/history_file.h"
#include "formats/trace/history_row.h"
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

enum {
    STEPS_MAX = 20000
};

static void check(const struct history *history)
{
    SCOPED(history_finding_free) struct history_finding finding = history_check(history, STEPS_MAX);
    assert((finding.verdict == VERDICT_FAIL) == (finding.cut.count > 0));
    const history_op_array rows = history_rows(&finding);
    for (size_t at = 0; at < rows.count; at++) {
        SCOPED(text_free) struct text text = {0};
        struct history_row row;
        history_describe_row(history, &finding, at, &text);
        const bool is_row = history_row_parse(text.bytes, &row);
        assert(is_row && row.began_at == rows.items[at]->began_at);
        fputs(text.bytes, fuzz_terminal());
    }
    if (history->model != MODEL_CUSTOM) {
        json_auto_t *json = history_finding_json(history, &finding);
        assert(json != NULL &&
               json_array_size(json_object_get(json, "operations")) == finding.cut.count);
    }
}

/* Every operation returns how many came before it, modulo 4. */
static bool count_operations(void *state, const bt_operation *operation)
{
    unsigned char *count = state;
    const bool is_right = operation->result == NULL || operation->result[0] % 4 == *count;
    *count = (unsigned char)((*count + 1) % 4);
    return is_right && strlen(operation->f) + strlen(operation->value) > 0;
}

/* An empty line stands for a restart of the node. */
static void read_as_device(enum history_model model, const char *bytes, size_t size)
{
    SCOPED(history_release)
    struct history history = {model, "tick", .custom = {1, NULL, count_operations}};
    SCOPED(text_free) struct text problem = {0};
    struct history_source source = {.process = "client"};
    for (size_t at = 0; at < size; source.at++) {
        const char *newline = memchr(bytes + at, '\n', size - at);
        const size_t length = newline == NULL ? size - at : (size_t)(newline - bytes) - at;
        const struct history_op *op = NULL;
        source.life += length == 0;
        if (length > 0 &&
            !history_record_line(&history, &source, bytes + at, length, &op, &problem)) {
            assert(problem.size > 0);
            return;
        }
        at += length + 1;
    }
    check(&history);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file("input.jsonl", bytes, size);
    for (enum history_model model = 0; model <= MODEL_CUSTOM; model++) {
        SCOPED(history_release) struct history history = {0};
        struct error error;
        read_as_device(model, (const char *)bytes, size);
        if (model != MODEL_CUSTOM && history_read_file(&history, model, path, &error)) {
            check(&history);
        }
    }
    return 0;
}
