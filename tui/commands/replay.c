#include "recorder/replay/replay.h"
#include "recorder/replay/gdb.h"
#include "tui/command.h"
#include "tui/print.h"

#include <inttypes.h>

static void print_match(struct trace *trace)
{
    const struct trace_summary *summary = trace_summary(trace);
    print_line(stdout, "%s replays exactly: %" PRIu64 " tick%s and %" PRIu64 " decision%s%s",
               trace_path(trace), summary->tick_count, plural(summary->tick_count),
               summary->decision_count, plural(summary->decision_count),
               summary->complete ? "" : ", as far as the incomplete trace goes");
    print_verdict(summary);
}

static void print_mismatch(struct trace *trace, const struct mismatch *mismatch)
{
    print_line(stdout, "%s does not replay: the first difference is at tick %" PRIu64 ", %s",
               trace_path(trace), mismatch->tick, text_string(&mismatch->what));
    print_line(stdout, "  trace:   %s", text_string(&mismatch->recorded));
    print_line(stdout, "  program: %s", text_string(&mismatch->repeated));
}

static enum exit_code replay_trace(struct trace *trace, const struct arguments *arguments,
                                   struct error *error)
{
    struct program program;
    if (!command_open_program(arguments, trace, &program, error)) {
        return EXIT_ERROR;
    }
    if (!replay_is_same_build(trace, &program)) {
        print_line(stdout,
                   "%s has changed since the trace was recorded (build id %.12s, was %.12s)",
                   program_name(&program), program.file.build_id, trace_header(trace)->build_id);
    }
    struct mismatch mismatch;
    enum exit_code code = EXIT_ERROR;
    const bool replayed = replay_run(trace, &program, &mismatch, error);
    if (replayed && mismatch.exists) {
        print_mismatch(trace, &mismatch);
    } else if (replayed) {
        print_match(trace);
        code = command_exit_code(trace_summary(trace)->verdict);
    }
    mismatch_free(&mismatch);
    return code;
}

static enum exit_code replay_in_gdb(struct trace *trace, const struct arguments *arguments,
                                    struct error *error)
{
    struct program program;
    struct gdb_visit visit = {trace_summary(trace)->verdict_tick, arguments->passed_on.items,
                              arguments->passed_on.count};
    const bool ran = flag_number(arguments, "tick", &visit.tick, error) &&
                     command_open_program(arguments, trace, &program, error) &&
                     gdb_run(trace, &program, visit, error);
    return ran ? EXIT_FINE : EXIT_ERROR;
}

static enum exit_code replay(const struct arguments *arguments, struct error *error)
{
    const bool wants_gdb = flag_is_set(arguments, "gdb");
    if (!wants_gdb && (flag_is_set(arguments, "tick") || arguments->passed_on.count > 0)) {
        error_set(error, "--tick, and flags after '--', go with --gdb");
        return EXIT_ERROR;
    }
    SCOPED(trace_release) struct trace *trace = NULL;
    if (!command_open_trace(arguments, 0, &trace, error)) {
        return EXIT_ERROR;
    }
    return wants_gdb ? replay_in_gdb(trace, arguments, error)
                     : replay_trace(trace, arguments, error);
}

const struct command replay_command = {
    .name = "replay",
    .usage = "[TRACE] [--program PROGRAM] [--gdb [--tick N] [-- GDB FLAGS]]",
    .summary = "Run a trace again, and check each decision and event against it.\n"
               "The exit code is that of the run's verdict, or 2 if the run comes out differently.",
    .example = "backtick replay .backtick/1/stale_read.btrace --program ./server_test",
    .flags = {{"program", 0, "PROGRAM", PROGRAM_HELP},
              {"gdb", 0, NULL, "run it in gdb, stopped in your code at the start of a tick"},
              {"tick", 0, "N", "that tick; that of the verdict by default"}},
    .operands_max = 1,
    .takes_compiler_flags = true,
    .run = replay,
};
