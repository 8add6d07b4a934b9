/* The nodes of a test share one libc. A task that a crash ends inside it would leave its locks held
 * for the others, so the task is *drained* first: it runs on, with every system call failing, until
 * libc returns to the program. */
#pragma once

#include <unistd.h>

struct call;
struct syscall;
struct thread;

/* For a thread that stands in a system call, and has been killed. */
void drain_thread(struct thread *thread);

/* The result of a call that a thread makes while it is drained. */
long drain_answer(struct thread *thread, struct call *call, const struct syscall *row);

/* For a thread that is being drained, and is about to run code of the program's. */
_Noreturn void drain_end(struct thread *thread);
