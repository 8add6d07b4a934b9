/* Makes up a small threaded program from a seed, and runs it. Its outcome is all that each thread
 * has read. The arguments are the seed, the number of threads with main, and the operations of
 * each. With a fourth it prints the program. */
#include <backtick.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Each kind that waits is followed by the one that lets it go on. */
/* clang-format off */
#define KINDS(X) \
    X(LOAD) X(STORE) X(ADD) X(EXCHANGE) X(COMPARE) X(COMPARE_WEAKLY) X(FENCE) X(READ) X(WRITE) \
    X(UNSEEN) X(SKIP_IF_ODD) X(LOCKED) X(TRIED) X(TIMED) X(SPIN_LOCKED) X(TEST_AND_SET) \
    X(READ_LOCKED) X(WRITE_LOCKED) X(READ_TRIED) X(WRITE_TRIED) X(ONCE) X(SEMAPHORE_TRY) \
    X(SLEEP) X(YIELD) X(PRINT) X(EXIT_IF_ODD) X(CHECK) X(CREATE) X(CHOOSE)  X(USE_BLOCK) \
    X(FREE_BLOCK) X(INTERRUPT) X(TIMED_WAIT) X(ARRIVE) X(ARRIVE_TOO) X(SEMAPHORE_WAIT) X(POST) \
    X(CONDITION_WAIT) X(SIGNAL) X(POLL) X(RAISE) X(SPIN) X(SPIN_END) X(SPIN_ON_TWO) \
    X(EITHER_END)
/* clang-format on */
#define AS_CONSTANT(name) name,
#define AS_TEXT(name) #name,
enum kind {
    KINDS(AS_CONSTANT) KIND_COUNT
};

enum {
    THREADS_MAX = 5,
    OPERATIONS_MAX = 24,
    KINDS_IN_A_PROGRAM = 4
};

struct operation {
    enum kind kind;
    int object, value;
    bool is_weak;
    bool nests; /* a section holds the next operation too */
};

struct thread {
    struct operation operations[OPERATIONS_MAX];
    int count, next;
    int latest;
    uint64_t seen; /* a hash of what it has read */
    enum ending {
        JOINED,
        LEFT,
        TRIED_FIRST,
        CANCELLED
    } ending;
    pthread_t handle;
};

static struct thread threads[THREADS_MAX];
static atomic_int atomics[2], flags[2], spin_words[2];
static int plain[2], unseen_count, once_count;
static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t rwlocks[2] = {PTHREAD_RWLOCK_INITIALIZER,
                                      PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
static pthread_cond_t conditions[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
static pthread_spinlock_t spin_lock;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static sem_t semaphores[2];
static _Atomic(atomic_int *) block;
/* Each is guarded by the lock of that name. */
static int under_mutex[2], tokens[2], raised[2], under_rwlock[2], under_spin_lock, under_word[2];

static void see(struct thread *self, int value)
{
    self->latest = value;
    self->seen = self->seen * 1000003 + (uint64_t)value + 1;
}

__attribute__((no_sanitize("thread"), noinline)) static int count_unseen(void)
{
    return unseen_count++;
}

static void count_once(void)
{
    once_count = atomic_fetch_add(&atomics[0], 1);
}

static void *add_one(void *object)
{
    atomic_fetch_add((atomic_int *)object, 1);
    return NULL;
}

static void perform_next(struct thread *self);

static void hold(struct thread *self, const struct operation *operation, int value)
{
    see(self, value);
    if (operation->nests) {
        perform_next(self);
    }
}

static void perform_access(struct thread *self, const struct operation *operation)
{
    atomic_int *atomic = &atomics[operation->object];
    const int value = operation->value;
    int expected = value - 1;
    switch (operation->kind) {
    case LOAD:
        see(self, !operation->is_weak ? atomic_load(atomic)
                  : value == 1        ? atomic_load_explicit(atomic, memory_order_acquire)
                                      : atomic_load_explicit(atomic, memory_order_relaxed));
        break;
    case STORE:
        if (!operation->is_weak) {
            atomic_store(atomic, value);
        } else if (operation->nests) {
            atomic_store_explicit(atomic, value, memory_order_release);
        } else {
            atomic_store_explicit(atomic, value, memory_order_relaxed);
        }
        break;
    case ADD:
        see(self, operation->is_weak ? atomic_fetch_add_explicit(atomic, 1, memory_order_relaxed)
                                     : atomic_fetch_add(atomic, 1));
        break;
    case EXCHANGE:
        see(self, atomic_exchange(atomic, value));
        break;
    case COMPARE:
        see(self, atomic_compare_exchange_strong(atomic, &expected, value));
        break;
    case COMPARE_WEAKLY:
        see(self, atomic_compare_exchange_weak(atomic, &expected, value));
        break;
    case FENCE:
        atomic_thread_fence(memory_order_seq_cst);
        break;
    case READ:
        see(self, plain[operation->object]);
        break;
    default:
        plain[operation->object] = value;
    }
}

static void perform_mutex(struct thread *self, const struct operation *operation)
{
    pthread_mutex_t *mutex = &mutexes[operation->object];
    const struct timespec far_off = {.tv_sec = operation->kind == TIMED ? time(NULL) + 9 : 0};
    if ((operation->kind == LOCKED  ? pthread_mutex_lock(mutex)
         : operation->kind == TRIED ? pthread_mutex_trylock(mutex)
                                    : pthread_mutex_timedlock(mutex, &far_off)) != 0) {
        see(self, -1);
        return;
    }
    hold(self, operation, under_mutex[operation->object]++);
    pthread_mutex_unlock(mutex);
}

static void perform_rwlock(struct thread *self, const struct operation *operation)
{
    pthread_rwlock_t *rwlock = &rwlocks[operation->object];
    const enum kind kind = operation->kind;
    if ((kind == READ_LOCKED    ? pthread_rwlock_rdlock(rwlock)
         : kind == WRITE_LOCKED ? pthread_rwlock_wrlock(rwlock)
         : kind == READ_TRIED   ? pthread_rwlock_tryrdlock(rwlock)
                                : pthread_rwlock_trywrlock(rwlock)) != 0) {
        see(self, -1);
        return;
    }
    int *guarded = &under_rwlock[operation->object];
    hold(self, operation, kind == READ_LOCKED || kind == READ_TRIED ? *guarded : ++*guarded);
    pthread_rwlock_unlock(rwlock);
}

static void perform_hand_over(struct thread *self, const struct operation *operation)
{
    const int object = operation->object;
    pthread_mutex_t *mutex = &mutexes[object];
    pthread_mutex_lock(mutex);
    if (operation->kind == CONDITION_WAIT) {
        while (tokens[object] == 0) {
            pthread_cond_wait(&conditions[object], mutex);
        }
        see(self, tokens[object]--);
    } else if (operation->kind == TIMED_WAIT) {
        see(self, pthread_cond_timedwait(&conditions[object], mutex,
                                         &(struct timespec){time(NULL) + 9, 0}));
    } else if (operation->kind == POLL) {
        while (!raised[object]) {
            pthread_mutex_unlock(mutex);
            pthread_mutex_lock(mutex);
        }
        see(self, raised[object]);
    } else {
        (operation->kind == RAISE ? raised : tokens)[object]++;
    }
    pthread_mutex_unlock(mutex);
    if (operation->kind == SIGNAL && operation->nests) {
        pthread_cond_broadcast(&conditions[object]);
    } else if (operation->kind == SIGNAL) {
        pthread_cond_signal(&conditions[object]);
    }
}

static void perform_spin(struct thread *self, const struct operation *operation)
{
    atomic_int *flag = &flags[operation->object];
    atomic_int *word = &spin_words[operation->object];
    int value = 0;
    if (operation->kind == TEST_AND_SET) {
        while (atomic_exchange_explicit(word, 1, memory_order_acquire) != 0) {
        }
        hold(self, operation, under_word[operation->object]++);
        atomic_store_explicit(word, 0, memory_order_release);
        return;
    }
    if (operation->kind == SPIN_ON_TWO) {
        while ((value = atomic_load(&flags[0])) == 0 && (value = -atomic_load(&flags[1])) == 0) {
        }
    } else if (operation->is_weak) {
        while ((value = atomic_load_explicit(flag, memory_order_relaxed)) == 0) {
        }
    } else {
        while ((value = atomic_load(flag)) == 0) {
            if (operation->nests) {
                sched_yield();
            }
        }
    }
    see(self, value);
}

static void perform_on_block(struct thread *self, const struct operation *operation)
{
    atomic_int *found =
        operation->kind == FREE_BLOCK ? atomic_exchange(&block, NULL) : atomic_load(&block);
    see(self, found != NULL);
    if (operation->kind == FREE_BLOCK) {
        free(found);
    } else if (found != NULL) {
        see(self, atomic_fetch_add(found, 1));
    }
}

static void note_signal(int number)
{
    atomic_fetch_add(&atomics[0], number);
}

/* Those that reach beyond shared memory and locks. */
static void perform_call(struct thread *self, const struct operation *operation)
{
    const int object = operation->object;
    pthread_t child;
    switch (operation->kind) {
    case SLEEP:
        usleep((useconds_t)operation->value);
        break;
    case PRINT:
        puts("here");
        break;
    case YIELD:
        sched_yield();
        break;
    case EXIT_IF_ODD:
        if (self->latest % 2 != 0) {
            bt_outcome("%d exits after %llx", (int)(self - threads),
                       (unsigned long long)self->seen);
            exit(0);
        }
        break;
    case CHECK:
        BT_CHECK(self->latest != operation->value + 1);
        break;
    case CREATE:
        pthread_create(&child, NULL, add_one, &atomics[object]);
        see(self, operation->nests ? pthread_detach(child) : pthread_join(child, NULL));
        break;
    case CHOOSE:
        see(self, bt_nondet());
        break;

    case INTERRUPT:
        kill(getpid(), SIGUSR1);
        break;
    default:
        perform_on_block(self, operation);
    }
}

static void perform_next(struct thread *self)
{
    if (self->next >= self->count) {
        return;
    }
    const struct operation *operation = &self->operations[self->next++];
    const int object = operation->object;
    switch (operation->kind) {
    case LOAD ... WRITE:
        perform_access(self, operation);
        break;
    case UNSEEN:
        sched_yield();
        see(self, count_unseen());
        break;
    case SKIP_IF_ODD:
        self->next += self->latest % 2 != 0;
        break;
    case LOCKED ... TIMED:
        perform_mutex(self, operation);
        break;
    case SPIN_LOCKED:
        pthread_spin_lock(&spin_lock);
        hold(self, operation, under_spin_lock++);
        pthread_spin_unlock(&spin_lock);
        break;
    case READ_LOCKED ... WRITE_TRIED:
        perform_rwlock(self, operation);
        break;
    case ONCE:
        pthread_once(&once, count_once);
        see(self, once_count);
        break;
    case SEMAPHORE_TRY:
        see(self, sem_trywait(&semaphores[object]));
        break;
    case SLEEP ... INTERRUPT:
        perform_call(self, operation);
        break;
    case ARRIVE ... ARRIVE_TOO:
        see(self, pthread_barrier_wait(&barrier));
        break;
    case SEMAPHORE_WAIT:
        see(self, sem_wait(&semaphores[object]));
        break;
    case POST:
        sem_post(&semaphores[object]);
        break;
    case TIMED_WAIT:
    case CONDITION_WAIT ... RAISE:
        perform_hand_over(self, operation);
        break;
    case SPIN_END:
    case EITHER_END:
        atomic_store(&flags[object], operation->value);
        break;
    default:
        perform_spin(self, operation);
    }
}

static void *perform_all(void *argument)
{
    struct thread *self = argument;
    while (self->next < self->count) {
        perform_next(self);
    }
    if (self->ending == LEFT) {
        bt_outcome("%d ends after %llx", (int)(self - threads), (unsigned long long)self->seen);
    }
    return NULL;
}

static int draw(uint64_t *state, int bound)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 31) * UINT64_C(0xd6e8feb86659fd93);
    return (int)((bits ^ bits >> 29) * UINT64_C(0xd6e8feb86659fd93) >> 33) % bound;
}

static void insert(uint64_t *state, struct thread *thread, struct operation operation)
{
    int place = thread->count++;
    for (const int wanted = draw(state, place + 1); place > wanted; place--) {
        thread->operations[place] = thread->operations[place - 1];
    }
    thread->operations[place] = operation;
}

/* A few kinds on one or two objects meet more often than all kinds would. Half of those that a
 * program has are loads and stores, or neighbours in the list. */
static void generate(uint64_t state, int thread_count, int operation_count)
{
    enum kind kinds[KINDS_IN_A_PROGRAM];
    for (int at = 0; at < KINDS_IN_A_PROGRAM; at++) {
        const int way = at == 0 ? 0 : draw(&state, 4);
        kinds[at] = way < 2    ? (enum kind)draw(&state, KIND_COUNT)
                    : way == 2 ? (enum kind)draw(&state, ADD + 1)
                               : (enum kind)((kinds[at - 1] + 1) % KIND_COUNT);
    }
    /* Weak memory shows only among several loads and stores. */
    const bool is_litmus = draw(&state, 5) == 0;
    if (is_litmus) {
        static const enum kind others[] = {LOAD, STORE, ADD, FENCE, YIELD, PRINT, COMPARE};
        kinds[0] = LOAD;
        kinds[1] = STORE;
        kinds[2] = (enum kind)draw(&state, STORE + 1);
        kinds[3] = others[draw(&state, sizeof others / sizeof *others)];
    }
    const int first_object = draw(&state, 2);
    const int object_count = is_litmus ? 2 : 1 + draw(&state, 2);
    const bool is_weak = is_litmus || draw(&state, 3) == 0;
    for (int made = 0; made < thread_count * operation_count; made++) {
        const int thread = made % thread_count;
        if (threads[thread].count >= operation_count) {
            continue;
        }
        struct operation operation = {.kind = kinds[draw(&state, KINDS_IN_A_PROGRAM)]};
        operation.object = (first_object + draw(&state, object_count)) % 2;
        operation.value = 1 + draw(&state, 2);
        operation.is_weak = is_weak && draw(&state, 4) != 0;
        operation.nests = draw(&state, 2) == 0;
        insert(&state, &threads[thread], operation);
        if (operation.kind >= ARRIVE && (operation.kind - ARRIVE) % 2 == 0) {
            const int other = (thread + 1 + draw(&state, thread_count - 1)) % thread_count;
            operation.kind++;
            insert(&state, &threads[other], operation);
        }
    }
    for (int thread = 0; thread < thread_count; thread++) {
        static const enum ending unusual[] = {LEFT, LEFT, TRIED_FIRST, CANCELLED};
        threads[thread].ending =
            thread == 0 || draw(&state, 4) != 0 ? JOINED : unusual[draw(&state, 4)];
    }
}

static void print(int thread_count)
{
    static const char *const names[] = {KINDS(AS_TEXT)};
    for (const struct thread *thread = threads; thread < threads + thread_count; thread++) {
        for (const struct operation *at = thread->operations;
             at < thread->operations + thread->count; at++) {
            printf("%s(%d, %d%s%s) ", names[at->kind], at->object, at->value,
                   at->is_weak ? ", weak" : "", at->nests ? ", nests" : "");
        }
        puts((const char *[]){"joined", "left", "tried first", "cancelled"}[thread->ending]);
    }
}

static uint64_t join(struct thread *thread)
{
    if (thread->ending == TRIED_FIRST && pthread_tryjoin_np(thread->handle, NULL) == 0) {
        return ~thread->seen;
    }
    if (thread->ending == CANCELLED) {
        pthread_cancel(thread->handle);
    }
    pthread_join(thread->handle, NULL);
    return thread->seen;
}

int main(int count, char **arguments)
{
    const int thread_count = count > 3 ? (int)strtol(arguments[2], NULL, 10) : 2;
    generate(count > 3 ? strtoull(arguments[1], NULL, 10) : 1, thread_count,
             count > 3 ? (int)strtol(arguments[3], NULL, 10) : 1);
    if (count > 4) {
        print(thread_count);
    }
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, 2);
    signal(SIGUSR1, note_signal);
    block = calloc(1, sizeof *block);
    sem_init(&semaphores[0], 0, 0);
    sem_init(&semaphores[1], 0, 1);
    for (int at = 1; at < thread_count; at++) {
        pthread_create(&threads[at].handle, NULL, perform_all, &threads[at]);
    }
    perform_all(&threads[0]);
    uint64_t seen = threads[0].seen;
    for (int at = 1; at < thread_count; at++) {
        if (threads[at].ending != LEFT) {
            seen = seen * 998244353 + join(&threads[at]);
        }
    }
    bt_outcome("%llx, %d", (unsigned long long)seen, atomic_load(&atomics[0]));
    return 0;
}
