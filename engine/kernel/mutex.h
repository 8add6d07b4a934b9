/* Mutexes and condition variables, as pthreads and <threads.h> both use them. Each acts at run.site
 * and returns 0 or an errno. */
#pragma once

#include "engine/kernel/lock.h"

#include <pthread.h>

/* A deadline for trying once. */
#define MUTEX_TRY INT64_MIN

/* These may also be called where THREAD_ENTER is false. */
int mutex_init(pthread_mutex_t *mutex, int type);
int mutex_destroy(pthread_mutex_t *mutex);
int condition_init(pthread_cond_t *condition, clockid_t clock);
int condition_destroy(pthread_cond_t *condition);

int mutex_lock(pthread_mutex_t *mutex, bt_time deadline);
int mutex_unlock(pthread_mutex_t *mutex);
/* The same two, with no scheduling point. */
int mutex_acquire(pthread_mutex_t *mutex, bt_time deadline);
int mutex_release(pthread_mutex_t *mutex);
/* Frees the locks of a thread that was killed, or the robust ones of a thread that has ended. */
void mutex_abandon(struct thread *thread, bool was_killed);

int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, bt_time deadline);
int condition_signal(pthread_cond_t *condition, bool wakes_all);

/* Runs `function` the first time, and makes others wait until it has returned. */
int once_run(int *control, void (*function)(void));
