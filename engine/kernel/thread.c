#include "engine/kernel/lifetime.h"

#include "engine/base/map.h"
#include "engine/core/ignore.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/mutex.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/program.h"
#include "engine/memory/tls.h"
#include "engine/platform/arena.h"
#include "engine/platform/symbols.h"

#include <errno.h>
#include <setjmp.h>

static struct map threads;
static long threads_made;
static struct thread *thread_of_slices;

const char *thread_name(const struct thread *thread)
{
    return (thread->task == NULL ? thread->name : thread->task->actor.name)->text;
}

static void note_end(bt_task *task, bool was_killed)
{
    struct thread *thread = task->thread;
    if (!was_killed) {
        tls_run_destructors();
        keys_finish(thread);
    }
    task->on_end = NULL;
    thread->name = task->actor.name;
    thread->task = NULL;
    thread->last_tick = run_tick();
    mutex_abandon(thread, was_killed);
    task_wake_all(&thread->joiners);
}

static struct thread *adopt(bt_task *task, struct thread model)
{
    struct thread *thread = arena_copy(&model, sizeof model);
    map_put(&threads, (uintptr_t)thread, MAP_POINTER(thread));
    if (task != NULL) {
        thread->task = task;
        task->thread = thread;
        task->on_end = note_end;
    }
    return thread;
}

struct thread *thread_current(void)
{
    bt_task *task = task_of(scheduler_current());
    if (task != NULL) {
        return task->thread != NULL ? task->thread : adopt(task, (struct thread){0});
    }
    if (thread_of_slices == NULL) {
        thread_of_slices = adopt(NULL, (struct thread){0});
    }
    thread_of_slices->name = run.actor;
    return thread_of_slices;
}

bool thread_ignores_misuse(const void *object)
{
    ignore_note_variable(object);
    return ignore_find(FAILURE_MISUSE, run.site) != NULL;
}

unsigned thread_time_wait(bt_time *deadline)
{
    const struct thread *thread = thread_current();
    if (*deadline == BT_FOREVER || !thread->waits_by_wall_clock) {
        return 0;
    }
    *deadline = clock_follow_step(*deadline, thread->deadline_skew, run.node->skew);
    return WAIT_BY_WALL_CLOCK;
}

static void start(void *argument)
{
    struct thread *thread = argument;
    thread->result = thread->start != NULL ? thread->start(thread->argument)
                                           : (void *)(intptr_t)thread->start_c11(thread->argument);
}

int thread_create(pthread_t *handle, struct thread model)
{
    const void *function =
        model.start != NULL ? (const void *)model.start : (const void *)model.start_c11;
    const char *function_name = symbols_function(function);
    scheduler_current()->is_thread |= run.phase == PHASE_TASK;
    struct name *name = name_join(hash_at(run.actor->key, (uintptr_t)function), run.actor->text,
                                  ":", function_name);
    bt_task *task = task_new(name_claim(name), run.node, start, NULL);
    task->family = name;
    model.number = ++threads_made;
    task->argument = adopt(task, model);
    task->actor.role = (uintptr_t)function;
    task->actor.is_thread = true;
    *handle = (pthread_t)task->thread;
    EMIT_NOTE("create %s", task->actor.name->text);
    scheduler_ready(&task->actor, run_tick());
    preempt_offer_stalls();
    run.has_threads = true;
    preempt();
    return 0;
}

/* NULL after a misuse that is ignored. */
static struct thread *checked(pthread_t handle, const char *verb)
{
    struct thread *thread = map_get(&threads, handle).pointer;
    if (thread == NULL) {
        THREAD_MISUSE(NULL, "%s something that is not a thread", verb);
    } else if (thread->is_joined || thread->is_detached || thread->joiners.count > 0) {
        THREAD_MISUSE(NULL, "%s %s, which %s", verb, thread_name(thread),
                      thread->is_detached ? "is detached" : "has been joined already");
        return NULL;
    }
    return thread;
}

int thread_join(pthread_t handle, void **result, bt_time deadline)
{
    preempt();
    struct thread *thread = checked(handle, "joined");
    if (thread == NULL || thread == thread_current()) {
        return thread == NULL ? EINVAL : EDEADLK;
    }
    if (thread->task != NULL) {
        if (deadline < 0) {
            preempt_note(thread, true, 0);
            return deadline == MUTEX_TRY ? EBUSY : EINVAL;
        }
        const unsigned flags = thread_time_wait(&deadline);
        task_wait_for_end(thread->task, thread_name(thread), &thread->joiners, deadline, flags);
        if (thread->task != NULL) {
            return ETIMEDOUT;
        }
    }
    if (checked(handle, "joined") == NULL) {
        return EINVAL;
    }
    thread->is_joined = true;
    EMIT_EVENT(EVENT_NOTE, NULL, thread->last_tick, "join %s", thread_name(thread));
    if (result != NULL) {
        *result = thread->result;
    }
    return 0;
}

int thread_detach(pthread_t handle)
{
    struct thread *thread = checked(handle, "detached");
    if (thread == NULL) {
        return EINVAL;
    }
    thread->is_detached = true;
    return 0;
}

/* When the first thread exits, the process lasts until the others have. */
static _Noreturn void outlive_the_others(void)
{
    for (struct list_link *link = tasks_alive.first; link != NULL;) {
        bt_task *task = CONTAINER_OF(link, bt_task, alive_link);
        if (task != task_body() && task->actor.is_thread) {
            bt_join_at(run.site, task);
            link = tasks_alive.first;
        } else {
            link = link->next;
        }
    }
    program_finish();
}

/* pthread_cleanup_push has made a jump buffer, and what it jumps to calls back for the next. */
static _Noreturn void unwind(void)
{
    struct thread *thread = thread_current();
    __pthread_unwind_buf_t *cleanup = thread->cleanup;
    if (cleanup != NULL) {
        thread->cleanup = cleanup->__pad[0];
        _longjmp((struct __jmp_buf_tag *)(void *)cleanup->__cancel_jmp_buf, 1);
    }
    bt_task *task = thread->task;
    note_end(task, false);
    if (task == task_body()) {
        task->thread = NULL;
        outlive_the_others();
    }
    task_end(task);
    task_leave_if_ended();
    __builtin_unreachable();
}

void thread_exit(void *result)
{
    thread_current()->result = result;
    unwind();
}

INTERPOSER void __pthread_register_cancel(__pthread_unwind_buf_t *cleanup)
{
    if (THREAD_ENTER()) {
        cleanup->__pad[0] = thread_current()->cleanup;
        thread_current()->cleanup = cleanup;
    }
}

INTERPOSER void __pthread_unregister_cancel(__pthread_unwind_buf_t *cleanup)
{
    if (THREAD_ENTER()) {
        thread_current()->cleanup = cleanup->__pad[0];
    }
}

INTERPOSER void __pthread_unwind_next(__pthread_unwind_buf_t *cleanup)
{
    (void)cleanup;
    unwind();
}

INTERPOSER int pthread_create(pthread_t *restrict handle, const pthread_attr_t *restrict attributes,
                              void *(*function)(void *), void *restrict argument)
{
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes != NULL) {
        pthread_attr_getdetachstate(attributes, &state);
    }
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return thread_create(handle, (struct thread){.start = function,
                                                 .argument = argument,
                                                 .is_detached = state == PTHREAD_CREATE_DETACHED});
}

INTERPOSER int pthread_join(pthread_t handle, void **result)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_TASK);
    return thread_join(handle, result, BT_FOREVER);
}

INTERPOSER int pthread_tryjoin_np(pthread_t handle, void **result)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_TASK);
    return thread_join(handle, result, MUTEX_TRY);
}

INTERPOSER int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *time)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_TASK);
    return thread_join(handle, result, lock_deadline(CLOCK_REALTIME, time));
}

INTERPOSER int pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock,
                                    const struct timespec *time)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_TASK);
    return thread_join(handle, result, lock_deadline(clock, time));
}

INTERPOSER int pthread_detach(pthread_t handle)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_ATOMIC);
    return thread_detach(handle);
}

INTERPOSER void pthread_exit(void *result)
{
    RUN_ENTER(SITE_OF_CALLER, PHASE_TASK);
    thread_exit(result);
}

INTERPOSER pthread_t pthread_self(void)
{
    return (pthread_t)(run.phase >= PHASE_ATOMIC ? thread_current() : __builtin_thread_pointer());
}
