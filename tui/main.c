#include "formats/support/interrupt.h"
#include "formats/support/parse.h"
#include "tui/command.h"
#include "tui/completion.h"
#include "tui/manual.h"
#include "tui/print.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>

/* Each is defined in commands/NAME.c. Help lists them in this order. */
/* clang-format off */
#define COMMANDS(X)                                                                                \
    X(run) X(exec) X(plan) X(list) X(build) X(debug) X(show) X(print) X(replay) X(explain) X(shrink)        \
    X(edit) X(script) X(diff) X(report) X(history) X(lint)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,
#define NAME(name) #name,
COMMANDS(DECLARE)
static const struct command *const commands[] = {COMMANDS(ADDRESS)};
static const char *const names[] = {COMMANDS(NAME)};

static void print_overview(FILE *stream)
{
    fputs("Usage: backtick COMMAND [ARGUMENTS]\n\n"
          "A deterministic simulator for C programs, and a debugger for its runs.\n\n",
          stream);
    for (size_t at = 0; at < ARRAY_LENGTH(commands); at++) {
        const char *summary = commands[at]->summary;
        fprintf(stream, "  %-8s %.*s\n", names[at], (int)strcspn(summary, "\n"), summary);
    }
    fputs("\n'backtick COMMAND --help' gives a command's flags and an example.\n", stream);
}

static enum exit_code start(int count, char **words)
{
    size_t index = 0;
    struct error error;
    if (!parse_word(words[0], "command", names, ARRAY_LENGTH(names), &index, &error)) {
        print_line(stderr, "backtick: %s", error.message);
        return EXIT_ERROR;
    }
    return command_main(commands[index], count, words);
}

static enum exit_code dispatch(int count, char **words)
{
    if (count < 2) {
        print_overview(stderr);
        return EXIT_ERROR;
    }
    if (strcmp(words[1], "help") == 0 && count > 2) {
        return start(2, (char *[]){words[2], (char[]){"--help"}, NULL});
    }
    if (strcmp(words[1], "--help") == 0 || strcmp(words[1], "-h") == 0 ||
        strcmp(words[1], "help") == 0) {
        print_overview(stdout);
        return EXIT_FINE;
    }
    if (strcmp(words[1], "--version") == 0) {
        puts("backtick " BACKTICK_VERSION);
        return EXIT_FINE;
    }
    if (strcmp(words[1], "--manual") == 0) {
        manual_print(commands, ARRAY_LENGTH(commands));
        return EXIT_FINE;
    }
    if (strcmp(words[1], "--complete") == 0) {
        completion_print(commands, ARRAY_LENGTH(commands), words + 2, (size_t)count - 2);
        return EXIT_FINE;
    }
    return start(count - 1, words + 1);
}

static void let_the_write_fail(int number)
{
    (void)number;
}

int main(int count, char **words)
{
    setlocale(LC_CTYPE, "");
    /* A closed pipe must not cost a search its traces. Unlike SIG_IGN, a handler is not passed on
     * to the compiler or to gdb. */
    signal(SIGPIPE, let_the_write_fail);
    signal(SIGXFSZ, let_the_write_fail);
    interrupt_install();
    const enum exit_code code = dispatch(count, words);
    if (ferror(stdout)) {
        putchar('\n'); /* to fail again, since errno has long been overwritten */
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_line(stderr, "backtick: cannot write the output: %s", strerror(errno));
        return code == EXIT_FAILED ? EXIT_FAILED : EXIT_ERROR;
    }
    return (int)code;
}
