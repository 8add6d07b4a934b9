/* The kernel as a run sees it: one table of the system calls that are simulated.
 *
 * A call reaches the table in one of two ways. An interposer for a function of libc goes straight
 * there. Anything else, libc's own inner calls included, is trapped first, which costs about 2 us.
 * To simulate another call, write its handler and add a row to SYSCALLS in syscall_handlers.h. */
#pragma once

#include "engine/core/site.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/machine.h"

/* Answers a trapped call as the kernel would, with a negative errno for a failure, or ends the run
 * with an `error` if the call would leave the simulation. `address` is that of the instruction. */
long syscall_handle(long number, const long *arguments, const void *address);

/* For an interposer: makes the call in the simulation, or for real outside a run and in bt_allow. A
 * failure gives -1 and sets errno. */
#define CALL(number, ...)                                                                          \
    syscall_make(SITE_OF_CALLER, number, (const long[SYSTEM_ARGUMENT_COUNT]){__VA_ARGS__})
long syscall_make(bt_site site, long number, const long *arguments);
/* Turns the kernel's kind of result into libc's. */
long syscall_result(long result);

/* For a handler that meets a case which is not simulated: refuses the call being served. */
_Noreturn void syscall_refuse(void);
