/* The engine's own way into the real kernel. */
#pragma once

#include "engine/base/text.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    SYSTEM_ARGUMENT_COUNT = 6
};

/* Is never trapped and leaves errno alone: a failure is a negative errno. */
long system_call_with(long number, const long *arguments);

/* The same, with the arguments that are left out as zeroes. */
#define SYSTEM_CALL(number, ...)                                                                   \
    system_call_with(number, (const long[SYSTEM_ARGUMENT_COUNT]){__VA_ARGS__})

/* For trouble outside a run: says so on stderr and exits with 2. */
PRINTF_LIKE(1, 2) _Noreturn void system_die(const char *format, ...);

/* The handler runs on the alternate stack with no signal blocked, so it may leave by a jump. */
void system_handle_signal(int number, void (*handler)(int, siginfo_t *, void *));
void system_block_signal(int number, bool blocks);

/* From now on a system call from anywhere but the worker's own code raises SIGSYS. */
void system_trap_calls(void);

/* Whether the address is in the worker's own code. */
bool system_owns(uintptr_t address);
/* The same, or in its variables. */
bool system_owns_data(const void *address);
