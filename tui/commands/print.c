#include "tui/print.h"
#include "formats/show/json.h"
#include "formats/trace/describe.h"
#include "recorder/inspect/query_series.h"
#include "tui/command.h"

#include <inttypes.h>

static void write_readings(const char *name, const struct series *series)
{
    printf("{\"%s\":[", name);
    ARRAY_EACH (reading, &series->readings) {
        SCOPED(text_free) struct text line = {0};
        put_number(&line, reading == series->readings.items ? "{\"tick\":" : ",\n{\"tick\":",
                   reading->tick);
        put_string(&line, KEY("task"), reading->task);
        if (reading->site.path == NULL) {
            text_append(&line, KEY("file") "null" KEY("line") "null");
        }
        put_site(&line, reading->site);
        put_string(&line, KEY("value"), reading->value);
        printf("%s}", text_string(&line));
    }
    puts("]}");
}

static void print_readings(const struct series *series)
{
    size_t task_width = 0;
    ARRAY_EACH (reading, &series->readings) {
        task_width = strlen(reading->task) > task_width ? strlen(reading->task) : task_width;
    }
    const int tick_width = snprintf(NULL, 0, "%" PRIu64, array_last(&series->readings).tick);
    ARRAY_EACH (reading, &series->readings) {
        SCOPED(text_free) struct text site = {0};
        describe_site(reading->site, &site);
        print_line(stdout, "tick %*" PRIu64 "  %-*s  %s  %s", tick_width, reading->tick,
                   (int)task_width, reading->task, site.size == 0 ? "-" : text_string(&site),
                   reading->value);
    }
}

static bool print_value(struct query_session *session, struct scope scope, const char *expression,
                        bool is_json, struct error *error)
{
    SCOPED(pool_free) struct pool pool = {0};
    const char *value = query_value(session, scope, expression, &pool, error);
    if (value != NULL && is_json) {
        SCOPED(text_free) struct text line = {0};
        put_string(&line, "{\"value\":", value);
        printf("%s}\n", text_string(&line));
    } else if (value != NULL) {
        print_line(stdout, "%s", value);
    }
    return value != NULL;
}

static bool answer(struct query_session *session, const struct arguments *arguments,
                   struct error *error)
{
    const char *expression = array_last(&arguments->operands);
    const char *task = flag_text(arguments, "task");
    const char *line = flag_text(arguments, "at");
    const bool is_json = flag_is_set(arguments, "json");
    struct scope scope = {0};
    if (line == NULL && !(query_first_scope(session, task, &scope, error) &&
                          query_find_scope(session, expression, task == NULL, &scope, error))) {
        return false;
    }
    if (line == NULL && !flag_is_set(arguments, "changes")) {
        return print_value(session, scope, expression, is_json, error);
    }
    SCOPED(series_free) struct series series = {0};
    if (!(line != NULL ? query_passes(session, line, expression, task, &series, error)
                       : query_changes(session, scope, expression, false, &series, error))) {
        return false;
    }
    if (is_json) {
        write_readings(line != NULL ? "passes" : "changes", &series);
    } else if (series.readings.count > 0) {
        print_readings(&series);
    } else {
        print_line(stderr, "%s",
                   line != NULL ? "The line is never passed." : "No write changes it.");
    }
    return true;
}

static enum exit_code print(const struct arguments *arguments, struct error *error)
{
    if (flag_is_set(arguments, "at") &&
        (flag_is_set(arguments, "changes") || flag_is_set(arguments, "tick"))) {
        error_set(error, "--at covers the whole run, and goes with neither --changes nor --tick");
        return EXIT_ERROR;
    }
    /* With one operand there is none at index 1, which stands for the last trace saved here. */
    SCOPED(trace_release) struct trace *trace = NULL;
    if (!command_open_trace(arguments, arguments->operands.count == 2 ? 0 : 1, &trace, error)) {
        return EXIT_ERROR;
    }
    const uint64_t last = trace_summary(trace)->tick_count - 1;
    uint64_t tick = last;
    struct program program;
    if (!flag_number(arguments, "tick", &tick, error) ||
        !command_open_program(arguments, trace, &program, error)) {
        return EXIT_ERROR;
    }
    SCOPED(query_release)
    struct query_session *session = query_open(trace, &program, last, (struct cancel){0}, error);
    return session != NULL && query_go_after(session, tick, error) &&
                   answer(session, arguments, error)
               ? EXIT_FINE
               : EXIT_ERROR;
}

const struct command print_command = {
    .name = "print",
    .usage = "[TRACE] EXPRESSION [--tick N] [--task NAME] [--changes | --at FILE:LINE] [--json]",
    .summary = "Give the value of a C expression after a tick, or its values over the run.\n"
               "It needs gdb, and a program with debug information.",
    .example = "backtick print 'account->balance' --changes",
    .flags = {{"tick", 0, "N", "after this tick; the last by default"},
              {"task", 0, "NAME", "look for locals in this task only"},
              {"changes", 0, NULL, "list every write that changed it"},
              {"at", 0, "FILE:LINE", "list its value each time that this line is about to run"},
              {"json", 0, NULL, "print one JSON object"},
              PROGRAM_FLAGS},
    .operands_min = 1,
    .operands_max = 2,
    .run = print,
};
