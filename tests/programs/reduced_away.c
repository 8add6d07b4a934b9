/* Failures that need an order which a careless reduction would take to be no different, and a spin
 * that a careless one would take to be endless. */
#include <backtick.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int first, second;
static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_t threads[2];
static int thread_count, data;

static void start(void *(*function)(void *), void *argument)
{
    pthread_create(&threads[thread_count++], NULL, function, argument);
}

static void join_all(void)
{
    for (int at = 0; at < thread_count; at++) {
        pthread_join(threads[at], NULL);
    }
}

static void *cross(void *is_reversed)
{
    pthread_mutex_lock(is_reversed != NULL ? &right : &left);
    pthread_mutex_lock(is_reversed != NULL ? &left : &right);
    pthread_mutex_unlock(&left);
    pthread_mutex_unlock(&right);
    return NULL;
}

BT_TEST(a_cycle_that_the_test_leaves_behind)
{
    start(cross, NULL);
    start(cross, &right);
}

static void *take(void *semaphore)
{
    sem_wait(semaphore);
    return NULL;
}

BT_TEST(a_semaphore_that_is_made_again_under_a_waiter)
{
    static sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    start(take, &semaphore);
    sem_init(&semaphore, 0, 0);
    sem_post(&semaphore);
    join_all();
}

static void *lock_briefly(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return NULL;
}

BT_TEST(a_lock_that_is_freed_before_it_is_taken)
{
    pthread_mutex_t *mutex = calloc(1, sizeof(pthread_mutex_t));
    start(lock_briefly, mutex);
    start(lock_briefly, &left);
    pthread_join(threads[1], NULL);
    free(mutex);
    pthread_join(threads[0], NULL);
}

static void *initialise_if_first(void *unused)
{
    if (atomic_exchange(&first, 1) == 0) {
        pthread_mutex_init(&left, NULL);
    }
    lock_briefly(&left);
    return unused;
}

BT_TEST(a_lock_that_is_made_under_its_holder)
{
    start(initialise_if_first, NULL);
    start(initialise_if_first, NULL);
    join_all();
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *join_the_first(void *unused)
{
    pthread_join(threads[0], NULL);
    return unused;
}

BT_TEST(a_join_that_is_cancelled_before_its_thread_ends)
{
    start(do_nothing, NULL);
    start(join_the_first, NULL);
    pthread_cancel(threads[1]);
    void *result = NULL;
    pthread_join(threads[1], &result);
    BT_CHECK(result != PTHREAD_CANCELED, "cancelled");
}

static void copy_first(int number)
{
    (void)number;
    second = first;
}

static void *interrupt_a_waiter(void *unused)
{
    pthread_mutex_lock(&left);
    pthread_kill(threads[0], SIGUSR1);
    atomic_store(&first, 1);
    atomic_store(&first, 0);
    pthread_mutex_unlock(&left);
    return unused;
}

static void *lock_after_the_start(void *unused)
{
    lock_briefly(&right);
    lock_briefly(&left);
    return unused;
}

BT_TEST(a_handler_that_runs_while_its_thread_waits_for_a_lock)
{
    signal(SIGUSR1, copy_first);
    start(lock_after_the_start, NULL);
    interrupt_a_waiter(NULL);
    join_all();
    BT_CHECK(second == 0, "in the section");
}

/* The hooks see only the load that never changes. */
static void *poll_in_assembly(void *unused)
{
    for (int seen = 0; seen == 0 && atomic_load(&second) == 0;) {
        __asm__ volatile("movl %1, %0" : "=r"(seen) : "m"(first));
    }
    return unused;
}

BT_TEST(a_spin_whose_load_has_no_hook)
{
    start(poll_in_assembly, NULL);
    usleep(1);
    first = 1;
    join_all();
}

static void *publish_and_print(void *unused)
{
    data = 1;
    atomic_store_explicit(&first, 1, memory_order_relaxed);
    atomic_store_explicit(&second, 1, memory_order_relaxed);
    puts("published");
    return unused;
}

static void *print_and_load(void *unused)
{
    puts("loading");
    if (atomic_load_explicit(&second, memory_order_relaxed) != 0) {
        BT_CHECK(atomic_load_explicit(&first, memory_order_relaxed) != 0, "stale");
    }
    return unused;
}

BT_TEST(a_stale_load_that_one_order_of_prints_allows)
{
    start(publish_and_print, NULL);
    start(print_and_load, NULL);
    join_all();
}

static void *print_and_read(void *unused)
{
    puts("reading");
    if (atomic_load_explicit(&second, memory_order_relaxed) != 0) {
        BT_CHECK(data == 1);
    }
    return unused;
}

BT_TEST(a_race_that_one_order_of_prints_proves)
{
    start(publish_and_print, NULL);
    start(print_and_read, NULL);
    join_all();
}

static void *flash(void *flag)
{
    atomic_store((atomic_int *)flag, 1);
    atomic_store((atomic_int *)flag, 0);
    return NULL;
}

static bool has_at_most_one(void *unused)
{
    (void)unused;
    return first + second < 2;
}

BT_TEST(a_state_that_only_a_property_sees)
{
    bt_always("at most one", has_at_most_one, NULL);
    start(flash, &first);
    start(flash, &second);
    join_all();
}

BT_TEST(a_flag_that_a_spinner_misses)
{
    start(flash, &first);
    while (atomic_load(&first) == 0) {
    }
    join_all();
}

static void *poll_first(void *unused)
{
    while (atomic_load(&first) == 0) {
        lock_briefly(&left);
    }
    return unused;
}

BT_TEST(tries_that_fail_in_three_rounds_of_a_poller)
{
    start(poll_first, NULL);
    int refusals = 0;
    for (int tries = 0; tries < 5; tries++) {
        const bool is_taken = pthread_mutex_trylock(&left) == 0;
        refusals += is_taken == (tries % 2 != 0);
        if (is_taken) {
            pthread_mutex_unlock(&left);
        }
    }
    atomic_store(&first, 1);
    join_all();
    BT_CHECK(refusals < 5, "refused");
}
