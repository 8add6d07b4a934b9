#include "formats/escape.h"
#include "formats/parse.h"
#include "recorder/suite.h"
#include "tui/command.h"
#include "tui/compiling.h"
#include "tui/print.h"
#include "tui/progress.h"
#include "tui/run_report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

static bool read_seed(const struct arguments *arguments, struct run_options *options,
                      struct error *error)
{
    const char *text = flag_text(arguments, "seed");
    options->has_seed = text != NULL;
    if (text == NULL || strcmp(text, "random") != 0) {
        return flag_number(arguments, "seed", &options->seed, error);
    }
    return getrandom(&options->seed, sizeof options->seed, 0) == sizeof options->seed ||
           error_set(error, "cannot pick a seed: %s", strerror(errno));
}

static bool read_time(const char *text, double *seconds, struct error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}};
    if (text == NULL) {
        return true;
    }
    char *unit = NULL;
    const double number = strtod(text, &unit);
    for (size_t at = 0; at < ARRAY_LENGTH(units); at++) {
        if (number > 0 && number < 1e9 && strcmp(unit, units[at].name) == 0) {
            *seconds = number * units[at].seconds;
            return true;
        }
    }
    return error_set(error, "--time: '%s' is not a length of time such as 500ms, 30s, 5m or 8h",
                     text);
}

static bool read_limit(const char *setting, struct limits *limits, struct error *error)
{
    const char *equals = strchr(setting, '=');
    if (equals == NULL) {
        return error_set(error, "'%s' is not of the form NAME=VALUE", setting);
    }
    const char *names[LIMIT_COUNT];
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        names[limit] = limit_settings[limit].name;
    }
    struct text name = {0};
    text_append_bytes(&name, setting, (size_t)(equals - setting));
    size_t limit = 0;
    const bool is_known =
        parse_word(text_string(&name), "limit", names, LIMIT_COUNT, &limit, error);
    text_free(&name);
    if (!is_known || !parse_number(equals + 1, &limits->of[limit], error)) {
        return false;
    }
    const struct limit_setting *range = &limit_settings[limit];
    return (limits->of[limit] >= range->least && limits->of[limit] <= range->most) ||
           error_set(error, "%s must be from %" PRIu64 " to %" PRIu64, range->name, range->least,
                     range->most);
}

static bool read_options(const struct arguments *arguments, struct run_options *options,
                         struct error *error)
{
    const word_array *patterns = flag_values(arguments, "test");
    const word_array *scripts = flag_values(arguments, "script");
    *options = (struct run_options){
        .patterns = patterns->items,
        .pattern_count = patterns->count,
        .scripts = scripts->items,
        .script_count = scripts->count,
        .leaf = flag_text(arguments, "leaf"),
        .has_mode = flag_is_set(arguments, "mode"),
        .out = flag_text(arguments, "out"),
        .records = flag_is_set(arguments, "record"),
        .keeps_going = flag_is_set(arguments, "keep-going"),
        .strict = flag_is_set(arguments, "strict"),
        .skips_shrinking = flag_is_set(arguments, "no-shrink"),
        .show_progress = progress_show,
    };
    size_t mode = MODE_AUTO;
    if (!flag_word(arguments, "mode", mode_words, MODE_COUNT, &mode, error) ||
        !flag_number(arguments, "runs", &options->runs, error) ||
        !read_seed(arguments, options, error) ||
        !read_time(flag_text(arguments, "time"), &options->seconds, error)) {
        return false;
    }
    options->mode = (enum mode)mode;
    ARRAY_EACH (setting, flag_values(arguments, "limit")) {
        if (!read_limit(*setting, &options->limits, error)) {
            return error_prefix(error, "--limit");
        }
    }
    if (flag_is_set(arguments, "runs") && options->runs == 0) {
        return error_set(error, "--runs must be 1 or more");
    }
    if (options->out != NULL && options->out[0] == '\0') {
        return error_set(error, "--out needs the name of a folder");
    }
    return options->leaf == NULL || scripts->count == 0 ||
           error_set(error, "--leaf cannot go with --script, since a script names its own leaf");
}

static bool is_source(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot != NULL && strcmp(dot, ".c") == 0;
}

static bool find_program(const struct arguments *arguments, const char *out,
                         struct program *program, struct error *error)
{
    const word_array *operands = &arguments->operands;
    if (is_source(operands->items[0])) {
        struct compilation compilation;
        return compiling_read(arguments, &compilation, error) &&
               program_build(program, compilation, out, error);
    }
    if (operands->count > 1) {
        return error_set(error,
                         "unexpected '%s': give one program, or C files; to run one test, "
                         "use --test",
                         operands->items[1]);
    }
    if (compiling_has_flags(arguments)) {
        return error_set(error, "%s is not a C file, so there is no use for compiler flags",
                         operands->items[0]);
    }
    return program_open(program, operands->items[0], error);
}

/* The start of a command that runs the same build under the same limits. */
static void describe_command(const struct arguments *arguments, const struct program *program,
                             struct text *command)
{
    const char *first = arguments->operands.items[0];
    const bool is_simple = arguments->operands.count == 1 && !compiling_has_flags(arguments);
    text_append(command, "backtick run ");
    escape_for_shell(command, is_simple ? first : program->path);
    ARRAY_EACH (setting, flag_values(arguments, "limit")) {
        text_format(command, " --limit %s", *setting);
    }
}

static void print_result(void *command, const struct test_result *result)
{
    run_report_print_test(result, text_string(command));
}

static enum exit_code run(const struct arguments *arguments, struct error *error)
{
    struct run_options options;
    struct program program;
    if (!read_options(arguments, &options, error) ||
        !find_program(arguments, options.out, &program, error)) {
        return EXIT_ERROR;
    }
    const bool wants_json = flag_is_set(arguments, "json");
    struct text command = {0};
    describe_command(arguments, &program, &command);
    options.on_result = wants_json ? NULL : print_result;
    options.context = &command;
    options.cancel = progress_catch_interrupts();

    struct report report;
    const bool ran = suite_run(&program, &options, &report, error);
    const bool has_failed = report_verdict(&report) == VERDICT_FAIL;
    if (wants_json && (ran || has_failed)) {
        struct text json = {0};
        report_write_json(&report, PATHS_FROM_HERE, &json);
        fputs(text_string(&json), stdout);
        text_free(&json);
    } else if (ran) {
        run_report_print_end(&report);
    }
    const enum exit_code code =
        ran || has_failed ? command_exit_code(report_verdict(&report)) : EXIT_ERROR;
    if (!ran) {
        print_line(stderr, "backtick: %s", error->message);
    }
    error->message[0] = '\0';
    report_free(&report);
    text_free(&command);
    return code;
}

static const struct flag flags[] = {
    {"test", 0, "GLOB", "run only the tests that match; may be repeated"},
    {"mode", 0, "MODE", "auto (the default), plain, deterministic, exhaustive or fuzz"},
    {"seed", 0, "N|random", "the seed; 1 by default"},
    {"runs", 0, "N", "the most runs for each leaf"},
    {"time", 0, "30s", "search for this long in all"},
    {"leaf", 0, "ID|a=1,b=x", "run only that leaf"},
    {"script", 0, "FILE|DIR", "run a script, or a folder's scripts; may be repeated"},
    {"strict", 0, NULL, "make a prevented pin an error"},
    {"keep-going", 0, NULL, "search on past a leaf's first failure"},
    {"no-shrink", 0, NULL, "keep each failure as it was found"},
    {"record", 0, NULL, "keep a trace of the first run even if it passes"},
    {"limit", 0, "NAME=VALUE", "change what a run may use, such as ticks or stack_bytes"},
    {"out", 0, "DIR", "where traces and builds go; .backtick by default"},
    {"json", 0, NULL, "print the report as one JSON object"},
    COMPILING_FLAGS,
    {0},
};

const struct command run_command = {
    .name = "run",
    .usage = "PROGRAM | FILE.c... [FLAGS] [-- COMPILER FLAGS]",
    .summary = "Search a program's tests for a failing run, and save its trace.",
    .example = "backtick run server_test.c --test 'stale_*'",
    .flags = flags,
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .takes_compiler_flags = true,
    .run = run,
};
