/* Threads in code with no hooks. The argument names a case. Those in `wrong` have a race that only
 * a breakpoint can show, and those in `right` must pass wherever a thread is preempted. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static int counter, flag;
static pthread_t threads[2];

static void together(void *(*first)(void *), void *(*second)(void *))
{
    pthread_create(&threads[0], NULL, first, (void *)1);
    pthread_create(&threads[1], NULL, second, (void *)2);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void *add_in_two_steps(void *unused)
{
    const int seen = counter;
    counter = seen + 1;
    return unused;
}

static void two_steps(void)
{
    together(add_in_two_steps, add_in_two_steps);
    assert(counter == 2);
}

static void *add_in_one_instruction(void *unused)
{
    __asm__("incl %0" : "+m"(counter));
    return unused;
}

static void one_instruction(void)
{
    together(add_in_one_instruction, add_in_one_instruction);
    assert(counter == 2);
}

static void *publish_early(void *unused)
{
    sleep(1);
    __atomic_store_n(&flag, 1, __ATOMIC_SEQ_CST);
    counter = 1;
    return unused;
}

/* The reader is spinning by the time that there is anything to preempt. */
static void beside_spinner(void)
{
    pthread_create(&threads[0], NULL, publish_early, NULL);
    while (!__atomic_load_n(&flag, __ATOMIC_SEQ_CST)) {
    }
    assert(counter == 1);
    pthread_join(threads[0], NULL);
}

static char record[64], ones[sizeof record];

static void *copy_by_instruction(void *unused)
{
    void *to = record;
    const void *from = ones;
    size_t count = sizeof record / 8;
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    assert(to == record + sizeof record && count == 0);
    return unused;
}

static void *copy_by_call(void *unused)
{
    volatile size_t size = sizeof record;
    assert(memcpy(record, ones, size) == record);
    return unused;
}

/* It looks in one step, so only a copy that is torn can fail it. */
static void *look_at_record(void *unused)
{
    volatile size_t size = sizeof record - 1;
    assert(memcmp(record, record + 1, size) == 0);
    return unused;
}

static void torn_instruction(void)
{
    memset(ones, 1, sizeof ones);
    together(copy_by_instruction, look_at_record);
}

static void torn_call(void)
{
    memset(ones, 1, sizeof ones);
    together(copy_by_call, look_at_record);
}

static void whole_copies(void)
{
    memset(ones, 1, sizeof ones);
    together(copy_by_call, copy_by_instruction);
    assert(memcmp(record, ones, sizeof ones) == 0);
}

static void two_processes(void)
{
    int *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    ++*shared;
    if (child == 0) {
        _exit(0);
    }
    wait(NULL);
    assert(*shared == 2);
}

static void *add_in_late_library(void *unused)
{
    void *library = dlopen("./libcounter.so", RTLD_NOW);
    int (*add)(void) = (int (*)(void))dlsym(library, "add");
    sched_yield();
    __atomic_fetch_add(&counter, add(), __ATOMIC_SEQ_CST);
    return unused;
}

static void late_library(void)
{
    together(add_in_late_library, add_in_late_library);
    assert(counter == 1 + 2);
}

static void *add_with_lock_prefix(void *unused)
{
    __asm__("lock incl %0" : "+m"(counter));
    return unused;
}

static void lock_prefix(void)
{
    together(add_with_lock_prefix, add_with_lock_prefix);
    assert(counter == 2);
}

/* The flags, the red zone, x87 and the registers that could stand in for rip all hold something. */
static void *keep_scalars(void *number)
{
    long sum = 0;
    long double kept = (long double)(intptr_t)number / 3;
    __asm__ volatile("sub $128, %%rsp; mov %[n], -128(%%rsp); mov %[n], %%rsi; mov %[n], %%rdi\n"
                     "stc; std; mov %[flag], %%esi; mov %[flag], %%ecx; cld\n"
                     "adc -128(%%rsp), %[sum]; add %%rdi, %[sum]; add %%rsi, %[sum]\n"
                     "add $128, %%rsp"
                     : [sum] "+&a"(sum), "+t"(kept)
                     : [n] "d"(number), [flag] "m"(flag)
                     : "rsi", "rdi", "rcx", "cc");
    assert(sum == 2 * (intptr_t)number + 1 && kept == (long double)(intptr_t)number / 3);
    return NULL;
}

__attribute__((target("avx2"))) static void *keep_vectors(void *number)
{
    static long zeroes[4];
    long lanes[4];
    __asm__ volatile("vmovq %[n], %%xmm9; vpbroadcastq %%xmm9, %%ymm9\n"
                     "vpaddq %[zeroes], %%ymm9, %%ymm9; vmovdqu %%ymm9, %[lanes]"
                     : [lanes] "=m"(lanes)
                     : [n] "r"(number), [zeroes] "m"(zeroes)
                     : "xmm9");
    assert(lanes[0] == (intptr_t)number && lanes[3] == (intptr_t)number);
    return NULL;
}

static void registers(void)
{
    together(keep_scalars, keep_scalars);
    if (__builtin_cpu_supports("avx2")) {
        together(keep_vectors, keep_vectors);
    }
}

static void on_signal(int number)
{
    (void)number;
    add_in_one_instruction(NULL);
}

static void *add_and_await_signal(void *unused)
{
    add_in_one_instruction(NULL);
    while (__atomic_load_n(&counter, __ATOMIC_SEQ_CST) < 2) {
    }
    return unused;
}

static void *send_signal(void *unused)
{
    pthread_kill(threads[0], SIGUSR1);
    return unused;
}

/* One instruction is whole to a handler on the same thread. */
static void handler(void)
{
    signal(SIGUSR1, on_signal);
    together(add_and_await_signal, send_signal);
    assert(counter == 2);
}

extern const char faulting_store[];
static _Alignas(4096) int guarded[1024];

static void on_fault(int number, siginfo_t *fault, void *context)
{
    const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    assert(number == SIGSEGV && fault->si_addr == guarded);
    assert(saved[REG_RIP] == (greg_t)faulting_store && saved[REG_RSI] == 7);
    mprotect(guarded, sizeof guarded, PROT_READ | PROT_WRITE);
}

static void *store_to_guarded(void *unused)
{
    __asm__ volatile("faulting_store: movl $1, %0" : "=m"(guarded[0]) : "S"(7));
    return unused;
}

static void fault(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    mprotect(guarded, sizeof guarded, PROT_READ);
    together(store_to_guarded, add_with_lock_prefix);
    assert(guarded[0] == 1);
}

static void *fork_and_add(void *unused)
{
    int status = 1;
    if (fork() == 0) {
        for (flag = 0; flag < 40; flag++) {
            add_with_lock_prefix(NULL);
        }
        _exit(counter < 40);
    }
    wait(&status);
    assert(status == 0);
    return add_with_lock_prefix(unused);
}

static void forks(void)
{
    together(fork_and_add, add_with_lock_prefix);
    assert(counter == 2);
}

static void clean_up(void *unused)
{
    add_with_lock_prefix(unused);
}

static void *spin_until_cancelled(void *unused)
{
    pthread_cleanup_push(clean_up, NULL);
    /* NOLINTNEXTLINE(cert-pos47-c): it is what is being tried */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    while (!__atomic_load_n(&flag, __ATOMIC_SEQ_CST)) {
    }
    pthread_cleanup_pop(0);
    return unused;
}

static void *cancel_first(void *unused)
{
    pthread_cancel(threads[0]);
    return unused;
}

static void cancellation(void)
{
    together(spin_until_cancelled, cancel_first);
    assert(counter == 1);
}

/* The table reads as two loads. */
static void *read_table_in_code(void *unused)
{
    unsigned table = 0;
    __asm__ volatile("jmp 2f; 1: .long 0x008b008b; 2: mov 1b(%%rip), %0" : "=r"(table));
    assert(table == 0x008b008b);
    return unused;
}

static void data_in_code(void)
{
    together(read_table_in_code, read_table_in_code);
}

extern const char load_template[];
__asm__(".pushsection .text; .type load_template, @function\n"
        "load_template: mov (%rdi), %eax; ret\n"
        ".size load_template, . - load_template; .popsection");

static void *run_copy_of_template(void *unused)
{
    void *copy =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(((int (*)(int *))memcpy(copy, load_template, 3))(&counter) == 0);
    return unused;
}

static void copied_code(void)
{
    together(run_copy_of_template, run_copy_of_template);
}

struct named_case {
    const char *name;
    void (*run)(void);
};
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct named_case wrong[] = {
    CASE(two_steps), CASE(one_instruction), CASE(beside_spinner), CASE(torn_instruction),
    CASE(torn_call), CASE(two_processes),   CASE(late_library),   {0}};
static const struct named_case right[] = {
    CASE(lock_prefix), CASE(whole_copies), CASE(registers),    CASE(handler),     CASE(fault),
    CASE(forks),       CASE(cancellation), CASE(data_in_code), CASE(copied_code), {0}};

int main(int count, char **words)
{
    const struct named_case *lists[] = {wrong, right};
    for (size_t list = 0; list < 2 && count == 2; list++) {
        for (const struct named_case *each = lists[list]; each->name != NULL; each++) {
            if (strcmp(each->name, words[1]) == 0) {
                each->run();
                return 0;
            }
        }
    }
    abort();
}
