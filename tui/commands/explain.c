#include "recorder/analysis/explain/explain_report.h"
#include "tui/command.h"
#include "tui/print.h"
#include "tui/progress.h"

static void print_explanation(const struct explanation *explanation, struct trace *trace)
{
    SCOPED(sentences_free) struct sentences sentences = {0};
    explanation_tell(explanation, trace, &sentences);
    ARRAY_EACH (sentence, &sentences.all) {
        print_line(stdout, "%s%s", sentence->is_item ? "  " : "", sentence->text);
    }
}

static bool explain_trace(struct trace *trace, const struct arguments *arguments,
                          struct error *error)
{
    struct program program;
    SCOPED(explanation_free) struct explanation explanation = {0};
    const bool explained = command_open_program(arguments, trace, &program, error) &&
                           (explain_run(trace, &program, progress_catch_interrupts(), progress_show,
                                        NULL, &explanation, error) ||
                            error_prefix(error, "cannot explain %s", trace_path(trace)));
    progress_show(NULL, NULL);
    if (explained && flag_is_set(arguments, "json")) {
        explanation_write_json(&explanation, trace, stdout);
    } else if (explained) {
        print_explanation(&explanation, trace);
    }
    return explained;
}

const struct command explain_command = {
    .name = "explain",
    .usage = "[TRACE] [--json]",
    .summary = "Say what a failure depends on, by running variations of it.",
    .example = "backtick explain .backtick/1/stale_read.btrace",
    .flags = {{"json", 0, NULL, "print one JSON object"}, PROGRAM_FLAGS},
    .operands_max = 1,
    .run_on_trace = explain_trace,
};
