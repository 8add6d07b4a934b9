/* The nodes of a test share one libc. A task that a crash ends inside it would leave its locks held
 * for the others, so the task is *drained* first: each of its unfinished calls into libc runs on
 * until it would return to the program. Meanwhile every system call fails, and every function of
 * the program's that libc calls, or had called, returns 0 at once. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct call;
struct frame;
struct linkage;
struct syscall;
struct thread;

void drain_start(const struct linkage *linkage);

/* For a thread that has just been killed. */
void drain_thread(struct thread *thread);

/* The result of a call that a thread makes while it is drained. */
long drain_answer(struct thread *thread, struct call *call, const struct syscall *row);

/* The same, for a fault. */
void drain_answer_fault(struct thread *thread, struct frame *frame, const siginfo_t *fault);

/* For a thread that is being drained, and is to go no further with its present call into libc. */
_Noreturn void drain_end(struct thread *thread);

/* In case the run has ended in the middle of one. */
void drain_end_run(void);

/* Whether the program's code is not executable for now. */
bool drain_is_under_way(void);
