/* The kernel as a run sees it. */
#pragma once

/* Answers a trapped system call as the kernel would, with a negative errno for a failure, or ends
 * the run with an `error` if the call would leave the simulation. It runs in a signal handler and
 * perhaps inside libc's locks, so it may decide and may end the run, but must not block. */
long calls_answer(long number, const long *arguments);
