/* Uses of blocks and frames that look like memory errors, and are none. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <assert.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

enum {
    STACK_BYTES = 1 << 16
};

static int *volatile shared;
static jmp_buf way_out;
static ucontext_t caller, coroutine;

APART void *bump(void *place)
{
    ++*(volatile int *)place;
    return NULL;
}

/* Both in this thread and in another. */
APART void use(int *place)
{
    pthread_t thread;
    shared = place;
    bump(place);
    pthread_create(&thread, NULL, bump, place);
    pthread_join(thread, NULL);
}

APART void with_local(void)
{
    int local = 0;
    use(&local);
    assert(local == 2);
}

APART void with_growing_frames(int count)
{
    for (int size = 1; size < count; size += 20) {
        int varying[size];
        varying[0] = 0;
        use(varying);
    }
    int *first = memset(alloca((size_t)count), 0, (size_t)count);
    use(first);
    with_local();
    use(memset(alloca((size_t)count), 0, (size_t)count));
    use(first);
}

APART void with_aligned_frame(int count)
{
    _Alignas(256) int local = 0;
    int varying[count];
    varying[0] = 0;
    use(&local);
    use(varying);
}

APART void jump_out(void)
{
    int local = 0;
    use(&local);
    longjmp(way_out, 1);
}

APART void with_jump(void)
{
    int local = 0;
    use(&local);
    if (setjmp(way_out) == 0) {
        jump_out();
    }
    with_local();
    use(&local);
}

APART void end_in_call(int *outer)
{
    use(outer);
}

__attribute__((noinline, no_sanitize("thread"))) static void without_hooks(void (*function)(int *))
{
    int local = 0;
    function(&local);
    function(&local);
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *count)
{
    *(size_t *)count += size + module->dlpi_phnum;
    return 0;
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void with_frames_of_libc(void)
{
    size_t count = 0;
    int numbers[] = {3, 1, 4, 1, 5, 9, 2, 6};
    dl_iterate_phdr(visit_module, &count);
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    assert(info->si_signo == number && ((ucontext_t *)context)->uc_link == NULL);
    use(shared);
}

APART void raise_with_local(void)
{
    int local = 0;
    shared = &local;
    raise(SIGUSR1);
    assert(local == 2);
}

/* The handler runs above the frame that it uses. */
APART void with_signal_stack(void)
{
    char stack[STACK_BYTES];
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    raise_with_local();
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    raise_with_local();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void run_coroutine(void)
{
    int *of_caller = shared;
    int local = 0;
    use(of_caller);
    with_local();
    use(of_caller);
    shared = &local;
    swapcontext(&coroutine, &caller);
    assert(local == 2);
}

APART void switch_to(void *stack)
{
    int local = 0;
    shared = &local;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, run_coroutine, 0);
    swapcontext(&caller, &coroutine);
    use(shared);
    swapcontext(&caller, &coroutine);
    assert(local == 4);
}

static void *use_local(void *unused)
{
    with_local();
    return unused;
}

/* For a coroutine, then for a thread, and then as plain memory. */
static void with_stack(char *stack)
{
    pthread_t thread;
    pthread_attr_t attributes;
    switch_to(stack);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_BYTES);
    pthread_create(&thread, &attributes, use_local, NULL);
    pthread_join(thread, NULL);
    for (size_t at = 0; at < STACK_BYTES; at += 1024) {
        bump(stack + at);
    }
}

APART void with_own_stacks(void)
{
    _Alignas(64) char in_frame[STACK_BYTES];
    char *in_heap = malloc(STACK_BYTES);
    with_stack(in_frame);
    with_stack(in_heap);
    with_stack(mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0));
    free(in_heap);
}

static void with_blocks(void)
{
    char *volatile grown = NULL;
    for (size_t size = 1; size < 40000; size += size / 8 + 1) {
        grown = realloc(grown, size);
        assert(size == 1 || grown[0] == 7);
        grown[0] = grown[size - 1] = grown[malloc_usable_size(grown) - 1] = 7;
    }
    grown = realloc(grown, 30000);
    grown[29999] = 1;
    free(grown);
    /* More than is held back, so that the memory goes round. */
    for (size_t turn = 0; turn < 40; turn++) {
        char *volatile block = calloc(1, (200 + turn % 3) << 10);
        assert(block[0] == 0 && block[(200 << 10) - 1] == 0);
        block[0] = block[(200 << 10) - 1] = 1;
        free(block);
    }
    void *aligned = NULL;
    assert(posix_memalign(&aligned, 4096, 4) == 0 && (uintptr_t)aligned % 4096 == 0);
    use(memset(aligned, 0, 4));
    if (fork() == 0) {
        free(aligned);
        _exit(0);
    }
    wait(NULL);
    use(aligned);
    free(aligned);
    volatile size_t vast = SIZE_MAX - 8;
    grown = malloc(vast);
    assert(grown == NULL);
    grown = realloc(malloc(0), vast);
    assert(grown == NULL);
}

static void *use_all(void *unused)
{
    int local = 0;
    with_local();
    with_growing_frames(42);
    with_aligned_frame(3);
    with_jump();
    end_in_call(&local);
    without_hooks(use);
    with_frames_of_libc();
    with_signal_stack();
    with_own_stacks();
    use(&local);
    return unused;
}

int main(void)
{
    pthread_t thread;
    with_blocks();
    use_all(NULL);
    pthread_create(&thread, NULL, use_all, NULL);
    pthread_join(thread, NULL);
    return 0;
}
