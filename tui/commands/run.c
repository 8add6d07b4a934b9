#include "tui/search_command.h"

const struct command run_command = {
    .name = "run",
    .usage = "PROGRAM | FILE.c... | CLUSTER.yaml [FLAGS] [-- COMPILER FLAGS]",
    .summary =
        "Search a program's tests, or a cluster of servers, for a failing run, and save its trace.",
    .example = "backtick run server_test.c --test 'stale_*'",
    .flags = {SEARCH_FLAGS, ARGUMENT_FLAG, COMPILING_FLAGS},
    COMPILING_OPERANDS,
    .run = search_command_run,
};
