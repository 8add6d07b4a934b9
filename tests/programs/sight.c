/* One thread stores `data` with no order and then raises a flag, and another that finds the flag
 * raised loads `data`. Where the flag is passed out of sight, the load must not be stale. Where
 * nothing leaves sight, some run must find it so. */
#include <backtick.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNHOOKED __attribute__((no_sanitize("thread"), noinline))
#define INLINE __attribute__((always_inline)) inline

static atomic_int data;
static int flag, pipe_ends[2];

static INLINE void write_data(void)
{
    atomic_store_explicit(&data, 1, memory_order_relaxed);
}

static INLINE void read_data(void)
{
    bt_outcome(atomic_load_explicit(&data, memory_order_relaxed) ? "fresh" : "stale");
}

#define PASSING(name, raise, is_raised)                                                            \
    static void *name##_writer(void *unused)                                                       \
    {                                                                                              \
        write_data();                                                                              \
        raise;                                                                                     \
        return unused;                                                                             \
    }                                                                                              \
    static void *name##_reader(void *unused)                                                       \
    {                                                                                              \
        if (is_raised) {                                                                           \
            read_data();                                                                           \
        }                                                                                          \
        return unused;                                                                             \
    }                                                                                              \
    BT_TEST(name)                                                                                  \
    {                                                                                              \
        run_both(name##_writer, name##_reader);                                                    \
    }

static void run_both(void *(*writer)(void *), void *(*reader)(void *))
{
    pthread_t threads[2];
    BT_CHECK(pipe2(pipe_ends, O_NONBLOCK) == 0);
    pthread_create(&threads[0], NULL, writer, NULL);
    pthread_create(&threads[1], NULL, reader, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static INLINE int add_locked(int amount)
{
    __asm__ volatile("lock xaddl %0, %1" : "+r"(amount), "+m"(flag)::"memory");
    return amount;
}

static INLINE void raise_by_move(void)
{
    __asm__ volatile("movl $1, %0" : "=m"(flag)::"memory");
}

static INLINE int read_by_move(void)
{
    int value = 0;
    __asm__ volatile("movl %1, %0" : "=r"(value) : "m"(flag) : "memory");
    return value;
}

UNHOOKED static int add_unhooked(int amount)
{
    return add_locked(amount);
}

UNHOOKED static int read_unhooked(void)
{
    return read_by_move();
}

static int (*volatile add_by_pointer)(int) = add_unhooked;

static long read_by_instruction(char *byte)
{
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)pipe_ends[0]), "S"(byte), "d"(1L)
                     : "rcx", "r11", "memory");
    return result;
}

PASSING(hidden_locked_instruction, add_locked(1), add_locked(0))
PASSING(hidden_moves, raise_by_move(), read_by_move())
PASSING(hidden_function, add_unhooked(1), add_unhooked(0))
PASSING(hidden_function_by_pointer, add_by_pointer(1), add_by_pointer(0))
PASSING(hidden_pipe, BT_CHECK(write(pipe_ends[1], "", 1) == 1),
        read(pipe_ends[0], &(char){0}, 1) > 0)
PASSING(hidden_system_call, BT_CHECK(write(pipe_ends[1], "", 1) == 1),
        read_by_instruction(&(char){0}) > 0)
PASSING(hidden_acquire, __atomic_store_n(&flag, 1, __ATOMIC_RELEASE), read_unhooked())
PASSING(hidden_release, add_unhooked(1), __atomic_load_n(&flag, __ATOMIC_ACQUIRE))

static void touch_atomic(void)
{
    static atomic_int other;
    atomic_fetch_add_explicit(&other, 1, memory_order_relaxed);
}

static void read_data_back(void)
{
    read_data();
}

UNHOOKED static int call_then_read(void (*callback)(void))
{
    callback();
    return read_by_move();
}

UNHOOKED static int read_between_calls(void (*first)(void), void (*second)(void))
{
    first();
    if (read_by_move()) {
        second();
    }
    return 0;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

UNHOOKED static int lock_then_read(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return read_by_move();
}

PASSING(hidden_after_a_callback, add_unhooked(1), call_then_read(touch_atomic))
PASSING(hidden_between_callbacks, add_unhooked(1), read_between_calls(touch_atomic, read_data_back))
PASSING(hidden_after_a_lock, add_unhooked(1), lock_then_read())

static INLINE void raise_relaxed(void)
{
    __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
}

static int read_relaxed(void)
{
    return __atomic_load_n(&flag, __ATOMIC_RELAXED);
}

static int (*volatile read_by_pointer)(void) = read_relaxed;
static volatile double one = 1;

UNHOOKED static int twice(int number)
{
    return 2 * number;
}

static int use_the_heap(void)
{
    char *text = malloc(64);
    memset(text, 'a', (size_t)one * 64);
    text[63] = '\0';
    const int size = (int)strlen(text);
    free(text);
    return size;
}

__attribute__((always_inline)) static inline int use_local_array(int count)
{
    int numbers[40] = {0};
    for (int at = 0; at < count; at++) {
        numbers[at] = at + 1;
    }
    return numbers[count - 1];
}

PASSING(seen_nothing_between, raise_relaxed(), read_relaxed())
PASSING(seen_function_by_pointer, raise_relaxed(), read_by_pointer())
PASSING(seen_private_function, raise_relaxed(), twice(read_relaxed()))
PASSING(seen_pure_functions, raise_relaxed(), read_relaxed() && exp(one) > 2 && errno >= 0)
PASSING(seen_heap_and_strings, raise_relaxed(), read_relaxed() && use_the_heap())
PASSING(seen_local_array, raise_relaxed(), read_relaxed() && use_local_array((int)one))
PASSING(seen_call_not_taken, raise_relaxed(), read_relaxed() && (one > 0 || getpid()))

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;

__attribute__((constructor)) static void prepare(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
}

static void write_data_once(void)
{
    write_data();
}

static void *read_after_once(void *unused)
{
    pthread_once(&once, write_data_once);
    read_data();
    return unused;
}

BT_TEST(ordered_by_once)
{
    run_both(read_after_once, read_after_once);
}

static int add_under_rwlock(int amount)
{
    (amount == 0 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&rwlock);
    const int sum = amount == 0 ? flag : (flag += amount);
    pthread_rwlock_unlock(&rwlock);
    return sum;
}

/* The writer never takes the mutex. */
static int await_signal(void)
{
    const struct timespec deadline = {time(NULL) + 1, 0};
    pthread_mutex_lock(&mutex);
    const int was_raised = read_relaxed();
    pthread_cond_timedwait(&condition, &mutex, &deadline);
    pthread_mutex_unlock(&mutex);
    return was_raised;
}

PASSING(ordered_by_a_barrier, pthread_barrier_wait(&barrier), pthread_barrier_wait(&barrier) <= 0)
PASSING(ordered_by_a_semaphore, sem_post(&semaphore), sem_wait(&semaphore) == 0)
PASSING(ordered_by_a_rwlock, add_under_rwlock(1), add_under_rwlock(0))
PASSING(ordered_by_a_condition, (raise_relaxed(), pthread_cond_signal(&condition)), await_signal())

/* The reader knows the block's first value only through the allocator. */
static void *use_a_block(void *unused)
{
    atomic_int *block = calloc(1, sizeof *block);
    bt_outcome(atomic_load_explicit(block, memory_order_relaxed) == 0 ? "fresh" : "stale");
    atomic_store_explicit(block, 1, memory_order_relaxed);
    atomic_store_explicit(block, 0, memory_order_relaxed);
    free(block);
    return unused;
}

BT_TEST(ordered_reuse_of_a_block)
{
    run_both(use_a_block, use_a_block);
}

static void *use_a_local(void *unused)
{
    atomic_int local = 0;
    bt_outcome(atomic_load_explicit(&local, memory_order_relaxed) == 0 ? "fresh" : "stale");
    atomic_store_explicit(&local, 1, memory_order_relaxed);
    atomic_store_explicit(&local, 0, memory_order_relaxed);
    return unused;
}

BT_TEST(ordered_reuse_of_a_stack)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, use_a_local, NULL);
    pthread_detach(threads[0]);
    pthread_create(&threads[1], NULL, use_a_local, NULL);
    pthread_join(threads[1], NULL);
}

static union {
    uint64_t whole;
    uint32_t halves[2];
} word;

PASSING(ordered_mixed_sizes, __atomic_store_n(&word.whole, UINT64_MAX, __ATOMIC_RELEASE),
        __atomic_load_n(&word.halves[0], __ATOMIC_RELAXED) + 1 == 0 &&
            __atomic_load_n(&word.halves[1], __ATOMIC_ACQUIRE))

static void pass_between_processes(memory_order store, memory_order load)
{
    atomic_int *shared =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() == 0) {
        atomic_store_explicit(&shared[0], 1, memory_order_relaxed);
        atomic_store_explicit(&shared[1], 1, store);
        _exit(0);
    }
    if (atomic_load_explicit(&shared[1], load)) {
        bt_outcome(atomic_load_explicit(&shared[0], memory_order_relaxed) ? "fresh" : "stale");
    }
    wait(NULL);
}

BT_TEST(seen_between_processes)
{
    pass_between_processes(memory_order_relaxed, memory_order_relaxed);
}

BT_TEST(ordered_between_processes)
{
    pass_between_processes(memory_order_release, memory_order_acquire);
}
