#include "recorder/replay/replay.h"
#include "recorder/inspect/gdb.h"
#include "tui/command.h"
#include "tui/print.h"

#include <inttypes.h>

enum {
    CHANGES_MAX = 20
};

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

/* Returns whether there were any. */
static bool print_changes(struct trace *trace, const struct program *program)
{
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) word_array changes = {0};
    replay_list_changes(trace, program, &changes, &pool);
    for (size_t at = 0; at < changes.count && at < CHANGES_MAX; at++) {
        print_line(stdout, "%s", changes.items[at]);
    }
    if (changes.count > CHANGES_MAX) {
        const size_t rest = changes.count - CHANGES_MAX;
        print_line(stdout, "and so for %zu more file%s", rest, plural(rest));
    }
    return changes.count > 0;
}

static enum exit_code replay_trace(struct trace *trace, const struct arguments *arguments,
                                   struct error *error)
{
    struct program program;
    if (!command_open_program(arguments, trace, &program, error)) {
        return EXIT_ERROR;
    }
    const bool has_changes = print_changes(trace, &program);
    struct mismatch mismatch;
    enum exit_code code = EXIT_ERROR;
    const bool replayed = replay_run(trace, &program, &mismatch, error);
    if (replayed && mismatch.exists) {
        print_mismatch(trace, &mismatch);
        if (!has_changes && trace_header(trace)->invocation.is_exec) {
            print_line(stdout, "No file that the run read has changed. Has a file come or gone in "
                               "a folder that it lists?");
        }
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
    uint64_t port = 0;
    const bool ran =
        flag_number(arguments, "tick", &visit.tick, error) &&
        flag_number(arguments, "gdb-server", &port, error) &&
        (port <= UINT16_MAX || error_set(error, "a port is from 0 to %d", UINT16_MAX)) &&
        command_open_program(arguments, trace, &program, error) &&
        (flag_is_set(arguments, "gdb")
             ? gdb_run(trace, &program, &visit, error)
             : gdb_serve(trace, &program, visit.tick, (uint16_t)port, error));
    return ran ? EXIT_FINE : EXIT_ERROR;
}

static enum exit_code replay(const struct arguments *arguments, struct error *error)
{
    const bool starts_gdb = flag_is_set(arguments, "gdb");
    const bool wants_gdb = starts_gdb || flag_is_set(arguments, "gdb-server");
    if (starts_gdb && flag_is_set(arguments, "gdb-server")) {
        error_set(error, "give --gdb or --gdb-server, not both");
        return EXIT_ERROR;
    }
    if ((!wants_gdb && flag_is_set(arguments, "tick")) ||
        (!starts_gdb && arguments->passed_on.count > 0)) {
        error_set(error,
                  "--tick, and flags after '--', go with --gdb; --tick with --gdb-server too");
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
    .usage = "[TRACE] [--program PROGRAM] [--gdb | --gdb-server PORT] [--tick N] [-- GDB FLAGS]",
    .summary = "Run a trace again, and check each decision and event against it.\n"
               "The exit code is that of the run's verdict, or 2 if the run comes out differently.",
    .example = "backtick replay .backtick/1/stale_read.btrace --program ./server_test",
    .flags = {PROGRAM_FLAGS,
              {"gdb", 0, NULL, "run it in gdb, stopped in your code at the start of a tick"},
              {"gdb-server", 0, "PORT",
               "the same for an editor's gdb, on 127.0.0.1; 0 for any port"},
              {"tick", 0, "N", "that tick; that of the verdict by default"}},
    .operands_max = 1,
    .passes_words_on = true,
    .run = replay,
};
