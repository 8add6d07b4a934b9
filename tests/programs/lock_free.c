/* Threads whose orders can be counted, and the locks and containers that people want proved. The
 * arguments are a name from the table at the end, the number of threads and how often each acts. */
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS_MAX = 100,
    NODES_MAX = 16
};

static int thread_count, rounds;
static int total; /* guarded by whichever lock is in use */

static void share_nothing(int self)
{
    static atomic_int own[THREADS_MAX];
    static pthread_mutex_t own_locks[THREADS_MAX];
    pthread_mutex_lock(&own_locks[self]);
    atomic_fetch_add(&own[self], 1);
    pthread_mutex_unlock(&own_locks[self]);
    void *volatile blocks[8];
    for (int at = 0; at < 8; at++) {
        blocks[at] = malloc(24);
    }
    for (int at = 0; at < 8; at++) {
        free(blocks[at]);
    }
}

static void read_or_write(int self)
{
    static atomic_int value;
    if (self == 0) {
        atomic_store(&value, 1);
    } else {
        assert(atomic_load(&value) <= 1);
    }
}

static void read_or_write_relaxed(int self)
{
    static atomic_int value;
    if (self == 0) {
        atomic_store_explicit(&value, 1, memory_order_relaxed);
    } else {
        assert(atomic_load_explicit(&value, memory_order_relaxed) <= 1);
    }
}

static void take_mutex(int self)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    total += self + 1;
    pthread_mutex_unlock(&mutex);
}

static pthread_mutex_t *mutex_of_main;

static void take_mutex_of_main(int self)
{
    pthread_mutex_lock(mutex_of_main);
    total += self + 1;
    pthread_mutex_unlock(mutex_of_main);
}

static atomic_bool is_locked;

static void test_and_set(int self)
{
    while (atomic_exchange_explicit(&is_locked, true, memory_order_acquire)) {
    }
    total += self + 1;
    atomic_store_explicit(&is_locked, false, memory_order_release);
}

static void test_and_test_and_set(int self)
{
    while (atomic_exchange_explicit(&is_locked, true, memory_order_acquire)) {
        while (atomic_load_explicit(&is_locked, memory_order_relaxed)) {
            sched_yield();
        }
    }
    total += self + 1;
    atomic_store_explicit(&is_locked, false, memory_order_release);
}

static void compare_and_set(int self)
{
    bool expected = false;
    while (!atomic_compare_exchange_weak_explicit(&is_locked, &expected, true, memory_order_acquire,
                                                  memory_order_relaxed)) {
        expected = false;
    }
    total += self + 1;
    atomic_store_explicit(&is_locked, false, memory_order_release);
}

static void take_ticket(int self)
{
    static atomic_int next, serving;
    const int ticket = atomic_fetch_add_explicit(&next, 1, memory_order_relaxed);
    while (atomic_load_explicit(&serving, memory_order_acquire) != ticket) {
    }
    total += self + 1;
    atomic_store_explicit(&serving, ticket + 1, memory_order_release);
}

/* Nodes are never used again, so there is no ABA. */
struct node {
    _Atomic(struct node *) next;
    int value;
};

static struct node nodes[THREADS_MAX][NODES_MAX];
static int nodes_used[THREADS_MAX], taken[THREADS_MAX];

static struct node *new_node(int self)
{
    struct node *node = &nodes[self][nodes_used[self]++];
    node->value = self + 1;
    return node;
}

/* R. K. Treiber's stack. */
static void push_and_pop(int self)
{
    static _Atomic(struct node *) top;
    struct node *node = new_node(self);
    struct node *old = atomic_load_explicit(&top, memory_order_relaxed);
    do {
        atomic_store_explicit(&node->next, old, memory_order_relaxed);
    } while (!atomic_compare_exchange_weak_explicit(&top, &old, node, memory_order_release,
                                                    memory_order_relaxed));
    old = atomic_load_explicit(&top, memory_order_acquire);
    while (!atomic_compare_exchange_weak_explicit(
        &top, &old, atomic_load_explicit(&old->next, memory_order_relaxed), memory_order_acquire,
        memory_order_acquire)) {
    }
    taken[self] += old->value;
}

/* Michael and Scott's queue. */
static struct node dummy;
static _Atomic(struct node *) head = &dummy, tail = &dummy;

static bool replace(_Atomic(struct node *) *place, struct node *old, struct node *new)
{
    return atomic_compare_exchange_strong_explicit(place, &old, new, memory_order_acq_rel,
                                                   memory_order_acquire);
}

static void enqueue(struct node *node)
{
    for (;;) {
        struct node *last = atomic_load_explicit(&tail, memory_order_acquire);
        struct node *next = atomic_load_explicit(&last->next, memory_order_acquire);
        if (next != NULL) {
            replace(&tail, last, next);
        } else if (replace(&last->next, NULL, node)) {
            replace(&tail, last, node);
            return;
        }
    }
}

/* Gives 0 if the queue is empty. */
static int dequeue(void)
{
    for (;;) {
        struct node *first = atomic_load_explicit(&head, memory_order_acquire);
        struct node *last = atomic_load_explicit(&tail, memory_order_acquire);
        struct node *next = atomic_load_explicit(&first->next, memory_order_acquire);
        if (next == NULL) {
            return 0;
        }
        if (first == last) {
            replace(&tail, last, next);
        } else if (replace(&head, first, next)) {
            return next->value;
        }
    }
}

static void enqueue_and_dequeue(int self)
{
    enqueue(new_node(self));
    taken[self] += dequeue();
}

static const struct workload {
    const char *name;
    void (*act)(int self);
    bool adds_up;
} workloads[] =
    {
        {"nothing", share_nothing, false},
        {"readers", read_or_write, false},
        {"relaxed_readers", read_or_write_relaxed, false},
        {"mutex", take_mutex, true},
        {"mutex_on_a_stack", take_mutex_of_main, true},
        {"test_and_set", test_and_set, true},
        {"test_and_test_and_set", test_and_test_and_set, true},
        {"compare_and_set", compare_and_set, true},
        {"ticket", take_ticket, true},
        {"stack", push_and_pop, true},
        {"queue", enqueue_and_dequeue, true},
},
  *workload = workloads;

static void *work(void *self)
{
    for (int round = 0; round < rounds; round++) {
        workload->act((int)(intptr_t)self);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    while (count > 1 && strcmp(workload->name, arguments[1]) != 0) {
        workload++;
        assert(workload < workloads + sizeof workloads / sizeof *workloads);
    }
    thread_count = count > 2 ? (int)strtol(arguments[2], NULL, 10) : 2;
    rounds = count > 3 ? (int)strtol(arguments[3], NULL, 10) : 1;
    pthread_t threads[THREADS_MAX];
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    mutex_of_main = &mutex;
    for (intptr_t at = 0; at < thread_count; at++) {
        pthread_create(&threads[at], NULL, work, (void *)at);
    }
    int sum = 0;
    for (int at = thread_count - 1; at >= 0; at--) {
        pthread_join(threads[at], NULL);
        sum += taken[at];
    }
    for (int value = 0; (value = dequeue()) != 0;) {
        sum += value;
    }
    assert(!workload->adds_up || sum + total == rounds * thread_count * (thread_count + 1) / 2);
    return 0;
}
