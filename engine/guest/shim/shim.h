/* The shim: the library that every dynamic guest loads first. It reports locks and threads to the
 * engine and then calls libc's own functions, and it stands in for ThreadSanitizer's runtime. */
#pragma once

#include "engine/protocol/gate.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <threads.h>
#include <unistd.h>

int shim_host(void (*function)(void *), void *argument, size_t stack_bytes);
void shim_rehearse_thread(void);
void shim_make_spares(void);
/* Creates a thread with no attributes, if there is a spare. `wanted_bytes` of stack may be 0. */
bool shim_use_spare(pthread_t *handle, size_t wanted_bytes, void *(*function)(void *),
                    void *argument);
/* Takes the place of joining a thread that has ended, if it is a spare. */
bool shim_reap_spare(pthread_t handle);
/* After gate_thread_join: waits for the thread if it is a spare, and gives that. Otherwise NULL. */
const struct gate_spare *shim_join_spare(void);
void shim_forget_keys(void);
void shim_release(void *object, enum lock_kind kind);

static inline void shim_end_boot(bool is_constructed)
{
    syscall(GATE_SYSCALL_END_BOOT, (long)is_constructed);
}

/* An errno as <threads.h> gives it. */
static inline int shim_c11_result(int error)
{
    return error == 0           ? thrd_success
           : error == EBUSY     ? thrd_busy
           : error == ETIMEDOUT ? thrd_timedout
                                : thrd_error;
}
