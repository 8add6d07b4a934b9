/* Each function of the table makes one memory error, and the argument names it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#pragma GCC diagnostic ignored "-Wuse-after-free"

#define APART __attribute__((noinline)) static

static pthread_t worker;
static volatile long sink;
static _Atomic(int *) published;
static sem_t posted;

/* So that the compiler cannot tell what a pointer is. */
APART void *hide(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

APART char *make(size_t size)
{
    return hide(calloc(1, size)); /* made */
}

APART void release(void *block)
{
    free(block); /* freed */
    hide(NULL);
}

APART void *use(void *place)
{
    sink = *(volatile int *)place; /* used */
    return NULL;
}

static void in_thread(void *(*function)(void *), void *argument)
{
    pthread_create(&worker, NULL, function, argument);
    pthread_join(worker, NULL);
}

static void after_free(void)
{
    char *block = make(40);
    use(block + 32);
    release(block);
    make(40);
    use(block + 32);
}

static void late_free(void)
{
    char *block = make(40);
    pthread_create(&worker, NULL, use, block);
    usleep(1000);
    release(block);
    pthread_join(worker, NULL);
}

static void after_realloc(void)
{
    char *block = make(40);
    hide(realloc(hide(block), 44));
    use(block);
}

static void large(void)
{
    char *block = make(8 << 20);
    release(block);
    use(block + (4 << 20));
}

static void overflow(void)
{
    use(make(11) + 8);
}

static void underflow(void)
{
    make(16);
    use(make(16) - 4);
}

static void aligned(void)
{
    use((char *)hide(aligned_alloc(64, 64)) + 64);
}

static void double_free(void)
{
    char *block = make(8);
    release(block);
    release(block);
}

static void inner_free(void)
{
    release(make(40) + 16);
}

static void atomic(void)
{
    char *block = make(4);
    release(block);
    atomic_fetch_add((atomic_int *)(void *)block, 1);
}

static void lock(void)
{
    pthread_mutex_t *mutex = (pthread_mutex_t *)(void *)make(sizeof(pthread_mutex_t));
    release(mutex);
    pthread_mutex_lock(mutex);
}

static void copy(void)
{
    hide(strcpy(make(5), hide("hello")));
}

static void print(void)
{
    char *name = strdup(hide("name"));
    release(name);
    printf("%d %.1f %s\n", 1, 2.0, name);
}

static void put(void)
{
    char *name = strdup(hide("name"));
    release(name);
    puts(name);
}

static void closed(void)
{
    FILE *stream = fopen("/dev/null", "w");
    fclose(hide(stream));
    fprintf(stream, "%d", 1);
    hide(NULL);
}

static void receive(void)
{
    int ends[2];
    if (pipe(ends) == 0 && write(ends[1], "123456", 6) == 6) {
        sink = read(ends[0], make(4), 100);
    }
}

static void forked(void)
{
    char *block = make(40);
    if (fork() == 0) {
        release(block);
        _exit(0);
    }
    wait(NULL);
    use(block);
    release(block);
    use(block + 4);
}

APART int *give_local(void)
{
    int locals[64];
    *(volatile int *)hide(locals) = 1;
    return hide(locals);
}

static void own_frame(void)
{
    for (int turn = 0; turn < 100; turn++) {
        sink = turn;
    }
    sink = *(volatile int *)give_local();
}

APART void start_with_local(void)
{
    int setting = 7;
    pthread_create(&worker, NULL, use, &setting);
}

/* Its frame covers the one that has returned. */
APART void join_from_deep(void)
{
    int locals[64] = {0};
    hide(locals);
    pthread_join(worker, NULL);
    hide(locals);
}

static void covered_frame(void)
{
    start_with_local();
    join_from_deep();
}

static void *use_published(void *unused)
{
    int *place = atomic_load(&published);
    return place == NULL ? unused : use(place);
}

APART void publish_local(void)
{
    int setting = 7;
    atomic_store(&published, &setting);
}

static void published_frame(void)
{
    pthread_create(&worker, NULL, use_published, NULL);
    publish_local();
    join_from_deep();
}

static void *use_when_posted(void *place)
{
    sem_wait(&posted);
    return use(place);
}

APART void start_waiter(void)
{
    int setting = 7;
    pthread_create(&worker, NULL, use_when_posted, &setting);
}

static void ordered_frame(void)
{
    sem_init(&posted, 0, 0);
    start_waiter();
    sem_post(&posted);
    pthread_join(worker, NULL);
    hide(NULL);
}

APART void post_from_deep(void)
{
    int locals[64] = {0};
    hide(locals);
    sem_post(&posted);
    pthread_join(worker, NULL);
    hide(locals);
}

static void ordered_covered_frame(void)
{
    sem_init(&posted, 0, 0);
    start_waiter();
    post_from_deep();
}

static void *leave_local(void *unused)
{
    int result = 7;
    atomic_store(&published, &result);
    pthread_exit(unused);
}

static void ended_stack(void)
{
    in_thread(leave_local, NULL);
    use(published);
}

static void *leave_thread_local(void *unused)
{
    static _Thread_local int result = 7;
    atomic_store(&published, &result);
    return unused;
}

static void ended_thread_local(void)
{
    in_thread(leave_thread_local, NULL);
    use(published);
}

static void ended_main(void)
{
    int setting = 7;
    pthread_create(&worker, NULL, use, &setting);
    pthread_exit(NULL);
}

struct request {
    sem_t is_done;
    int answer;
};

static void *answer_late(void *request)
{
    sem_post(&((struct request *)request)->is_done);
    return use(&((struct request *)request)->answer);
}

APART void ask(pthread_t *thread)
{
    struct request request = {0};
    sem_init(&request.is_done, 0, 0);
    pthread_create(thread, NULL, answer_late, &request);
    sem_wait(&request.is_done);
}

/* On the plain schedule each thread has ended before the frame does. */
static void late_answer(void)
{
    pthread_t threads[2];
    ask(&threads[0]);
    ask(&threads[1]);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

/* No error, but it fails only where a freed block is given out again at once. */
static void same_address(void)
{
    char *first = make(40);
    const size_t address = (size_t)first;
    release(first);
    if ((size_t)make(40) == address) {
        abort();
    }
}

#define CASE(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } cases[] = {CASE(after_free),    CASE(late_free),
                 CASE(after_realloc), CASE(large),
                 CASE(overflow),      CASE(underflow),
                 CASE(aligned),       CASE(double_free),
                 CASE(inner_free),    CASE(atomic),
                 CASE(lock),          CASE(copy),
                 CASE(print),         CASE(put),
                 CASE(closed),        CASE(receive),
                 CASE(forked),        CASE(own_frame),
                 CASE(covered_frame), CASE(published_frame),
                 CASE(ordered_frame), CASE(ordered_covered_frame),
                 CASE(ended_stack),   CASE(ended_thread_local),
                 CASE(ended_main),    CASE(late_answer),
                 CASE(same_address)};
    for (size_t at = 0; count > 1 && at < sizeof cases / sizeof *cases; at++) {
        if (strcmp(words[1], cases[at].name) == 0) {
            cases[at].function();
        }
    }
    return 0;
}
