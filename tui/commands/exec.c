#include "tui/search_command.h"

const struct command exec_command = {
    .name = "exec",
    .usage = "[FLAGS] PROGRAM [ARGUMENTS...]",
    .summary = "Search any Linux program, unmodified, for a run in which it fails.\n"
               "It passes if it exits with 0. The flags end at PROGRAM.",
    .example = "backtick exec --same-output sort --parallel=4 words.txt",
    .flags = {SEARCH_FLAGS},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .takes_command = true,
    .run = search_command_run,
};
