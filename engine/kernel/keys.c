/* Thread-specific values. Keys may be made before the first run, so their table is a plain
 * static. */
#include "engine/kernel/thread.h"
#include "engine/memory/sanitizer.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

/* In a section of its own, so that it does not spread the engine's busy variables over more
 * pages. */
__attribute__((section(".bss.backtick_keys"))) static struct {
    bool is_used[PTHREAD_KEYS_MAX];
    void (*destructors[PTHREAD_KEYS_MAX])(void *);
    /* The body's, and those of the thread that ran the constructors. */
    const void *first_values[PTHREAD_KEYS_MAX];
} keys;

static const void **values_of(struct thread *thread)
{
    if (thread == NULL || thread->task == task_body()) {
        return keys.first_values;
    }
    if (thread->specifics == NULL) {
        thread->specifics =
            memset(memory_resize(NULL, 0, sizeof keys.first_values), 0, sizeof keys.first_values);
    }
    return thread->specifics;
}

static const void **own_values(void)
{
    return values_of(run.phase >= PHASE_ATOMIC ? thread_current() : NULL);
}

void keys_finish(struct thread *thread)
{
    bool is_repeated = thread->specifics != NULL || thread->task == task_body();
    for (int round = 0; is_repeated && round < PTHREAD_DESTRUCTOR_ITERATIONS; round++) {
        const void **values = values_of(thread);
        is_repeated = false;
        for (size_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
            const void *value = values[key];
            if (value != NULL && keys.destructors[key] != NULL) {
                values[key] = NULL;
                keys.destructors[key]((void *)value);
                is_repeated = true;
            }
        }
    }
    memory_resize((void *)thread->specifics, sizeof keys.first_values, 0);
    thread->specifics = NULL;
}

INTERPOSER int pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    const bool *unused = memchr(keys.is_used, false, sizeof keys.is_used);
    if (unused == NULL) {
        return EAGAIN;
    }
    *key = (pthread_key_t)(unused - keys.is_used);
    keys.is_used[*key] = true;
    keys.destructors[*key] = destructor;
    return 0;
}

INTERPOSER int pthread_key_delete(pthread_key_t key)
{
    if (key >= PTHREAD_KEYS_MAX || !keys.is_used[key]) {
        return EINVAL;
    }
    keys.is_used[key] = false;
    keys.destructors[key] = NULL;
    keys.first_values[key] = NULL;
    TASKS_EACH (task) {
        const struct thread *thread = task->thread;
        if (thread != NULL && thread->specifics != NULL) {
            thread->specifics[key] = NULL;
        }
    }
    return 0;
}

INTERPOSER void *pthread_getspecific(pthread_key_t key)
{
    /* To ASan, every task is a fiber of the one thread. */
    const bool is_shared =
        sanitizer_checks_addresses() && sanitizer_owns(__builtin_return_address(0));
    return key < PTHREAD_KEYS_MAX ? (void *)(is_shared ? keys.first_values : own_values())[key]
                                  : NULL;
}

INTERPOSER int pthread_setspecific(pthread_key_t key, const void *value)
{
    if (key >= PTHREAD_KEYS_MAX || !keys.is_used[key]) {
        return EINVAL;
    }
    own_values()[key] = value;
    return 0;
}
