#include "formats/escape.h"
#include "formats/file.h"
#include "formats/trace/describe.h"
#include "recorder/export.h"
#include "tui/command.h"
#include "tui/print.h"

/* This goes to stderr, since the script itself may be on its way to /dev/stdout. It does not name
 * the trace's program, which may be a saved build that no fix would ever reach. */
static void announce(const struct script *script, const char *path)
{
    struct text pins = {0};
    struct text word = {0};
    describe_count(script->pins.count, "pin", &pins);
    escape_for_shell(&word, path);
    print_line(stderr, "Wrote a script of %s. To run it, give 'backtick run' the flag --script %s",
               text_string(&pins), text_string(&word));
    text_free(&pins);
    text_free(&word);
}

static bool write_script(struct trace *trace, const struct arguments *arguments,
                         struct error *error)
{
    const char *path = flag_text(arguments, "output");
    if (path != NULL && (file_is_same(path, trace_path(trace)) ||
                         file_is_same(path, trace_header(trace)->program))) {
        return error_set(error, "%s is the trace or its program; give -o another file", path);
    }
    struct script script;
    struct text yaml = {0};
    const bool written = export_script(trace, flag_is_set(arguments, "full"), &script, error) &&
                         script_write(&script, &yaml, error) &&
                         (path == NULL || file_write(path, yaml.bytes, yaml.size, error));
    if (written && path == NULL) {
        fputs(text_string(&yaml), stdout);
    } else if (written) {
        announce(&script, path);
    }
    text_free(&yaml);
    script_free(&script);
    return written;
}

static enum exit_code run(const struct arguments *arguments, struct error *error)
{
    struct trace *trace = NULL;
    const bool written =
        command_open_trace(arguments, 0, &trace, error) && write_script(trace, arguments, error);
    trace_close(trace);
    return written ? EXIT_FINE : EXIT_ERROR;
}

static const struct flag flags[] = {
    {"output", 'o', "FILE", "where to write it, in place of standard output"},
    {"full", 0, NULL, "pin every decision, strictly: an exact record of one run"},
    {0},
};

const struct command script_command = {
    .name = "script",
    .usage = "[TRACE] [-o FILE] [--full]",
    .summary = "Turn a trace into a YAML script, to keep as a regression test.\n"
               "'backtick run PROGRAM --script FILE' fails while the bug is there.\n"
               "Without TRACE it takes the last one saved here.",
    .example = "backtick script -o stale_read.yaml",
    .flags = flags,
    .operands_max = 1,
    .run = run,
};
