/* The system calls that a sanitizer's runtime makes in a run. They are not the program's. */
#pragma once

/* Returns the kernel's kind of result. */
long sanitizer_syscalls_handle(long number, const long *arguments);
/* Undoes what the runtime mapped in the last run. */
void sanitizer_syscalls_reset(void);
