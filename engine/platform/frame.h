/* The way between a guest and the engine, and the registers that a guest leaves behind.
 *
 * The engine runs on the guest's thread pointer, and on a stack of its own. A guest that is on a
 * stack of its own is moved to the gate's `stack` (protocol/gate.h); one that is on the engine's,
 * as a light task or a callback is, stays there. */
#pragma once

#include "engine/platform/system.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    FRAME_REGISTER_COUNT = REG_EFL + 1,
    FRAME_VECTOR_COUNT = 16
};

/* The code in frame.c knows these offsets. */
struct frame {
    greg_t registers[FRAME_REGISTER_COUNT];
    char *stack; /* the gate's; NULL if the guest is on the engine's stack */
    /* An XSAVE area. NULL after a call from libc, which needs only `vectors` back, and neither rcx,
     * r11 nor the flags. */
    void *extended;
    _Alignas(16) uint64_t vectors[FRAME_VECTOR_COUNT][2];
};

/* What a guest's code runs on. Tasks that are not threads share the main thread's. */
struct seat {
    bool is_signal_due; /* first: a call through the gate looks at it as it returns */
    struct space *space;
    void *thread_pointer;
    int *error_number;              /* an errno that tasks share, or else a spare word */
    char *stack_bottom, *stack_top; /* of a thread's own stack */
};

extern struct seat *seat_current;

/* What the latest call through the gate came with, if it came from a guest's own stack. The code in
 * frame.c knows this layout. */
struct frame_caller {
    uintptr_t stack_pointer, engine_stack;
    uintptr_t registers[12]; /* those that a call keeps, and its arguments */
};

extern struct frame_caller frame_caller;

/* Sets up the gate. `on_call` serves a system call, and the guest then goes on from the frame. */
void frame_start(void (*on_call)(struct frame *frame));

/* Takes the place of a system call in libc, given the address to go on from in rcx. */
void frame_enter_quickly(void);

/* Makes GATE_SYSCALL_ECHO, from which it does not expect to return. */
void frame_land(void);

/* For a signal handler: once it returns, the guest enters the engine. The first is for a system
 * call in libc, and the second keeps every register and calls `handler`. */
void frame_divert_quickly(ucontext_t *context);
void frame_divert(ucontext_t *context, void (*handler)(struct frame *frame));

/* A frame that lasts for the run, with the floating-point modes that are now in force. */
struct saved_frame {
    struct frame frame;
    uint32_t vector_modes;
    uint16_t float_modes;
};
struct saved_frame *frame_save(const struct frame *frame);
void frame_release(struct saved_frame *saved);

/* Runs a guest that has a stack of its own. The engine's stack is then used from here down. */
_Noreturn void frame_run(const struct frame *frame);
_Noreturn void frame_run_saved(const struct saved_frame *saved);
/* Goes on as if the call being served had returned. */
_Noreturn void frame_resume(const struct frame *frame);

/* The registers with which a program starts. */
void frame_clear(struct frame *frame, uintptr_t entry, uintptr_t stack_pointer);

/* Calls a function that an unwinder takes to have been called from the frame. */
void frame_call_from(const struct frame *frame, void (*function)(void *), void *argument);

void frame_read_arguments(const struct frame *frame, long arguments[SYSTEM_ARGUMENT_COUNT]);
/* Makes the guest repeat its system call. */
void frame_restart_call(struct frame *frame, long number);

/* A handler of a signal, as the kernel starts one. */
struct handler_call {
    uintptr_t handler, restorer;
    siginfo_t info;
    uint64_t mask; /* to go back to */
    stack_t stack;
};
/* The most that frame_call_handler uses below `top`. */
size_t frame_handler_bytes(void);
void frame_call_handler(struct frame *frame, uintptr_t top, const struct handler_call *call);
/* Undoes it, for rt_sigreturn. `context` is at the frame's stack pointer. Returns the mask. */
uint64_t frame_return_from_handler(struct frame *frame, const ucontext_t *context);
enum {
    FRAME_CONTEXT_BYTES = offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t),
    FRAME_RED_ZONE_BYTES = 128
};
