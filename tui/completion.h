/* What a shell may offer for the word under the cursor. */
#pragma once

#include "tui/command.h"

/* `words` are those after the program's name, and the last is the one being typed. The first line
 * printed is "files" if a path would do, "commands" if a name from PATH would, and otherwise
 * "words". Each other is WORD or WORD:HELP. */
void completion_print(const struct command *const *commands, size_t command_count,
                      char *const *words, size_t word_count);
