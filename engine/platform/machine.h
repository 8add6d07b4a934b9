/* The processor: its thread pointer, the instructions that are trapped, and what a signal handler
 * reads from registers. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#define MACHINE_NAME "x86_64"

/* Comes first in a worker. Ends it if the processor or the kernel lacks something. */
void machine_start(void);

/* The engine leaves a guest's in place. The build wraps each function of the worker's own libc that
 * may use it (configs/cmake/own_thread_pointer.cmake). NULL is the worker's own. */
void machine_set_thread_pointer(void *pointer);
/* The same, but quicker if it is in place already. */
void machine_ensure_thread_pointer(void *pointer);

/* Clears the sticky flags that floating-point operations raise, and keeps the modes. */
void machine_clear_float_flags(void);

/* Makes rdtsc fault, or stop faulting. */
void machine_trap_cycle_counter(bool traps);
/* Does the same for cpuid, where the processor can. */
void machine_trap_identification(void);

enum trapped_instruction {
    TRAPPED_NOTHING,
    TRAPPED_CYCLE_COUNTER,
    TRAPPED_IDENTIFICATION
};
enum trapped_instruction machine_find_trapped(const siginfo_t *fault, const greg_t *registers);
/* These do the instruction's work, and step past it. */
void machine_give_cycles(greg_t *registers, uint64_t cycles);
void machine_identify(greg_t *registers);

/* After a call to where there is no code, moves the registers back to the call, so that a backtrace
 * can start there. They cannot then be resumed. Any other fault is left alone. */
void machine_prepare_to_unwind_wild_call(const siginfo_t *fault, greg_t *registers);

/* Whether this is a function's first instruction, as opposed to one just after a return. */
bool machine_has_just_called(const greg_t *registers);

/* Returns from a function that has just been called. */
void machine_return(greg_t *registers, long result);

/* Adds to a hash the registers that a frame keeps across its calls. */
struct _Unwind_Context;
uint64_t machine_hash_kept_registers(struct _Unwind_Context *frame, uint64_t hash);

/* A hash of all the registers of an interrupted program. */
uint64_t machine_hash_registers(const ucontext_t *context);

/* Has the registers raise SIGTRAP after each instruction, or stop doing so. */
void machine_step(greg_t *registers, bool steps);

bool machine_is_stepping(const greg_t *registers);

/* Raises SIGTRAP. */
void machine_break(void);

bool machine_failed_to_fetch(const siginfo_t *fault, const greg_t *registers);
/* The size of the instruction if it is a string's, with a rep prefix; otherwise 0. */
size_t machine_repeated_bytes(uintptr_t address);

/* These store the general registers as DWARF numbers them, and then the flags. The second returns a
 * bit for each that is known: a frame that is not exact has made a call. */
void machine_number_registers(const greg_t *registers, uint64_t *numbered);
uint64_t machine_read_unwound(struct _Unwind_Context *frame, bool is_exact, uint64_t *numbered);
