/* Signals until they are delivered (delivery.h): actions, masks and what is pending. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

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

#define SIGNAL_STOPS                                                                               \
    (signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU))
#define SIGNAL_FAULTS                                                                              \
    (signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGILL) |          \
     signal_bit(SIGTRAP) | signal_bit(SIGABRT) | signal_bit(SIGSYS))

enum {
    /* The first process's RLIMIT_SIGPENDING. */
    SIGNAL_QUEUED_MAX = 1 << 14
};

/* "SIGSEGV (Segmentation fault)", in scratch space. */
const char *signal_text(int number);

/* These make no decision and end nothing, so an alarm may call them. `thread` is NULL for a signal
 * to the whole process. */
void signal_send(struct process *process, struct thread *thread, const siginfo_t *info);
/* To the calling thread, from the kernel. */
void signal_raise(int number);

/* Whether sigqueue would have to refuse this one. */
bool signal_queue_is_full(const struct process *process, int number);

/* Stops a process. Each of its threads waits when it next leaves the engine. */
void signal_stop(struct process *process, int number);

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
bool signal_has_handler(const struct process *process, int number);
bool signal_is_ignored(const struct process *process, int number);
void signal_set_action(struct process *process, int number, struct signal_action action);

void signal_forget_thread(struct thread *thread);

/* What SIGCHLD and waitid say of a child's latest news. */
siginfo_t signal_describe_child(const struct process *child);

/* For an exec: those that are ignored stay so. */
void signal_forget_handlers(struct process *process);
