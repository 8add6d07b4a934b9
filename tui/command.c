#include "tui/command.h"

#include "engine/base/invariant.h"
#include "formats/support/escape.h"
#include "formats/support/parse.h"
#include "recorder/program/store.h"
#include "recorder/program/trust.h"
#include "recorder/replay/replay.h"
#include "tui/print.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

/* What getopt_long returns for an operand, and for the first flag that has no letter. */
enum {
    OPERAND = 1,
    FIRST_CODE = 256
};

static void print_help(const struct command *command)
{
    printf("Usage: backtick %s %s\n\n%s\n\n", command->name, command->usage, command->summary);
    for (const struct flag *flag = command->flags; flag->name != NULL; flag++) {
        SCOPED(text_free) struct text spelling = {0};
        if (flag->letter != 0) {
            text_format(&spelling, "-%c, ", flag->letter);
        }
        text_format(&spelling, "--%s %s", flag->name, flag->value == NULL ? "" : flag->value);
        printf("  %-22s %s\n", text_string(&spelling), flag->help);
    }
    printf("  %-22s %s\n\nExample:\n  %s\n", "-h, --help", "show this", command->example);
}

static int code_of(const struct command *command, size_t flag)
{
    const char letter = command->flags[flag].letter;
    return letter != 0 ? letter : FIRST_CODE + (int)flag;
}

static bool take_word(struct arguments *arguments, int code, const char *word, struct error *error)
{
    if (code == OPERAND) {
        array_push(&arguments->operands, optarg);
        return true;
    }
    for (size_t at = 0; arguments->command->flags[at].name != NULL; at++) {
        if (code == code_of(arguments->command, at)) {
            array_push(&arguments->values[at], optarg == NULL ? "" : optarg);
            return true;
        }
    }
    if (code == ':') {
        return error_set(error, "%s needs a value", word);
    }
    const bool may_be_passed_on = arguments->command->passes_words_on && word[1] != '-';
    return error_set(error, "unknown flag %s%s", word,
                     may_be_passed_on ? " (flags to pass on go last, after '--')" : "");
}

static bool parse_flags(struct arguments *arguments, int count, char **words, bool *wants_help,
                        struct error *error)
{
    const struct command *command = arguments->command;
    SCOPED(array_release) ARRAY(struct option) options = {0};
    SCOPED(text_free) struct text letters = {0};
    text_append(&letters, command->takes_command ? "+:h" : "-:h");
    for (size_t at = 0; command->flags[at].name != NULL; at++) {
        const struct flag *flag = &command->flags[at];
        array_push(&options,
                   (struct option){flag->name, flag->value != NULL, NULL, code_of(command, at)});
        if (flag->letter != 0) {
            text_format(&letters, "%c%s", flag->letter, flag->value == NULL ? "" : ":");
        }
    }
    array_push(&options, (struct option){"help", no_argument, NULL, 'h'});
    array_push(&options, (struct option){0});

    bool parsed = true;
    while (parsed && !*wants_help) {
        const char *word = words[optind];
        const int code = getopt_long(count, words, text_string(&letters), options.items, NULL);
        if (code == -1) {
            break;
        }
        *wants_help = code == 'h';
        parsed = *wants_help || take_word(arguments, code, word, error);
    }
    word_array *rest = command->passes_words_on ? &arguments->passed_on : &arguments->operands;
    for (int at = optind; at < count; at++) {
        array_push(rest, words[at]);
    }
    return parsed;
}

static bool check_operands(const struct arguments *arguments, struct error *error)
{
    const struct command *command = arguments->command;
    if (arguments->operands.count < command->operands_min) {
        return error_set(error, "usage: backtick %s %s", command->name, command->usage);
    }
    return arguments->operands.count <= command->operands_max ||
           error_set(error, "unexpected '%s'", arguments->operands.items[command->operands_max]);
}

static enum exit_code run(const struct arguments *arguments, struct error *error)
{
    if (arguments->command->run != NULL) {
        return arguments->command->run(arguments, error);
    }
    SCOPED(trace_release) struct trace *trace = NULL;
    const bool ran = command_open_trace(arguments, 0, &trace, error) &&
                     arguments->command->run_on_trace(trace, arguments, error);
    return ran ? EXIT_FINE : EXIT_ERROR;
}

enum exit_code command_main(const struct command *command, int count, char **words)
{
    struct arguments arguments = {.command = command};
    struct error error = {0};
    bool wants_help = false;
    enum exit_code code = EXIT_ERROR;
    if (!parse_flags(&arguments, count, words, &wants_help, &error) ||
        (!wants_help && !check_operands(&arguments, &error))) {
        print_line(stderr, "backtick: %s; see 'backtick %s --help'", error.message, command->name);
    } else if (wants_help) {
        print_help(command);
        code = EXIT_FINE;
    } else {
        code = run(&arguments, &error);
        if (code == EXIT_ERROR && error.message[0] != '\0') {
            print_line(stderr, "backtick: %s", error.message);
        }
    }
    for (size_t at = 0; at < FLAGS_MAX; at++) {
        array_free(&arguments.values[at]);
    }
    array_free(&arguments.operands);
    array_free(&arguments.passed_on);
    return code;
}

const word_array *flag_values(const struct arguments *arguments, const char *name)
{
    size_t at = 0;
    while (strcmp(arguments->command->flags[at].name, name) != 0) {
        at++;
        INVARIANT(arguments->command->flags[at].name != NULL);
    }
    return &arguments->values[at];
}

bool flag_is_set(const struct arguments *arguments, const char *name)
{
    return flag_values(arguments, name)->count > 0;
}

const char *flag_text(const struct arguments *arguments, const char *name)
{
    const word_array *values = flag_values(arguments, name);
    return values->count == 0 ? NULL : array_last(values);
}

bool flag_number(const struct arguments *arguments, const char *name, uint64_t *number,
                 struct error *error)
{
    const char *text = flag_text(arguments, name);
    return text == NULL || parse_number(text, number, error) || error_prefix(error, "--%s", name);
}

bool command_open_trace(const struct arguments *arguments, size_t operand, struct trace **trace,
                        struct error *error)
{
    if (operand < arguments->operands.count) {
        return trace_open(trace, arguments->operands.items[operand], error);
    }
    SCOPED(text_free) struct text path = {0};
    return store_last(&path, error) && trace_open(trace, text_string(&path), error);
}

static void print_command(const struct program *program)
{
    SCOPED(text_free) struct text lines = {0};
    invocation_describe_fully(&program->invocation, program->path, &lines);
    print_line(stderr, "The trace would start:");
    for (const char *line = text_string(&lines); *line != '\0'; line = strchr(line, '\n') + 1) {
        print_line(stderr, "  %.*s", (int)strcspn(line, "\n"), line);
    }
}

/* On entry, `error` says why the command is not trusted. */
static bool confirm_program(const struct program *program, struct error *error)
{
    const bool is_bare = invocation_is_bare(&program->invocation);
    if (!is_bare) {
        print_command(program);
    }
    if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
        char answer[16];
        print_line(stderr, "The trace names a program, and %s.", error->message);
        fputs("It could do anything that you can. Run it? [y/N] ", stderr);
        return (fgets(answer, sizeof answer, stdin) != NULL && rpmatch(answer) == 1) ||
               error_set(error, "the program was not run");
    }
    const struct error doubt = *error;
    SCOPED(text_free) struct text flag = {0};
    text_append(&flag, is_bare ? "--program " : "--trust");
    if (is_bare) {
        escape_for_shell(&flag, program->path);
    }
    return error_set(error, "%s, and there is no terminal to ask on; if you trust it, add %s",
                     doubt.message, text_string(&flag));
}

bool command_open_program(const struct arguments *arguments, struct trace *trace,
                          struct program *program, struct error *error)
{
    const char *chosen = flag_text(arguments, "program");
    if (!replay_find_program(trace, chosen, program, error)) {
        return false;
    }
    const char *folder = trace_header(trace)->invocation.folder;
    if (folder != program->invocation.folder) {
        print_line(stderr,
                   "The run's folder, %s, is not there, so the current one takes its place.",
                   folder);
    }
    struct error doubt;
    if (!flag_is_set(arguments, "trust") &&
        !replay_check_trust(trace, program, chosen != NULL, &doubt) &&
        !confirm_program(program, &doubt)) {
        *error = doubt;
        return false;
    }
    trust_grant(program);
    return true;
}

enum exit_code command_exit_code(enum verdict verdict)
{
    static const enum exit_code codes[VERDICT_COUNT] = {
        [VERDICT_PASS] = EXIT_FINE,           [VERDICT_FAIL] = EXIT_FAILED,
        [VERDICT_ERROR] = EXIT_ERROR,         [VERDICT_INCONCLUSIVE] = EXIT_INCONCLUSIVE,
        [VERDICT_HALTED] = EXIT_INCONCLUSIVE,
    };
    return codes[verdict];
}
