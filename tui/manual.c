#include "tui/manual.h"

#include <limits.h>
#include <stdio.h>

static const char opening[] =
    ".TH BACKTICK 1 \"\" \"backtick " BACKTICK_VERSION "\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "backtick \\- deterministic simulator and record\\-and\\-replay debugger for C programs\n"
    ".SH SYNOPSIS\n"
    ".B backtick\nCOMMAND [ARGUMENTS]\n.br\n"
    ".B backtick\n[COMMAND] \\-\\-help\n.br\n"
    ".B backtick\n\\-\\-version\n"
    ".SH DESCRIPTION\n"
    "backtick runs concurrent or distributed C under many schedules, with virtual time and\n"
    "injected faults. A run that fails is saved as a trace, which can be stepped through,\n"
    "compared with another, and kept as a regression script.\n"
    "A command that is given no TRACE takes the last one saved in the current folder.\n"
    ".SH COMMANDS\n";

static const char closing[] =
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nNothing failed.\n"
    ".TP\n.B 1\nA run failed, two traces differ, or lint found something.\n"
    ".TP\n.B 2\nBad usage, bad input, or a test that is itself wrong.\n"
    ".TP\n.B 3\nNothing failed, but the search was inconclusive.\n"
    ".TP\n.B 77\nUnder exec, the plain run exited with 77: the test is skipped.\n"
    ".SH SEE ALSO\n"
    "The manual and its examples are in\n.I share/doc/backtick\n"
    "under the prefix, and the shipped configuration files in\n.IR share/backtick .\n";

/* roff would take a leading dot for a request, and typeset hyphens and quotes in commands. */
static void print_plainly(const char *text)
{
    static const char *const escapes[UCHAR_MAX + 1] = {
        ['-'] = "\\-", ['\\'] = "\\e", ['\''] = "\\(aq", ['\n'] = "\n\\&"};
    fputs("\\&", stdout);
    for (; *text != '\0'; text++) {
        const char *escape = escapes[(unsigned char)*text];
        fputs(escape == NULL ? (char[]){*text, '\0'} : escape, stdout);
    }
}

static void print_command(const struct command *command)
{
    printf(".SS %s\n.B backtick %s\n", command->name, command->name);
    print_plainly(command->usage);
    fputs("\n.PP\n", stdout);
    print_plainly(command->summary);
    for (const struct flag *flag = command->flags; flag->name != NULL; flag++) {
        fputs("\n.TP\n\\fB", stdout);
        if (flag->letter != 0) {
            printf("\\-%c, ", flag->letter);
        }
        fputs("\\-\\-", stdout);
        print_plainly(flag->name);
        fputs("\\fI ", stdout);
        print_plainly(flag->value == NULL ? "" : flag->value);
        fputs("\\fR\n", stdout);
        print_plainly(flag->help);
    }
    fputs("\n.PP\nExample:\n.RS\n", stdout);
    print_plainly(command->example);
    fputs("\n.RE\n", stdout);
}

void manual_print(const struct command *const *commands, size_t command_count)
{
    fputs(opening, stdout);
    for (size_t at = 0; at < command_count; at++) {
        print_command(commands[at]);
    }
    fputs(closing, stdout);
}
