/* Correct programs whose threads are never all at rest, and bugs that hide behind such threads. */
#include <backtick.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The plain schedule is the one that must be fair by itself, since every long run ends on it. */
#define CORRECT(name)                                                                              \
    static void name(void);                                                                        \
    BT_TEST(name##_plain, .mode = BT_PLAIN)                                                        \
    {                                                                                              \
        name();                                                                                    \
    }                                                                                              \
    BT_TEST(name##_fuzz, .mode = BT_FUZZ, .runs = 12)                                              \
    {                                                                                              \
        name();                                                                                    \
    }                                                                                              \
    static void name(void)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t threads[4];
static int thread_count;
static atomic_bool stop, is_taken;
static long counter, bound, total;
static sem_t turns[2];

static void start(void *(*function)(void *), void *argument)
{
    BT_CHECK(pthread_create(&threads[thread_count++], NULL, function, argument) == 0);
}

static void join_all(void)
{
    while (thread_count > 0) {
        pthread_join(threads[--thread_count], NULL);
    }
}

static void *take_turns(void *own)
{
    for (bool is_last = false; !is_last;) {
        sem_wait(own);
        counter++;
        is_last = stop;
        sem_post(own == &turns[0] ? &turns[1] : &turns[0]);
    }
    return NULL;
}

CORRECT(time_passes_while_threads_take_turns)
{
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    start(take_turns, &turns[0]);
    start(take_turns, &turns[1]);
    for (int step = 0; step < 300; step++) {
        usleep(1000);
    }
    stop = true;
    join_all();
}

static void *watch_the_clock(void *unused)
{
    for (const time_t end = time(NULL) + 5; time(NULL) < end;) {
    }
    return unused;
}

CORRECT(a_thread_may_watch_the_clock)
{
    start(watch_the_clock, NULL);
    start(watch_the_clock, NULL);
    join_all();
}

static void *nap(void *unused)
{
    while (!stop) {
        counter++;
        usleep(1);
    }
    return unused;
}

BT_TEST(short_naps_last_through_a_long_sleep, .mode = BT_PLAIN)
{
    start(nap, NULL);
    sleep(60);
    stop = true;
    join_all();
}

static void *wait_briefly(void *unused)
{
    for (struct timespec soon; !stop; counter++) {
        clock_gettime(CLOCK_REALTIME, &soon);
        soon.tv_nsec += soon.tv_nsec < 999990000 ? 10000 : 999999999 - soon.tv_nsec;
        sem_timedwait(&turns[0], &soon);
    }
    return unused;
}

BT_TEST(short_waits_last_through_a_long_sleep, .mode = BT_PLAIN)
{
    sem_init(&turns[0], 0, 0);
    start(wait_briefly, NULL);
    sleep(60);
    stop = true;
    join_all();
}

static void *poll_with_no_patience(void *unused)
{
    for (const struct timespec past = {0}; sem_timedwait(&turns[0], &past) != 0;) {
    }
    return unused;
}

CORRECT(polling_with_a_deadline_that_has_passed)
{
    sem_init(&turns[0], 0, 0);
    start(poll_with_no_patience, NULL);
    sleep(1);
    sem_post(&turns[0]);
    join_all();
}

static void *poll_under_mutex(void *unused)
{
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&mutex);
        is_last = counter + bound > 0;
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

CORRECT(a_poller_lets_go_of_its_mutex)
{
    start(poll_under_mutex, NULL);
    sleep(1);
    pthread_mutex_lock(&mutex);
    counter = 1;
    pthread_mutex_unlock(&mutex);
    join_all();
}

static void *poll_as_reader(void *unused)
{
    for (bool is_last = false; !is_last;) {
        pthread_rwlock_rdlock(&rwlock);
        is_last = counter > 0;
        pthread_rwlock_unlock(&rwlock);
    }
    return unused;
}

CORRECT(readers_that_poll_let_a_writer_in)
{
    for (int reader = 0; reader < 4; reader++) {
        start(poll_as_reader, NULL);
    }
    sleep(1);
    pthread_rwlock_wrlock(&rwlock);
    counter = 1;
    pthread_rwlock_unlock(&rwlock);
    join_all();
}

static void take_own_lock(void)
{
    while (atomic_exchange(&is_taken, true)) {
    }
}

static void *poll_under_own_lock(void *unused)
{
    for (bool is_last = false; !is_last;) {
        take_own_lock();
        is_last = counter + bound > 0;
        is_taken = false;
    }
    return unused;
}

CORRECT(a_poller_lets_go_of_a_lock_of_its_own_making)
{
    start(poll_under_own_lock, NULL);
    sleep(1);
    take_own_lock();
    counter = 1;
    is_taken = false;
    join_all();
}

static void *count(void *unused)
{
    for (int step = 0; step < 20000; step++) {
        counter++;
    }
    return unused;
}

CORRECT(settling_waits_for_a_long_computation)
{
    start(count, NULL);
    bt_settle();
    BT_CHECK(counter == 20000);
}

static void *add_up(void *unused)
{
    long sum = 0;
    for (long term = 0; term < bound; term++) {
        sum += term;
    }
    total = sum;
    return unused;
}

CORRECT(settling_waits_for_a_loop_that_only_reads_its_bound)
{
    bound = 1000;
    start(add_up, NULL);
    bt_settle();
    BT_CHECK(total == 499500);
}

static void *spin(void *unused)
{
    while (!stop) {
    }
    return unused;
}

CORRECT(settling_does_not_wait_for_a_spinner)
{
    start(spin, NULL);
    bt_settle();
    stop = true;
    join_all();
}

CORRECT(settling_and_advancing_hold_the_clock)
{
    bound = 10;
    start(nap, NULL);
    start(add_up, NULL);
    const bt_time before = bt_now();
    bt_settle();
    BT_CHECK(bt_now() == before);
    bt_advance(BT_US(5));
    BT_CHECK(bt_now() == before + BT_US(5));
}

static void *note_id(void *place)
{
    *(pid_t *)place = gettid();
    return NULL;
}

CORRECT(threads_have_ids_of_their_own)
{
    pid_t ids[2];
    start(note_id, &ids[0]);
    start(note_id, &ids[1]);
    join_all();
    BT_CHECK(ids[0] != ids[1] && ids[0] != getpid() && gettid() == getpid());
}

static void *lock_briefly(void *unused)
{
    take_own_lock();
    counter++;
    is_taken = false;
    return unused;
}

BT_TEST(spinners_of_one_kind, .mode = BT_FUZZ, .runs = 300)
{
    start(lock_briefly, NULL);
    start(lock_briefly, NULL);
    join_all();
}

static void *set_stop(void *unused)
{
    stop = true;
    return unused;
}

BT_TEST(a_few_tries_are_not_a_wait)
{
    start(set_stop, NULL);
    int tries = 0;
    while (tries < 8 && !stop) {
        tries++;
    }
    BT_CHECK(tries < 8, "gave up");
    join_all();
}

static void *write_once(void *lock)
{
    pthread_rwlock_wrlock(lock);
    pthread_rwlock_unlock(lock);
    return NULL;
}

BT_TEST(reading_twice_behind_a_writer)
{
    pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    start(write_once, &lock);
    pthread_rwlock_rdlock(&lock);
    pthread_rwlock_rdlock(&lock);
    pthread_rwlock_unlock(&lock);
    pthread_rwlock_unlock(&lock);
    join_all();
}

static char text[32];
static const char *volatile greeting = "hello";

static void *read_text(void *unused)
{
    BT_CHECK(text[0] == 'h', "read too soon");
    return unused;
}

BT_TEST(libc_fills_a_buffer_after_the_thread_starts)
{
    const char *source = greeting;
    pthread_t thread;
    pthread_create(&thread, NULL, read_text, NULL);
    memcpy(text, source, strlen(source) + 1);
    pthread_join(thread, NULL);
}

static void *lock_and_read_text(void *unused)
{
    pthread_mutex_lock(&mutex);
    read_text(NULL);
    pthread_mutex_unlock(&mutex);
    return unused;
}

BT_TEST(libc_fills_a_buffer_after_the_unlock)
{
    const char *source = greeting;
    pthread_mutex_lock(&mutex);
    start(lock_and_read_text, NULL);
    pthread_mutex_unlock(&mutex);
    memcpy(text, source, strlen(source) + 1);
    join_all();
}
