/* What every command shares: its description, its options and its ways of ending. */
#pragma once

#include "formats/results/report.h"
#include "formats/support/error.h"
#include "formats/trace/trace.h"
#include "recorder/program/program.h"

enum exit_code {
    EXIT_FINE,
    EXIT_FAILED,
    EXIT_ERROR,
    EXIT_INCONCLUSIVE,
    EXIT_SKIPPED = SKIP_STATUS
};

struct flag {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* how help names its value, or NULL if it takes none */
    const char *help;
};

enum {
    FLAGS_MAX = 40
};

struct arguments {
    const struct command *command;
    word_array operands;
    word_array passed_on;         /* after "--", if the command takes words for another program */
    word_array values[FLAGS_MAX]; /* per flag, each value that it was given */
};

struct command {
    const char *name;
    const char *usage; /* after the name */
    const char *summary;
    const char *example;
    struct flag flags[FLAGS_MAX + 1]; /* those not in use have no name */
    size_t operands_min, operands_max;
    bool passes_words_on;
    bool
        takes_command; /* its operands are another program's words, so its flags end at the first */
    /* With EXIT_ERROR, a message left in `error` is printed. */
    enum exit_code (*run)(const struct arguments *arguments, struct error *error);
    /* In place of `run`, for a command that only works on the trace of its first operand. */
    bool (*run_on_trace)(struct trace *trace, const struct arguments *arguments,
                         struct error *error);
};

/* Parses argv, which starts at the command's name, and runs the command or prints its help. */
enum exit_code command_main(const struct command *command, int count, char **words);

/* Each takes the name of one of the command's flags. */
const word_array *flag_values(const struct arguments *arguments, const char *name);
bool flag_is_set(const struct arguments *arguments, const char *name);
/* The last value given, or NULL. */
const char *flag_text(const struct arguments *arguments, const char *name);
/* Leaves the number alone if the flag was not given. */
bool flag_number(const struct arguments *arguments, const char *name, uint64_t *number,
                 struct error *error);

/* Opens the trace named by operand `operand`, or without one the last trace saved here. */
bool command_open_trace(const struct arguments *arguments, size_t operand, struct trace **trace,
                        struct error *error);
#define PROGRAM_FLAGS                                                                              \
    {"program", 0, "PROGRAM", "run this instead of the program that the trace names"},             \
    {                                                                                              \
        "trust", 0, NULL, "start the trace's command without asking, whatever it is"               \
    }
/* Opens the trace's command, with the program of --program if there is one. If the user has not run
 * it before, it asks at the terminal, or fails. */
bool command_open_program(const struct arguments *arguments, struct trace *trace,
                          struct program *program, struct error *error);
enum exit_code command_exit_code(enum verdict verdict);
