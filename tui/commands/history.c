#include "engine/history/describe.h"
#include "formats/history/history_file.h"
#include "formats/support/escape.h"
#include "formats/support/parse.h"
#include "tui/command.h"
#include "tui/print.h"

#include <time.h>

static void print_finding(const char *path, const struct history *history,
                          const struct history_finding *finding)
{
    if (finding->verdict == VERDICT_PASS) {
        print_line(stdout, "PASS %s: linearizable, %zu operation%s on %zu key%s", path,
                   history->ops.count, plural(history->ops.count), finding->key_count,
                   plural(finding->key_count));
        return;
    }
    SCOPED(text_free) struct text line = {0};
    history_describe_finding(history, finding, &line);
    if (finding->verdict == VERDICT_INCONCLUSIVE) {
        print_line(stdout, "INCONCLUSIVE %s: %s%s", path, line.bytes,
                   finding->is_out_of_memory ? "" : ", or raise --steps");
        return;
    }
    print_line(stdout, "FAIL %s: %s", path, line.bytes);
    const size_t row_count = history_rows(finding).count;
    if (row_count < finding->cut.count) {
        print_line(stdout, "  after %zu more, which --json lists:", finding->cut.count - row_count);
    }
    for (size_t row = 0; row < row_count; row++) {
        text_truncate(&line, 0);
        history_describe_row(history, finding, row, &line);
        print_line(stdout, "  %s", line.bytes);
    }
}

static void print_json(const struct history *history, const struct history_finding *finding,
                       clock_t spent)
{
    SCOPED(text_free) struct text text = {0};
    json_auto_t *json = history_finding_json(history, finding);
    json_object_set_new(json, "seconds", json_real((double)spent / CLOCKS_PER_SEC));
    append_json(&text, json, JSON_REAL_PRECISION(6));
    puts(text.bytes);
}

static bool read_model(const struct arguments *arguments, size_t *model, struct error *error)
{
    const char *word = flag_text(arguments, "model");
    return word == NULL ? error_set(error, "history needs --model register, kv, set or queue")
                        : parse_word(word, "model", history_model_words,
                                     ARRAY_LENGTH(history_model_words), model, error);
}

static enum exit_code check(const struct arguments *arguments, struct error *error)
{
    const char *path = arguments->operands.items[0];
    SCOPED(history_release) struct history history = {0};
    size_t model = 0;
    uint64_t steps = HISTORY_STEPS_STANDARD;
    if (!read_model(arguments, &model, error) || !flag_number(arguments, "steps", &steps, error) ||
        !history_read_file(&history, (enum history_model)model, path, error)) {
        return EXIT_ERROR;
    }
    if (history.ops.count == 0) {
        print_line(stderr, "backtick: warning: %s has no operations", path);
    }
    const clock_t began = clock();
    SCOPED(history_finding_free) struct history_finding finding = history_check(&history, steps);
    if (flag_is_set(arguments, "json")) {
        print_json(&history, &finding, clock() - began);
    } else {
        print_finding(path, &history, &finding);
    }
    return command_exit_code(finding.verdict);
}

const struct command history_command = {
    .name = "history",
    .usage = "FILE --model register|kv|set|queue [--json] [--steps N]",
    .summary = "Check a history of operations for linearizability.\n"
               "The file has a JSON object on each line, as Jepsen records them. A violation is\n"
               "cut to the few operations that cannot be ordered.",
    .example = "backtick history clients.jsonl --model kv",
    .flags = {{"model", 0, "MODEL", "register, kv, set or queue"},
              {"json", 0, NULL, "print the result as JSON"},
              {"steps", 0, "N", "give up as inconclusive after this many; 200000000 by default"}},
    .operands_min = 1,
    .operands_max = 1,
    .run = check,
};
