/* Catches every system call that a run makes, with the kernel's syscall user dispatch. */
#pragma once

#include <stdbool.h>

void trap_start(void);
/* False where the kernel, or a tool such as valgrind, does not offer it. */
bool trap_is_available(void);

/* Calls are trapped from one of these to the other, which also clears up after bt_allow. */
void trap_close(void);
void trap_end_run(void);
/* For a copy of the process that will make no more runs. */
void trap_open_for_good(void);
/* True in a run, except inside bt_allow. A stand-in that finds it false goes to the real system. */
bool trap_is_closed(void);
