#include "recorder/replay/edit.h"
#include "formats/support/file.h"
#include "formats/trace/describe.h"
#include "recorder/program/store.h"
#include "tui/command.h"
#include "tui/output.h"
#include "tui/print.h"

#include <inttypes.h>

static bool read_edit(const struct arguments *arguments, struct edit *edit, struct error *error)
{
    *edit = (struct edit){.value = flag_text(arguments, "value"),
                          .program = flag_text(arguments, "program")};
    edit->message = flag_text(arguments, "message");
    edit->fault = flag_text(arguments, "inject");
    const bool has_decision = flag_is_set(arguments, "decision");
    if (has_decision + (edit->message != NULL) + (edit->fault != NULL) != 1) {
        return error_set(error, "edit needs --decision N, --message NAME or --inject FAULT, and "
                                "only one; 'backtick show' numbers the decisions");
    }
    if (flag_is_set(arguments, "tick") != (edit->fault != NULL)) {
        return error_set(error, "--inject FAULT and --tick N go together");
    }
    if (!has_decision) {
        const bool fits =
            !flag_is_set(arguments, "pick") && (edit->value != NULL) == (edit->message != NULL);
        return fits ? flag_number(arguments, "tick", &edit->tick, error)
                    : error_set(error, "--message needs --value, and --inject takes none; neither "
                                       "takes --pick");
    }
    if (flag_is_set(arguments, "pick") == (edit->value != NULL)) {
        return error_set(error, "edit needs either --pick K or --value TEXT");
    }
    return flag_number(arguments, "decision", &edit->decision, error) &&
           flag_number(arguments, "pick", &edit->pick, error);
}

static bool check_output(const char *output, struct trace *trace, const struct edit *edit,
                         struct error *error)
{
    if (output == NULL || output[0] == '\0') {
        return error_set(error, "edit needs -o NEW, the trace to write");
    }
    const char *program = edit->program == NULL ? trace_header(trace)->program : edit->program;
    if (file_is_same(output, trace_path(trace)) || file_is_same(output, program)) {
        return error_set(error, "-o %s would overwrite an input of the edit", output);
    }
    return output_check(output, OUTPUT_TRACE, error);
}

static void append_decision(struct trace *trace, uint64_t index, struct text *out)
{
    const struct trace_decision *decision = trace_read_decision(trace, index, &error_ignored);
    if (decision == NULL) {
        text_append(out, "never made");
    } else {
        describe_decision(decision, out);
    }
}

static void print_decision(struct trace *before, struct trace *after, uint64_t decision)
{
    SCOPED(text_free) struct text change = {0};
    append_decision(after, decision, &change);
    text_append(&change, " (was ");
    append_decision(before, decision, &change);
    print_line(stdout, "decision %" PRIu64 ": %s)", decision, text_string(&change));
}

static void print_outcome(struct trace *before, struct trace *after, const struct edit *edit,
                          struct edit_outcome outcome)
{
    if (edit_is_intervention(edit)) {
        print_line(stdout, "tick %" PRIu64 ": %s%s", outcome.tick, outcome.means,
                   outcome.is_injected ? " (the test does not offer this)" : "");
    } else {
        print_decision(before, after, edit->decision);
    }
    if (outcome.kept + outcome.dropped > 0) {
        print_line(stdout, "later departures: %" PRIu64 " kept, %" PRIu64 " no longer apply",
                   outcome.kept, outcome.dropped);
    }
    print_verdict(trace_summary(after));
    print_line(stdout, "trace: %s", trace_path(after));
}

static enum exit_code edit_trace(const struct arguments *arguments, struct error *error)
{
    const char *output = flag_text(arguments, "output");
    struct edit edit;
    struct edit_outcome outcome;
    struct program program;
    SCOPED(trace_release) struct trace *before = NULL;
    SCOPED(trace_release) struct trace *after = NULL;
    enum exit_code code = EXIT_ERROR;
    if (read_edit(arguments, &edit, error) && command_open_trace(arguments, 0, &before, error) &&
        check_output(output, before, &edit, error) &&
        command_open_program(arguments, before, &program, error) &&
        edit_run(before, &edit, output, &outcome, error) && trace_open(&after, output, error)) {
        store_remember(output, &error_ignored);
        print_outcome(before, after, &edit, outcome);
        code = command_exit_code(trace_summary(after)->verdict);
    }
    return code;
}

const struct command edit_command = {
    .name = "edit",
    .usage = "[TRACE] (--decision N | --message NAME | --inject FAULT) [FLAGS] -o NEW",
    .summary = "Change a decision or a message, or inject a fault, and run on.\n"
               "The exit code is that of the new run's verdict.",
    .example = "backtick edit bad.btrace --decision 3 --pick 0 -o good.btrace",
    .flags = {{"decision", 0, "N", "the decision to change, as 'backtick show' numbers them"},
              {"pick", 0, "K", "take its K-th option; 0 is the plain answer"},
              {"value", 0, "TEXT", "take this option, such as 'reveal 2', or just 2"},
              {"message", 0, "NAME",
               "set 'a->b ping#2' to drop, duplicate, 'delay 5ms' or 'before NAME'"},
              {"inject", 0, "FAULT", "add a fault, offered or not, such as 'crash n1'"},
              {"tick", 0, "N", "the tick that the injected fault follows"},
              {"output", 'o', "NEW", "the trace to write"},
              PROGRAM_FLAGS},
    .operands_max = 1,
    .run = edit_trace,
};
