/* The man page, made from the same tables as --help. */
#pragma once

#include "tui/command.h"

/* As roff, to standard output. */
void manual_print(const struct command *const *commands, size_t command_count);
