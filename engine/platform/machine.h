/* All that depends on the processor: the engine's own way into the kernel, and what a signal
 * handler reads from registers. */
#pragma once

#include "engine/base/text.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define MACHINE_NAME "x86_64"

enum {
    SYSTEM_ARGUMENT_COUNT = 6
};

/* Is never trapped and leaves errno alone: a failure is a negative errno. */
long system_call(long number, long first, long second, long third, long fourth, long fifth,
                 long sixth);
static inline long system_call_with(long number, const long *arguments)
{
    return system_call(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
}
/* The same, with the arguments that are left out as zeroes. */
#define SYSTEM_CALL(number, ...)                                                                   \
    system_call_with(number, (const long[SYSTEM_ARGUMENT_COUNT]){__VA_ARGS__})

/* The code from which system calls are not trapped. */
extern const char system_exempt_start[], system_exempt_end[];

/* For trouble outside a run: says so on stderr and exits with 2. */
PRINTF_LIKE(1, 2) _Noreturn void system_die(const char *format, ...);

/* The handler runs on the alternate stack with no signal blocked, so it may leave by a jump. */
void machine_handle_signal(int number, void (*handler)(int, siginfo_t *, void *));

void machine_block_signal(int number, bool blocks);

void machine_call_arguments(const ucontext_t *context, long arguments[SYSTEM_ARGUMENT_COUNT]);
void machine_set_call_result(ucontext_t *context, long result);
/* libc's unwind table stops just short of that call, so a backtrace would end there. This moves
 * the context back inside it, after which it cannot be resumed. */
void machine_prepare_to_unwind_clone(ucontext_t *context);

/* After a call to where there is no code, moves the context back to the call, so that a backtrace
 * can start there. It cannot then be resumed. Any other fault is left alone. */
void machine_prepare_to_unwind_wild_call(const siginfo_t *fault, ucontext_t *context);

/* Makes it the same in every process, since it ends up in padding and in unset variables. No
 * function that checks the old one may return afterwards. */
void machine_fix_stack_canary(void);

/* Clears the sticky flags that floating-point operations raise, and keeps the modes. */
void machine_clear_float_flags(void);

/* Makes reading the processor's cycle counter fault, or stop faulting. */
void machine_trap_cycle_counter(bool traps);
bool machine_read_cycle_counter(const siginfo_t *fault, const ucontext_t *context);

void machine_set_thread_pointer(void *control_block);

/* Whether the signal came at a function's first instruction, as opposed to just after a return. */
bool machine_has_just_called(const ucontext_t *context);
/* Adds to a hash the registers that a frame keeps across its calls. */
struct _Unwind_Context;
uint64_t machine_hash_kept_registers(struct _Unwind_Context *frame, uint64_t hash);

/* A hash of all the registers of an interrupted program. */
uint64_t machine_hash_registers(const ucontext_t *context);
uintptr_t machine_next_instruction(const ucontext_t *context);
/* The lowest address of the stack that may be in use. */
const char *machine_stack_bottom(const ucontext_t *context);

/* Has the context raise SIGTRAP after each instruction, or stop doing so. */
void machine_step(ucontext_t *context, bool steps);

/* Stops in the debugger. */
void machine_break(void);
