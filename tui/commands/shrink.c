#include "recorder/analysis/explain/shrink.h"
#include "recorder/program/store.h"
#include "tui/command.h"
#include "tui/output.h"
#include "tui/print.h"
#include "tui/progress.h"

static bool report(struct trace *before, const char *path, struct shrink_outcome outcome,
                   struct error *error)
{
    SCOPED(trace_release) struct trace *after = NULL;
    if (!trace_open(&after, path, error)) {
        return false;
    }
    store_remember(path, &error_ignored);
    SCOPED(text_free) struct text line = {0};
    shrink_describe(trace_summary(before), trace_summary(after), outcome, &line);
    print_line(stdout, "%s", text_string(&line));
    print_verdict(trace_summary(after));
    print_line(stdout, "trace: %s", path);
    return true;
}

static bool shrink_trace(struct trace *trace, const struct arguments *arguments,
                         struct error *error)
{
    const char *path = flag_text(arguments, "output");
    struct program program;
    if (path == NULL || path[0] == '\0') {
        return error_set(error, "shrink needs -o NEW, the trace to write");
    }
    if (!command_open_program(arguments, trace, &program, error) ||
        !output_check_beside(path, OUTPUT_TRACE, trace, program.path, error)) {
        return false;
    }
    const struct effort effort = {SHRINK_WORK, SHRINK_SECONDS, progress_catch_interrupts(),
                                  progress_show};
    struct shrink_outcome outcome;
    const bool shrunk = shrink_run(trace, &program, effort, path, &outcome, error);
    progress_show(NULL, NULL);
    return shrunk ? report(trace, path, outcome, error)
                  : error_prefix(error, "cannot shrink %s", trace_path(trace));
}

const struct command shrink_command = {
    .name = "shrink",
    .usage = "[TRACE] -o NEW",
    .summary = "Find a simpler run that fails in the same way.\n"
               "It tries far longer than 'backtick run' does. Ctrl-C keeps the best so far.",
    .example = "backtick shrink long.btrace -o short.btrace",
    .flags = {{"output", 'o', "NEW", "the trace to write"}, PROGRAM_FLAGS},
    .operands_max = 1,
    .run_on_trace = shrink_trace,
};
