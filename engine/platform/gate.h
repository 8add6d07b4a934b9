/* The gate between the program and the real system: the switch of the kernel's syscall user
 * dispatch. While it is closed, a system call raises SIGSYS and reading the cycle counter
 * faults. */
#pragma once

#include <stdbool.h>

void gate_start(void);
/* False where the kernel, or a tool such as valgrind, does not offer the dispatch. */
bool gate_is_available(void);

/* True in a run, except inside bt_allow. An interposer that finds it open goes to the real
 * system. */
bool gate_is_closed(void);
void gate_close(void);
void gate_open(void);
/* For the time between runs: opens it to system calls only, which itself takes none. */
void gate_open_to_calls(void);
