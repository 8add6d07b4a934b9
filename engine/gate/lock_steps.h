/* What a call on a lock means to the reduced search (core/step.h), and to the proof of a spin
 * (kernel/polling.h). */
#pragma once

#include "engine/core/scheduler.h"
#include "engine/gate/lock.h"
#include "engine/protocol/gate.h"

/* A call that a thread has yet to make. */
struct lock_call {
    struct obstacle obstacle;
    struct lock *lock;
    const struct thread *thread;
    enum lock_action action;
    enum lock_patience patience;
};

/* Goes around what may end the running thread's tick before the call, which must last as long. */
void lock_steps_approach(struct lock_call *call);
void lock_steps_arrive(void);

/* The call is about to be made. */
void lock_steps_note(const struct lock_call *call);

/* TOUCH_WAITS, unless a signal or a cancellation would not let the running thread wait. */
unsigned lock_steps_flag_of_wait(void);
