/* Creating, joining and ending threads, for pthreads and <threads.h> alike. Each acts at
 * run.site. */
#pragma once

#include "engine/kernel/thread.h"

#include <pthread.h>

/* One of `model`'s two start functions is set. */
int thread_create(pthread_t *handle, struct thread model);
int thread_join(pthread_t handle, void **result, bt_time deadline);
int thread_detach(pthread_t handle);
_Noreturn void thread_exit(void *result);
