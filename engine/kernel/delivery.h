/* The delivery of signals. One is delivered when a thread that does not block it next leaves the
 * engine, so the schedule decides where that thread then stands. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct frame;
struct thread;

/* Whether a signal would be delivered if the thread left the engine now. */
bool signal_is_due(const struct thread *thread);

/* A quick test of whether signal_deliver could have anything to do. */
bool signal_needs_look(const struct thread *thread);

/* Acts on all that are due, as the running thread leaves the engine. `number` is that of the system
 * call whose result is in the frame, or -1. */
void signal_deliver(struct thread *thread, struct frame *frame, long number);

/* The same for a fault, which can be neither blocked nor ignored. */
void signal_deliver_fault(struct frame *frame, const siginfo_t *info);

bool signal_is_on_alternate_stack(const struct thread *thread, uintptr_t stack_pointer);

/* "SIGSEGV (Segmentation fault) at address 0x8", in scratch space. */
const char *signal_describe_fault(const siginfo_t *info);

/* The message for a stack of the usual size that has run out, in scratch space. */
const char *signal_describe_overflow(void);
