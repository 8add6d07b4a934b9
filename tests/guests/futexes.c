/* What libc builds on futexes and signals: cancellation, and the less usual locks. */
#include "tests/guests/parts.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static int ends[2];
static long cleanups;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    pthread_barrier_t barrier;
    pthread_rwlock_t rwlock;
    sem_t started, never;
    int count;
} * shared;

static void share(int protocol, int robustness)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t mutex;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_settype(&mutex, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setprotocol(&mutex, protocol);
    pthread_mutexattr_setrobust(&mutex, robustness);
    MUST(-pthread_mutex_init(&shared->mutex, &mutex));
    pthread_condattr_t condition;
    pthread_condattr_init(&condition);
    pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&shared->condition, &condition);
    pthread_barrierattr_t barrier;
    pthread_barrierattr_init(&barrier);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &barrier, 3);
    pthread_rwlockattr_t rwlock;
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(&shared->rwlock, &rwlock);
    sem_init(&shared->started, 1, 0);
    sem_init(&shared->never, 1, 0);
}

static void clean_up(void *unused)
{
    (void)unused;
    cleanups += pthread_mutex_unlock(&shared->mutex) == 0;
}

static void *wait_for_ever(void *way)
{
    static volatile int never;
    char byte = 0;
    pthread_mutex_lock(&shared->mutex);
    pthread_cleanup_push(clean_up, NULL);
    /* NOLINTNEXTLINE(cert-pos47-c, concurrency-thread-canceltype-asynchronous) */
    pthread_setcanceltype(
        *(char *)way == 'a' ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED, NULL);
    sem_post(&shared->started);
    while (never == 0) {
        switch (*(char *)way) {
        case 'r':
            MUST(read(ends[0], &byte, 1));
            break;
        case 's':
            sleep(1000);
            break;
        case 'w':
            sem_wait(&shared->never);
            break;
        case 'c':
            pthread_cond_wait(&shared->condition, &shared->mutex);
            break;
        case 'p':
            poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
            break;
        case 't':
            pthread_testcancel();
            break;
        default:
            break;
        }
    }
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel_each(char *ways)
{
    share(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
    MUST(pipe(ends));
    for (char *way = ways; *way != '\0'; way++) {
        const pthread_t thread = start(wait_for_ever, way);
        sem_wait(&shared->started);
        nap((way - ways) % 2);
        pthread_cancel(thread);
        const long is_cancelled = join(thread) == (long)PTHREAD_CANCELED;
        SHOW(is_cancelled + 10 * cleanups);
    }
}

static void cancelling_waits(void)
{
    cancel_each("rrsswwccpp");
}

static void cancelling_loops(void)
{
    cancel_each("ttaa");
}

static void lock_and_linger(void)
{
    pthread_mutex_lock(&shared->mutex);
    sem_post(&shared->started);
    nap(2);
}

static void *lock_in_thread(void *unused)
{
    lock_and_linger();
    return unused;
}

static void lock_until_killed(void)
{
    lock_and_linger();
    pause();
}

static void lock_and_exec(void)
{
    lock_and_linger();
    execl("/bin/true", "true", NULL);
}

static void recover(void)
{
    SHOW(pthread_mutex_lock(&shared->mutex));
    SHOW(pthread_mutex_consistent(&shared->mutex) + pthread_mutex_unlock(&shared->mutex));
}

static void robust_locks(void)
{
    for (int inherits = 0; inherits < 2; inherits++) {
        share(inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
        const pthread_t thread = start(lock_in_thread, NULL);
        sem_wait(&shared->started);
        recover();
        join(thread);
        void (*const ways[])(void) = {lock_and_linger, lock_and_exec, lock_until_killed};
        for (int way = 0; way < 3; way++) {
            const pid_t child = in_child(ways[way]);
            sem_wait(&shared->started);
            kill(child, way == 2 ? SIGKILL : 0);
            recover();
            SHOW(status_of(child));
        }
        join(start(lock_in_thread, NULL));
        SHOW(pthread_mutex_trylock(&shared->mutex));
        SHOW(pthread_mutex_unlock(&shared->mutex));
        SHOW(pthread_mutex_lock(&shared->mutex));
    }
}

static void count_under_locks(void)
{
    for (int round = 0; round < 3; round++) {
        MUST(-pthread_mutex_lock(&shared->mutex));
        const int count = shared->count;
        sched_yield();
        shared->count = count + 1;
        pthread_cond_broadcast(&shared->condition);
        MUST(-pthread_mutex_unlock(&shared->mutex));
    }
    pthread_barrier_wait(&shared->barrier);
    pthread_rwlock_wrlock(&shared->rwlock);
    const int count = shared->count;
    sched_yield();
    shared->count = count + 100;
    pthread_rwlock_unlock(&shared->rwlock);
}

static void *try_to_lock(void *unused)
{
    (void)unused;
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    SHOW(pthread_mutex_trylock(&shared->mutex));
    SHOW(pthread_mutex_timedlock(&shared->mutex, &soon));
    SHOW(pthread_mutex_unlock(&shared->mutex));
    return NULL;
}

static void shared_locks(void)
{
    for (int inherits = 0; inherits < 2; inherits++) {
        share(inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
        const pid_t children[] = {in_child(count_under_locks), in_child(count_under_locks)};
        pthread_mutex_lock(&shared->mutex);
        SHOW(pthread_mutex_lock(&shared->mutex));
        join(start(try_to_lock, NULL));
        while (shared->count < 6) {
            pthread_cond_wait(&shared->condition, &shared->mutex);
        }
        pthread_mutex_unlock(&shared->mutex);
        count_under_locks();
        SHOW(status_of(children[0]) + status_of(children[1]));
        SHOW(shared->count);
    }
}

static char name[32];

static void post_by_name(void)
{
    nap(2);
    MUST(sem_post(sem_open(name, 0)));
}

static void named_semaphores(void)
{
    snprintf(name, sizeof name, "/backtick-test-%d", getpid());
    SHOW(sem_open(name, 0) == SEM_FAILED ? -1 : 0);
    sem_t *semaphore = sem_open(name, O_CREAT | O_EXCL, 0600, 1);
    SHOW(sem_open(name, O_CREAT | O_EXCL, 0600, 1) == SEM_FAILED ? -1 : 0);
    SHOW(sem_trywait(semaphore));
    SHOW(sem_trywait(semaphore));
    SHOW(sem_close(semaphore));
    const pid_t child = in_child(post_by_name);
    SHOW(sem_wait(sem_open(name, 0)));
    SHOW(status_of(child));
    SHOW(sem_unlink(name));
    SHOW(sem_unlink(name));
}

static uint32_t futex_words[2];

static long futex(void *word, int operation, long value, long fourth, long last)
{
    return syscall(SYS_futex, word, operation, value, fourth, &futex_words[1], last);
}

static void *wait_with_bits(void *bits)
{
    return (void *)futex(futex_words, FUTEX_WAIT_BITSET, 0, 0, (long)bits);
}

static void raw_calls(void)
{
    const long moment = (long)&(struct timespec){0, 1000};
    uint32_t *word = futex_words;
    SHOW(futex(word, FUTEX_WAIT, 1, 0, 0));
    SHOW(futex(word, FUTEX_WAIT, 0, moment, 0));
    SHOW(futex(word, FUTEX_WAIT_BITSET, 0, moment, 1));
    SHOW(futex(word, FUTEX_WAIT_BITSET, 0, 0, 0));
    SHOW(futex(word, FUTEX_WAKE_BITSET, 1, 0, 0));
    SHOW(futex(word, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1, 0, 0));
    SHOW(futex(word, FUTEX_WAIT, 0, (long)&(struct timespec){0, -1}, 0));
    SHOW(futex(word, FUTEX_WAIT, 0, 8, 0));
    SHOW(futex(bad_address, FUTEX_WAIT, 0, 0, 0));
    SHOW(futex(bad_address, FUTEX_WAKE, 1, 0, 0));
    SHOW(futex(bad_address, FUTEX_WAKE_PRIVATE, 1, 0, 0));
    SHOW(futex((char *)word + 1, FUTEX_WAKE, 1, 0, 0));
    SHOW(futex(word, 99, 0, 0, 0));
    SHOW(futex(word, FUTEX_CMP_REQUEUE, 1, 1, 5));
    SHOW(futex(word, FUTEX_CMP_REQUEUE, 1, -1, 0));
    SHOW(futex(word, FUTEX_UNLOCK_PI, 0, 0, 0));
    SHOW(futex(&(uint32_t){(uint32_t)gettid()}, FUTEX_LOCK_PI, 0, moment, 0));
    SHOW(syscall(SYS_set_robust_list, bad_address, 1));
    const pthread_t threads[] = {start(wait_with_bits, (void *)1),
                                 start(wait_with_bits, (void *)2)};
    for (long moved = 0; moved < 2; nap(1)) {
        moved += futex(word, FUTEX_CMP_REQUEUE, 0, 2, 0);
    }
    SHOW(futex(word, FUTEX_WAKE, 2, 0, 0));
    SHOW(futex(word + 1, FUTEX_WAKE_BITSET, 2, 0, 2));
    SHOW(join(threads[1]));
    SHOW(futex(word, FUTEX_WAKE_OP, 1, 1, FUTEX_OP(FUTEX_OP_ADD, 3, FUTEX_OP_CMP_EQ, 0)));
    SHOW(join(threads[0]) + word[1]);
}

int main(int count, char **words)
{
    (void)count;
    return RUN_PART(words, PART(cancelling_waits), PART(cancelling_loops), PART(robust_locks),
                    PART(shared_locks), PART(named_semaphores), PART(raw_calls));
}
