/* Runs an instruction whose first byte a breakpoint has taken: from a copy, which then jumps back.
 * That costs no second trap, as a single step would. One copy serves all threads, since it runs at
 * once. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

struct instruction;

/* Makes the registers go on with the instruction, whose true bytes these are. Returns false, and
 * changes nothing, if it is of a kind that cannot be moved. */
bool displaced_run(const struct instruction *instruction, const uint8_t *bytes, greg_t *registers);

/* For a fault that the program is to see. If it was in the copy, makes it seem to have been in the
 * instruction itself. */
void displaced_take_back(siginfo_t *fault, greg_t *registers);
