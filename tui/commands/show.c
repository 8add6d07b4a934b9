#include "formats/show/show.h"
#include "formats/support/parse.h"
#include "tui/command.h"

/* Each is a show_NAME in formats/show/. The first is the default. */
#define FORMATS(X) X(text) X(jsonl) X(perfetto) X(mermaid) X(pcap)

#define ADDRESS(name) &show_##name,
#define NAME(name) #name,
static show_format *const formats[] = {FORMATS(ADDRESS)};
static const char *const format_names[] = {FORMATS(NAME)};

static enum exit_code show(const struct arguments *arguments, struct error *error)
{
    size_t format = 0;
    SCOPED(trace_release) struct trace *trace = NULL;
    SCOPED(lines_close) struct lines out = {.stream = stdout};
    const char *name = flag_text(arguments, "format");
    const bool shown =
        (name == NULL ||
         parse_word(name, "format", format_names, ARRAY_LENGTH(format_names), &format, error)) &&
        command_open_trace(arguments, 0, &trace, error) && formats[format](trace, &out, error);
    return shown ? EXIT_FINE : EXIT_ERROR;
}

const struct command show_command = {
    .name = "show",
    .usage = "[TRACE] [--format FORMAT]",
    .summary = "Print a trace: its ticks, decisions, events, state changes and verdict.\n"
               "Decisions and their options are numbered as 'backtick edit' takes them.\n"
               "Without TRACE, it is the last one saved here.",
    .example = "backtick show --format jsonl | grep '\"departure\":true'",
    .flags = {{"format", 0, "FORMAT",
               "text (the default), jsonl, perfetto (a timeline), mermaid (a diagram) or pcap"}},
    .operands_max = 1,
    .run = show,
};
