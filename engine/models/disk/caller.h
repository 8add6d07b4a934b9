/* What the disk asks of the layer whose system call it is serving. The kernel defines these. */
#pragma once

/* Ends the run with an `error` that names the call, and gives this advice. */
_Noreturn void syscall_refuse_with(const char *advice);
/* The call is about to block for the first time. It is refused if it was trapped. */
void syscall_need_interposer(void);
/* The task is being ended inside the call, perhaps with stdio's locks held. */
void syscall_abandon(void);
