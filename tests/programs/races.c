/* Data races, and code that only looks as if it had one. */
#include <backtick.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void __tsan_acquire(void *address);
void __tsan_release(void *address);
void AnnotateBenignRaceSized(const char *file, int line, const volatile void *address, size_t size,
                             const char *reason);

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static long value, other_value;
static atomic_int flag;

static void run_both(void *(*first)(void *), void *(*second)(void *), void *argument)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, first, argument);
    pthread_create(&threads[1], NULL, second, argument);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void store(long wanted)
{
    value = wanted; /* STORE */
}

static void *store_under_first(void *unused)
{
    pthread_mutex_lock(&first_lock);
    store(1);
    pthread_mutex_unlock(&first_lock);
    return unused;
}

static void *load_under_second(void *unused)
{
    pthread_mutex_lock(&second_lock);
    other_value = value; /* LOAD */
    pthread_mutex_unlock(&second_lock);
    return unused;
}

BT_TEST(racy_under_two_locks)
{
    run_both(store_under_first, load_under_second, NULL);
}

static void *store_as_reader(void *unused)
{
    pthread_rwlock_rdlock(&table_lock);
    store(1);
    pthread_rwlock_unlock(&table_lock);
    return unused;
}

BT_TEST(racy_under_a_read_lock)
{
    run_both(store_as_reader, store_as_reader, NULL);
}

static void *store_then_lock(void *unused)
{
    store(1);
    pthread_mutex_lock(&first_lock);
    pthread_mutex_unlock(&first_lock);
    return unused;
}

static void *lock_then_store(void *unused)
{
    pthread_mutex_lock(&first_lock);
    pthread_mutex_unlock(&first_lock);
    store(2);
    return unused;
}

/* On the plain schedule the lock happens to order them. */
BT_TEST(racy_in_one_order_of_a_lock)
{
    run_both(store_then_lock, lock_then_store, NULL);
}

static void *store_at_once(void *unused)
{
    store(1);
    return unused;
}

static void *store_after_a_sleep(void *unused)
{
    sleep(600);
    store(2);
    return unused;
}

BT_TEST(racy_across_a_sleep)
{
    run_both(store_at_once, store_after_a_sleep, NULL);
}

static void *store_after_many_locks(void *unused)
{
    for (int count = 0; count < 10000; count++) {
        pthread_mutex_lock(&first_lock);
        pthread_mutex_unlock(&first_lock);
    }
    store(2);
    return unused;
}

BT_TEST(racy_far_apart, .mode = BT_PLAIN)
{
    run_both(store_at_once, store_after_many_locks, NULL);
}

static void *store_through(void *place)
{
    *(long *)place = 1;
    return NULL;
}

BT_TEST(racy_in_the_heap)
{
    long *block = calloc(4, sizeof *block);
    run_both(store_through, store_through, block + 2);
    free(block);
}

static void *load_atomically(void *place)
{
    return (void *)__atomic_load_n((long *)place, __ATOMIC_SEQ_CST);
}

BT_TEST(racy_beside_an_atomic)
{
    run_both(store_through, load_atomically, &value);
}

static void *publish_relaxed(void *unused)
{
    store(1);
    atomic_store_explicit(&flag, 1, memory_order_relaxed);
    return unused;
}

static void *load_once_published(void *unused)
{
    while (atomic_load(&flag) == 0) {
    }
    other_value = value;
    return unused;
}

BT_TEST(racy_behind_a_relaxed_flag)
{
    run_both(publish_relaxed, load_once_published, NULL);
}

static void *compute_then_store(void *unused)
{
    long sums[64] = {0};
    for (long term = 0; term < 20000; term++) {
        sums[term % 64] += term;
    }
    store(sums[1]);
    return unused;
}

BT_TEST(racy_after_much_private_work, .mode = BT_PLAIN)
{
    run_both(compute_then_store, compute_then_store, NULL);
}

static void *store_between_stretches(void *unused)
{
    for (int stretch = 0; stretch < 3; stretch++) {
        compute_then_store(unused);
    }
    return unused;
}

/* A recording counts accesses that a search skips, and must end its time slices alike. */
BT_TEST(racy_between_time_slices, .mode = BT_FUZZ, .runs = 40)
{
    run_both(store_between_stretches, store_between_stretches, NULL);
}

static void *increment(void *unused)
{
    value++;
    return unused;
}

BT_TEST(harm_is_told_before_its_race)
{
    run_both(increment, increment, NULL);
    BT_CHECK(value == 2, "an update was lost");
}

static void *move_one(void *unused)
{
    value--;
    other_value++;
    return unused;
}

static bool is_balanced(void *unused)
{
    (void)unused;
    return value + other_value == 0;
}

BT_TEST(a_property_sees_between_two_writes)
{
    bt_always("balanced", is_balanced, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, move_one, NULL);
    pthread_join(thread, NULL);
}

static void check_balance(void *unused)
{
    BT_CHECK(is_balanced(unused), "the task came between");
}

BT_TEST(a_task_runs_between_two_writes)
{
    bt_task *task = bt_spawn("check", check_balance, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, move_one, NULL);
    pthread_join(thread, NULL);
    bt_join(task);
}

static void check_in_handler(int number)
{
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a failed check ends the run */
    BT_CHECK(is_balanced(NULL), "the handler came between");
}

BT_TEST(a_handler_runs_between_two_writes)
{
    signal(SIGUSR1, check_in_handler);
    pthread_t thread;
    pthread_create(&thread, NULL, move_one, NULL);
    pthread_kill(thread, SIGUSR1);
    pthread_join(thread, NULL);
}

static char bytes[2];

static void *store_first_byte(void *unused)
{
    bytes[0] = 1;
    return unused;
}

static void *store_second_byte(void *unused)
{
    bytes[1] = 1;
    return unused;
}

BT_TEST(sound_in_neighbouring_bytes)
{
    run_both(store_first_byte, store_second_byte, NULL);
}

static void *store_then_write(void *ends)
{
    store(1);
    BT_CHECK(write(((int *)ends)[1], "", 1) == 1);
    return NULL;
}

static void *read_then_store(void *ends)
{
    char byte = 0;
    BT_CHECK(read(((int *)ends)[0], &byte, 1) == 1);
    store(2);
    return NULL;
}

BT_TEST(sound_through_a_pipe, .runs = 2000)
{
    int ends[2];
    BT_CHECK(pipe(ends) == 0);
    run_both(store_then_write, read_then_store, ends);
}

static int word;

static int exchange_unseen(int wanted)
{
    __asm__ volatile("xchg %0, %1" : "+r"(wanted), "+m"(word) : : "memory");
    return wanted;
}

static void *increment_under_assembly(void *unused)
{
    while (exchange_unseen(1) != 0) {
        sched_yield();
    }
    /* A relaxed atomic beside it must not make the lock look too weak. */
    atomic_fetch_add_explicit(&flag, 1, memory_order_relaxed);
    value++;
    exchange_unseen(0);
    return unused;
}

BT_TEST(sound_under_a_lock_in_assembly, .runs = 2000)
{
    run_both(increment_under_assembly, increment_under_assembly, NULL);
    BT_CHECK(value == 2);
}

/* libc calls it with the stream's lock held. */
static ssize_t count_bytes(void *cookie, const char *written, size_t size)
{
    (void)cookie, (void)written;
    atomic_fetch_add_explicit(&flag, 1, memory_order_relaxed);
    value += (long)size;
    return (ssize_t)size;
}

static void *put(void *stream)
{
    fputs("ab", stream);
    return NULL;
}

BT_TEST(sound_under_a_lock_of_a_library, .runs = 2000)
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = count_bytes});
    setvbuf(stream, NULL, _IONBF, 0);
    run_both(put, put, stream);
    BT_CHECK(value == 4);
}

static pthread_barrier_t barrier;

static void *write_then_read(void *unused)
{
    const int own = atomic_fetch_add_explicit(&flag, 1, memory_order_relaxed);
    for (char round = 1; round <= 2; round++) {
        bytes[own] = round;
        pthread_barrier_wait(&barrier);
        BT_CHECK(bytes[!own] == round);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

BT_TEST(sound_across_barriers, .runs = 2000)
{
    pthread_barrier_init(&barrier, NULL, 2);
    run_both(write_then_read, write_then_read, NULL);
}

static _Thread_local long own_value;
static sem_t ended;

static void *use_own_memory(void *unused)
{
    long local = 0;
    atomic_fetch_add_explicit(&flag, 1, memory_order_relaxed);
    sem_post(&ended);
    store_through(&local);
    store_through(&own_value);
    free(store_through(malloc(sizeof(long))));
    return unused;
}

BT_TEST(sound_on_a_stack_that_is_used_again, .runs = 2000)
{
    sem_init(&ended, 0, 0);
    for (int count = 0; count < 3; count++) {
        pthread_t thread;
        pthread_create(&thread, NULL, use_own_memory, NULL);
        pthread_detach(thread);
        sem_wait(&ended);
    }
}

static void *publish_annotated(void *unused)
{
    store(1);
    __tsan_release(&flag);
    atomic_store_explicit(&flag, 1, memory_order_relaxed);
    return unused;
}

static void *load_annotated(void *unused)
{
    while (atomic_load_explicit(&flag, memory_order_relaxed) == 0) {
    }
    __tsan_acquire(&flag);
    other_value = value;
    return unused;
}

static void *drop_reference(void *unused)
{
    BT_CHECK(value == 0);
    if (atomic_fetch_add_explicit(&flag, 1, memory_order_release) == 1) {
        __tsan_acquire(&flag);
        store(1);
    }
    return unused;
}

BT_TEST(sound_by_an_annotation_in_place_of_a_fence)
{
    run_both(drop_reference, drop_reference, NULL);
}

BT_TEST(sound_by_annotations, .runs = 2000)
{
    run_both(publish_annotated, load_annotated, NULL);
    AnnotateBenignRaceSized(__FILE__, __LINE__, &value, sizeof value, "a statistic");
    run_both(increment, increment, NULL);
}

static atomic_int other_flag;
static int seen[2];

static void *store_with_no_fence(void *unused)
{
    atomic_store_explicit(&flag, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    seen[0] = atomic_load_explicit(&other_flag, memory_order_relaxed);
    return unused;
}

static void *store_and_fence_all(void *unused)
{
    atomic_store_explicit(&other_flag, 1, memory_order_relaxed);
    syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
    seen[1] = atomic_load_explicit(&flag, memory_order_relaxed);
    return unused;
}

BT_TEST(sound_by_a_membarrier)
{
    run_both(store_with_no_fence, store_and_fence_all, NULL);
    BT_CHECK(seen[0] + seen[1] > 0);
}

enum {
    SIDE = 60
};
static double left[SIDE][SIDE], product[SIDE][SIDE];

static void *multiply(void *unused)
{
    const int half = atomic_fetch_add(&flag, 1);
    for (int row = half * SIDE / 2; row < (half + 1) * SIDE / 2; row++) {
        for (int column = 0; column < SIDE; column++) {
            for (int at = 0; at < SIDE; at++) {
                product[row][column] += left[row][at] * left[at][column];
            }
        }
    }
    return unused;
}

BT_TEST(sound_in_a_matrix_product, .mode = BT_PLAIN)
{
    left[1][1] = 3;
    run_both(multiply, multiply, NULL);
    BT_CHECK(product[1][1] == 9);
}
