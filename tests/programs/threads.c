/* What pthreads promise, and what happens when they are misused. */
#include <backtick.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <threads.h>
#include <unistd.h>

#define SEARCHED(name) BT_TEST(name, .runs = 300)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int counter;

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread = 0;
    BT_CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static intptr_t finish(pthread_t thread)
{
    void *result = NULL;
    BT_CHECK(pthread_join(thread, &result) == 0);
    return (intptr_t)result;
}

static void run_two(void *(*function)(void *))
{
    const pthread_t first = start(function, (void *)1);
    const pthread_t second = start(function, (void *)2);
    finish(first);
    finish(second);
}

static struct timespec in_seconds(clockid_t clock, int seconds)
{
    struct timespec time;
    clock_gettime(clock, &time);
    time.tv_sec += seconds;
    return time;
}

static _Thread_local intptr_t own = 7;
static void *addresses[3];

static void *keep_locals(void *number)
{
    BT_CHECK(own == 7 && errno == 0);
    own = (intptr_t)number;
    errno = (int)own;
    addresses[own] = &own;
    sched_yield();
    BT_CHECK(own == (intptr_t)number && errno == own && addresses[0] != &own);
    return NULL;
}

SEARCHED(each_thread_has_its_own_locals)
{
    own = 0;
    addresses[0] = &own;
    run_two(keep_locals);
    BT_CHECK(own == 0);
}

static void *try_lock(void *which)
{
    return (void *)(intptr_t)pthread_mutex_trylock(which);
}

static void *try_unlock(void *which)
{
    return (void *)(intptr_t)pthread_mutex_unlock(which);
}

SEARCHED(mutex_types)
{
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    BT_CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_trylock(&recursive) == 0);
    BT_CHECK(pthread_mutex_unlock(&recursive) == 0);
    BT_CHECK(finish(start(try_lock, &recursive)) == EBUSY);
    BT_CHECK(pthread_mutex_unlock(&recursive) == 0);
    BT_CHECK(finish(start(try_lock, &recursive)) == 0);
    BT_CHECK(pthread_mutex_lock(&checked) == 0);
    BT_CHECK(pthread_mutex_lock(&checked) == EDEADLK);
    BT_CHECK(finish(start(try_unlock, &checked)) == EPERM);
}

SEARCHED(a_robust_mutex_outlives_its_owner)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
    finish(start(try_lock, &mutex));
    BT_CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_consistent(&mutex) == 0);
}

BT_TEST(timed_waits_take_virtual_time, .mode = BT_PLAIN)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition, &attributes);
    struct timespec time = in_seconds(CLOCK_MONOTONIC, 5);
    pthread_mutex_lock(&mutex);
    BT_CHECK(pthread_cond_timedwait(&condition, &mutex, &time) == ETIMEDOUT);
    BT_CHECK(bt_now() == BT_SECONDS(5));
    time = in_seconds(CLOCK_REALTIME, 2);
    BT_CHECK(pthread_mutex_timedlock(&mutex, &time) == ETIMEDOUT && bt_now() == BT_SECONDS(7));
    sem_t empty;
    sem_init(&empty, 0, 0);
    BT_CHECK(sem_trywait(&empty) == -1 && errno == EAGAIN);
    BT_CHECK(sem_timedwait(&empty, &time) == -1 && errno == ETIMEDOUT);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_int readers;

static void *read_together(void *unused)
{
    pthread_rwlock_rdlock(&rwlock);
    BT_CHECK(pthread_rwlock_trywrlock(&rwlock) == EBUSY);
    if (++readers == 2) {
        bt_outcome("together");
    }
    readers--;
    pthread_rwlock_unlock(&rwlock);
    return unused;
}

BT_TEST(readers_share_a_lock, .mode = BT_FUZZ, .runs = 100)
{
    run_two(read_together);
}

static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static atomic_int serials, destroyed;

static void count_destruction(void *value)
{
    destroyed += (int)(intptr_t)value;
}

static void make_key(void)
{
    sched_yield();
    pthread_key_create(&key, count_destruction);
    counter += 10;
}

static void *use_the_rest(void *number)
{
    pthread_once(&once, make_key);
    BT_CHECK(pthread_getspecific(key) == NULL);
    pthread_setspecific(key, number);
    pthread_spin_lock(&spinlock);
    counter++;
    pthread_spin_unlock(&spinlock);
    const int result = pthread_barrier_wait(&barrier);
    serials += result == PTHREAD_BARRIER_SERIAL_THREAD;
    BT_CHECK(counter == 12 && pthread_getspecific(key) == number);
    return NULL;
}

SEARCHED(once_keys_spin_locks_and_barriers)
{
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, 2);
    run_two(use_the_rest);
    BT_CHECK(serials == 1 && destroyed == 3);
}

static void append_digit(void *digit)
{
    counter = counter * 10 + (int)(intptr_t)digit;
}

static void *exit_early(void *unused)
{
    pthread_cleanup_push(append_digit, (void *)1);
    pthread_cleanup_push(append_digit, (void *)2);
    pthread_cleanup_push(append_digit, (void *)3);
    pthread_cleanup_pop(0);
    pthread_exit((void *)5);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
    return unused;
}

SEARCHED(exit_runs_the_cleanups)
{
    BT_CHECK(finish(start(exit_early, NULL)) == 5 && counter == 21);
}

static mtx_t c11_mutex;
static cnd_t c11_condition;

static int count_and_signal(void *unused)
{
    (void)unused;
    mtx_lock(&c11_mutex);
    counter++;
    cnd_signal(&c11_condition);
    mtx_unlock(&c11_mutex);
    thrd_exit(-3);
}

SEARCHED(c11_threads)
{
    thrd_t thread = 0;
    int result = 0;
    mtx_init(&c11_mutex, mtx_plain);
    cnd_init(&c11_condition);
    mtx_lock(&c11_mutex);
    thrd_create(&thread, count_and_signal, NULL);
    while (counter == 0) {
        cnd_wait(&c11_condition, &c11_mutex);
    }
    BT_CHECK(mtx_trylock(&c11_mutex) == thrd_busy && !thrd_equal(thread, thrd_current()));
    mtx_unlock(&c11_mutex);
    BT_CHECK(thrd_join(thread, &result) == thrd_success && result == -3);
}

static sem_t gate;

static void *pass_the_gate(void *number)
{
    sem_wait(&gate);
    bt_outcome("%d", (int)(intptr_t)number);
    return NULL;
}

BT_TEST(which_waiter_wakes_is_a_decision, .mode = BT_EXHAUSTIVE)
{
    sem_init(&gate, 0, 0);
    start(pass_the_gate, (void *)1);
    bt_settle();
    start(pass_the_gate, (void *)2);
    bt_settle();
    sem_post(&gate);
    bt_settle();
}

static void *raise_flag_later(void *unused)
{
    sleep(1);
    pthread_mutex_lock(&mutex);
    counter = 1;
    pthread_mutex_unlock(&mutex);
    return unused;
}

SEARCHED(polling_under_a_lock_starves_nobody)
{
    start(raise_flag_later, NULL);
    for (int seen = 0; seen == 0;) {
        pthread_mutex_lock(&mutex);
        seen = counter;
        pthread_mutex_unlock(&mutex);
    }
}

static void *count_far(void *unused)
{
    for (int step = 0; step < 1500000; step++) {
        readers++;
    }
    return unused;
}

BT_TEST(a_long_computation_is_no_hang, .runs = 2)
{
    run_two(count_far);
    BT_CHECK(readers == 3000000);
}

static void increment(void *unused)
{
    (void)unused;
    counter++;
}

/* Fails when built with --races. */
BT_TEST(spawned_tasks_stay_cooperative, .mode = BT_EXHAUSTIVE)
{
    bt_spawn("first", increment, NULL);
    bt_spawn("second", increment, NULL);
    bt_settle();
    BT_CHECK(counter == 2);
}

static void hold_for_ever(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&mutex);
    bt_sleep(BT_FOREVER);
}

SEARCHED(a_crash_frees_its_locks)
{
    bt_node *node = bt_node_start("holder", hold_for_ever, NULL);
    bt_settle();
    BT_CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    bt_node_crash(node);
    BT_CHECK(pthread_mutex_trylock(&mutex) == 0);
}

SEARCHED(unlocking_what_another_holds)
{
    pthread_mutex_lock(&mutex);
    finish(start(try_unlock, &mutex));
}

SEARCHED(waiting_without_the_mutex)
{
    pthread_cond_wait(&condition, &mutex);
}

SEARCHED(joining_twice)
{
    const pthread_t thread = start(try_lock, &mutex);
    finish(thread);
    finish(thread);
}

SEARCHED(joining_a_detached_thread)
{
    const pthread_t thread = start(try_lock, &mutex);
    pthread_detach(thread);
    finish(thread);
}

SEARCHED(destroying_a_held_mutex)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_destroy(&mutex);
}

SEARCHED(using_a_destroyed_mutex)
{
    pthread_mutex_destroy(&mutex);
    pthread_mutex_lock(&mutex);
}

SEARCHED(locking_twice)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

SEARCHED(ending_with_a_lock_held)
{
    finish(start(try_lock, &mutex));
    pthread_mutex_lock(&mutex);
}

static void *sleep_for_ever(void *unused)
{
    for (;;) {
        sleep(1);
    }
    return unused;
}

static void *spin_for_ever(void *unused)
{
    while (readers == 0) {
    }
    return unused;
}

SEARCHED(an_endless_spin)
{
    finish(start(spin_for_ever, NULL));
}

SEARCHED(cancelling)
{
    const pthread_t thread = start(sleep_for_ever, NULL);
    void *result = NULL;
    pthread_cancel(thread);
    pthread_join(thread, &result);
    BT_CHECK(result == PTHREAD_CANCELED);
}
