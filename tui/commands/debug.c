#include "tui/command.h"
#include "tui/debugger/loop/loop.h"
#include "tui/debugger/settings.h"

static enum exit_code run(const struct arguments *arguments, struct error *error)
{
    struct trace *trace = NULL;
    struct trace *other = NULL;
    if (!settings_load(flag_text(arguments, "settings"), error) ||
        !command_open_trace(arguments, 0, &trace, error)) {
        return EXIT_ERROR;
    }
    if (arguments->operands.count > 1 && !command_open_trace(arguments, 1, &other, error)) {
        trace_close(trace);
        return EXIT_ERROR;
    }
    return loop_run(trace, other, flag_text(arguments, "program"), error) ? EXIT_FINE : EXIT_ERROR;
}

const struct command debug_command = {
    .name = "debug",
    .usage = "[TRACE [OTHER]]",
    .summary = "Step through a run, change its decisions, and compare the results.\n"
               "With no TRACE, opens the last one saved here; with two, opens their diff.\n"
               "Press ? for the keys.",
    .example = "backtick debug .backtick/1/stale_read.btrace",
    .flags = {{"program", 0, "PROGRAM", "re-run this one, not the one that the trace names"},
              {"settings", 0, "FILE",
               "keys and colours (default ~/.config/backtick/debugger.yaml)"}},
    .operands_max = 2,
    .run = run,
};
