/* Futexes, on which libc builds its locks and joins. Which waiter a wake reaches is a decision. */
#pragma once

#include <stdbool.h>

struct thread;

/* Whether a call with these arguments is one that may wait. */
bool futex_would_wait(const long *arguments);

/* With no decision. */
void futex_wake_all(long address);

/* Marks the robust locks that a thread has died with, and tells whoever waits to join it. */
void futex_end_thread(struct thread *thread);
