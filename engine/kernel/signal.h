/* Signals. One is delivered when a thread that does not block it next leaves the engine, so the
 * schedule decides where that thread then stands. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct frame;
struct process;
struct thread;

/* As the kernel takes it. */
struct signal_action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    uint64_t mask;
};

struct pending_signal {
    siginfo_t info;
    struct thread *target; /* NULL if any thread may take it */
    bool is_for_process;
};

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* "SIGSEGV (Segmentation fault)", in scratch space. */
const char *signal_text(int number);

/* These make no decision and end nothing, so an alarm may call them. `thread` is NULL for a signal
 * to the whole process. */
void signal_send(struct process *process, struct thread *thread, const siginfo_t *info);
/* To the calling thread, from the kernel. */
void signal_raise(int number);

/* For a process that has stopped, gone on or ended. Returns false if its parent will not wait. */
bool signal_tell_parent(const struct process *child);

/* For the rest of the run, `hear` is called whenever a signal becomes pending, and whenever one is
 * taken, which it may then amend. Each has room for one function. */
void signal_on_send(void (*hear)(int number));
void signal_on_take(void (*hear)(struct process *process, siginfo_t *info));

/* Drops what the timer of this id has sent, if that is still pending. */
void signal_withdraw(struct process *process, int timer);

/* A set that a guest gives, without those that cannot be blocked. It may fail the call. */
uint64_t signal_read_set(long set, long size);

bool signal_is_ignored(const struct process *process, int number);

/* Those that the thread could take if it blocked none. */
uint64_t signal_pending_set(const struct thread *thread);

/* Takes the first of them that is in a set, if there is one. */
bool signal_take(struct thread *thread, uint64_t set, siginfo_t *info);

void signal_set_mask(struct thread *thread, uint64_t mask);
/* Sets the calling thread's until its call has ended and any handler that ends it has begun. `mask`
 * and `size` are the call's arguments, and a null mask changes nothing. */
void signal_mask_for_call(long mask, long size);

/* What the process does with a signal. */
struct signal_action signal_action_of(const struct process *process, int number);
void signal_set_action(struct process *process, int number, struct signal_action action);

/* Whether one would be delivered if the thread left the engine now. */
bool signal_is_due(const struct thread *thread);

/* A quick test of whether signal_deliver could have anything to do. */
bool signal_needs_look(const struct thread *thread);

/* Acts on all that are due, as the running thread leaves the engine. `number` is that of the system
 * call whose result is in the frame, or -1. */
void signal_deliver(struct thread *thread, struct frame *frame, long number);

/* The same for a fault, which can be neither blocked nor ignored. */
void signal_deliver_fault(struct frame *frame, const siginfo_t *info);

bool signal_is_on_alternate_stack(const struct thread *thread, uintptr_t stack_pointer);

void signal_forget_thread(struct thread *thread);

/* What SIGCHLD and waitid say of a child's latest news. */
siginfo_t signal_describe_child(const struct process *child);

/* "SIGSEGV (Segmentation fault) at address 0x8", in scratch space. */
const char *signal_describe_fault(const siginfo_t *info);

/* The message for a stack of the usual size that has run out, in scratch space. */
const char *signal_describe_overflow(void);

/* For an exec: those that are ignored stay so. */
void signal_forget_handlers(struct process *process);
