/* Signals: their masks, handlers, queues and default actions. */
#include "tests/guests/parts.h"

#include <semaphore.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

static int ends[2];
static long order;
static sigjmp_buf escape;
static char other_stack[1 << 16];

static void errors(void)
{
    struct sigaction action = {.sa_handler = SIG_IGN, .sa_flags = SA_RESTART};
    SHOW(sigaction(SIGKILL, &action, NULL));
    SHOW(sigaction(SIGSTOP, NULL, &(struct sigaction){0}));
    SHOW(syscall(SYS_rt_sigaction, 65, NULL, NULL, 8));
    SHOW(syscall(SYS_rt_sigaction, 1, NULL, NULL, 4));
    SHOW(syscall(SYS_rt_sigaction, 1, bad_address, NULL, 8));
    SHOW(syscall(SYS_rt_sigaction, 1, NULL, bad_address, 8));
    sigfillset(&action.sa_mask);
    SHOW(sigaction(SIGHUP, &action, NULL) + sigaction(SIGHUP, NULL, &action));
    SHOW(sigismember(&action.sa_mask, SIGKILL) + action.sa_flags);
    SHOW(sigprocmask(9, &action.sa_mask, NULL));
    SHOW(sigprocmask(9, NULL, NULL));
    SHOW(syscall(SYS_rt_sigprocmask, 0, NULL, NULL, 4));
    SHOW(syscall(SYS_rt_sigprocmask, 0, bad_address, NULL, 8));
    SHOW(syscall(SYS_rt_sigpending, &action, 16));
    SHOW(syscall(SYS_rt_sigpending, bad_address, 8));
    SHOW(syscall(SYS_rt_sigsuspend, NULL, 8));
    block(SIGKILL);
    SHOW(is_blocked(SIGKILL));
    SHOW(kill(getpid(), 65));
    SHOW(kill(getpid(), 0));
    SHOW(kill(INT32_MAX, 0));
    SHOW(kill(INT32_MIN, 0));
    SHOW(tgkill(getpid(), INT32_MAX, 0));
    SHOW(tgkill(-1, gettid(), 0));
    SHOW(syscall(SYS_tkill, gettid(), 0));
    SHOW(syscall(SYS_rt_sigqueueinfo, getpid(), 0, bad_address));
    SHOW(sigtimedwait(&action.sa_mask, NULL, &(struct timespec){0, -1}));
    SHOW(sigaltstack(&(stack_t){other_stack, 0, 100}, NULL));
    SHOW(sigaltstack(&(stack_t){other_stack, 8, sizeof other_stack}, NULL));
    SHOW(sigaltstack(bad_address, NULL));
}

static void note_order(int number, siginfo_t *info, void *context)
{
    (void)context;
    order = order * 100 + (info->si_code == SI_QUEUE ? info->si_value.sival_int : number);
}

static void show_mask(int number, siginfo_t *info, void *context)
{
    SHOW(is_blocked(number) * 10 + is_blocked(SIGHUP));
    SHOW(info->si_pid == getpid() && info->si_uid == getuid() ? -info->si_code : 99);
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGTERM);
}

static void masks(void)
{
    handle(SIGUSR1, count_signal, 0);
    block(SIGUSR1);
    SHOW(kill(getpid(), SIGUSR1) + kill(getpid(), SIGUSR1) + is_pending(SIGUSR1));
    SHOW(raise(SIGUSR1) + handled);
    unblock(SIGUSR1);
    SHOW(handled);
    block(SIGUSR1);
    raise(SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    SHOW(is_pending(SIGUSR1));
    SHOW(raise(SIGUSR1) + is_pending(SIGUSR1));
    unblock(SIGUSR1);
    sigaction(SIGUSR1,
              &(struct sigaction){
                  .sa_sigaction = show_mask, .sa_mask = set_of(SIGHUP), .sa_flags = SA_SIGINFO},
              NULL);
    raise(SIGUSR1);
    SHOW(is_blocked(SIGUSR1) + is_blocked(SIGHUP) + 10 * is_blocked(SIGTERM));
    handle(SIGUSR1, show_mask, SA_NODEFER | SA_RESETHAND);
    kill(getpid(), SIGUSR1);
    SHOW(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    handle(SIGUSR2, count_signal, 0);
    block(SIGUSR2);
    raise(SIGUSR2);
    const sigset_t other = set_of(SIGHUP);
    SHOW(sigsuspend(&other));
    SHOW(handled * 100 + is_blocked(SIGUSR2) * 10 + is_blocked(SIGHUP));
}

static void queues(void)
{
    const int numbers[] = {SIGRTMIN + 1, SIGRTMIN, SIGUSR1, SIGSEGV, SIGHUP, SIGRTMIN, SIGUSR1};
    sigset_t all;
    sigfillset(&all);
    for (int waits = 0; waits < 2; waits++) {
        sigprocmask(SIG_BLOCK, &all, NULL);
        for (int at = 0; at < 7; at++) {
            handle(numbers[at], note_order, 0);
            sigqueue(getpid(), numbers[at], (union sigval){.sival_int = at + 1});
        }
        raise(SIGRTMIN + 1);
        for (siginfo_t info; waits && sigtimedwait(&all, &info, &(struct timespec){0}) > 0;) {
            note_order(info.si_signo, &info, NULL);
        }
        sigprocmask(SIG_UNBLOCK, &all, NULL);
        SHOW(order);
        order = 0;
    }
    block(SIGRTMIN);
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0});
    SHOW(sigqueue(getpid(), SIGRTMIN, (union sigval){0}));
    SHOW(kill(getpid(), SIGRTMIN) + is_pending(SIGRTMIN));
}

static void write_at_third(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    if (handled == 3) {
        MUST(write(ends[1], "x", 1));
    }
}

static void sleep_for_ever(void)
{
    for (;;) {
        pause();
    }
}

/* The timer repeats, since one signal could come before the call. */
static void interruptions(void)
{
    char byte = 0;
    sem_t never;
    sem_init(&never, 0, 0);
    MUST(pipe(ends));
    const pid_t child = in_child(sleep_for_ever);
    handle(SIGALRM, write_at_third, SA_RESTART);
    ualarm(3000, 3000);
    SHOW(read(ends[0], &byte, 1));
    struct timespec left = {0};
    SHOW(nanosleep(&(struct timespec){100, 0}, &left));
    SHOW(left.tv_sec > 90 && left.tv_sec <= 100);
    SHOW(pause());
    SHOW(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1));
    SHOW(epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, -1));
    SHOW(take(SIGUSR1, -1));
    SHOW(sem_timedwait(&never, &(struct timespec){time(NULL) + 100, 0}));
    handle(SIGALRM, count_signal, 0);
    SHOW(read(ends[0], &byte, 1));
    SHOW(sem_wait(&never));
    SHOW(waitpid(child, NULL, 0));
    kill(child, SIGKILL);
    SHOW(status_of(child));
}

static void jump_out(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    stack_t stack;
    sigaltstack(NULL, &stack);
    const uintptr_t depth = (uintptr_t)&stack - (uintptr_t)other_stack;
    SHOW(stack.ss_flags * 10 + (depth < sizeof other_stack));
    if (depth < sizeof other_stack) {
        SHOW(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
    }
    siglongjmp(escape, 1);
}

static void open_page(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

static void skip_instruction(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int recurse(const volatile char *above)
{
    volatile char filler[1000] = {1};
    return *above == 0 ? 0 : recurse(filler) + filler[0];
}

static void crash(void)
{
    *(volatile int *)bad_address = 0;
}

static void crash_while_blocked(void)
{
    block(SIGSEGV);
    crash();
}

static void faults(void)
{
    handle(SIGSEGV, jump_out, SA_ONSTACK);
    if (sigsetjmp(escape, 1) == 0) {
        crash();
    }
    SHOW((long)last_info.si_addr * 10 + last_info.si_code);
    SHOW(is_blocked(SIGSEGV));
    SHOW(status_of(in_child(crash_while_blocked)));
    SHOW(sigaltstack(&(stack_t){other_stack, 0, sizeof other_stack}, NULL));
    if (sigsetjmp(escape, 1) == 0) {
        recurse("x");
    }
    handle(SIGFPE, jump_out, 0);
    if (sigsetjmp(escape, 1) == 0) {
        __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" ::: "eax", "ecx", "edx");
    }
    SHOW(last_info.si_signo * 10 + last_info.si_code);
    handle(SIGSEGV, open_page, 0);
    volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 5;
    SHOW(*page * 10 + last_info.si_code);
    handle(SIGILL, skip_instruction, 0);
    __asm__ volatile("ud2");
    SHOW(last_info.si_signo);
    handle(SIGTRAP, count_signal, 0);
    __asm__ volatile("int3");
    SHOW(last_info.si_signo * 10 + handled);
}

static void spoil_registers(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    SHOW(__builtin_ia32_stmxcsr() & 0x6000);
    __builtin_ia32_ldmxcsr(0x3f80);
    __asm__ volatile("pxor %%xmm5, %%xmm5" ::: "xmm5");
}

static void registers(void)
{
    handle(SIGUSR1, spoil_registers, 0);
    __builtin_ia32_ldmxcsr(0x5f80);
    long kept = 1234;
    long number = SYS_kill;
    const long id = getpid();
    __asm__ volatile("movq %0, %%xmm5; syscall; movq %%xmm5, %0"
                     : "+r"(kept), "+a"(number)
                     : "D"(id), "S"(SIGUSR1)
                     : "rcx", "r11", "xmm5", "memory");
    SHOW(kept + number);
    SHOW(__builtin_ia32_stmxcsr() & 0x6000);
    raise(SIGUSR1);
    SHOW(__builtin_ia32_stmxcsr() & 0x6000);
}

static void *wait_for_signal(void *unused)
{
    (void)unused;
    const sigset_t set = set_of(SIGUSR1);
    int number = 0;
    return (void *)(long)(sigwait(&set, &number) + number);
}

static void *suspend(void *unused)
{
    (void)unused;
    const sigset_t other = set_of(SIGHUP);
    sigsuspend(&other);
    return (void *)(long)handled;
}

static void *look_for_signal(void *unused)
{
    (void)unused;
    return (void *)(long)is_pending(SIGUSR1);
}

static void threads(void)
{
    handle(SIGUSR1, count_signal, 0);
    block(SIGUSR1);
    pthread_t thread = start(wait_for_signal, NULL);
    kill(getpid(), SIGUSR1);
    SHOW(join(thread));
    thread = start(suspend, NULL);
    kill(getpid(), SIGUSR1);
    SHOW(join(thread));
    thread = start(suspend, NULL);
    SHOW(pthread_sigqueue(thread, SIGUSR1, (union sigval){.sival_int = 9}));
    SHOW(is_pending(SIGUSR1));
    SHOW(join(thread) * 10 + last_info.si_value.sival_int);
    raise(SIGUSR1);
    SHOW(join(start(look_for_signal, NULL)));
    kill(getpid(), SIGUSR1);
    SHOW(join(start(look_for_signal, NULL)));
}

static void defaults(void)
{
    for (int number = 1; number <= SIGRTMAX; number = number == SIGSYS ? SIGRTMAX : number + 1) {
        const pid_t child = MUST(fork());
        if (child == 0) {
            /* A group of its own is no orphan, which could not be stopped. */
            setpgid(0, 0);
            prctl(PR_SET_DUMPABLE, 0);
            kill(getpid(), number);
            _exit(100);
        }
        int status = 0;
        waitpid(child, &status, WUNTRACED);
        if (SHOW(number * 100000 + status) > 0 && WIFSTOPPED(status)) {
            kill(child, SIGKILL);
            SHOW(status_of(child));
        }
    }
}

static void sleep_then_read(void)
{
    char byte = 0;
    _exit(usleep(20000) * 10 + (int)read(ends[0], &byte, 1));
}

static long news_of(pid_t child, int options)
{
    int status = 0;
    return waitpid(child, &status, options) == child ? status : 1;
}

static long child_signal(void)
{
    return take(SIGCHLD, -1) < 0 ? -1 : last_info.si_code * 100 + last_info.si_status;
}

static void stopping(void)
{
    MUST(pipe(ends));
    block(SIGCHLD);
    pid_t child = in_child(sleep_then_read);
    nap(5);
    kill(child, SIGSTOP);
    SHOW(child_signal());
    SHOW(news_of(child, WNOHANG | WCONTINUED));
    SHOW(news_of(child, WUNTRACED));
    SHOW(news_of(child, WNOHANG | WUNTRACED));

    kill(child, SIGCONT);
    SHOW(child_signal());
    SHOW(news_of(child, WCONTINUED));
    handle(SIGCHLD, count_signal, SA_NOCLDSTOP);
    kill(child, SIGSTOP);
    SHOW(news_of(child, WUNTRACED));
    MUST(write(ends[1], "x", 1));
    nap(30);
    SHOW(news_of(child, WNOHANG) + is_pending(SIGCHLD));
    kill(child, SIGCONT);
    SHOW(child_signal());
    SHOW(status_of(child));
    child = in_child(sleep_for_ever);
    kill(child, SIGSTOP);
    SHOW(news_of(child, WUNTRACED));
    kill(child, SIGTERM);
    nap(5);
    SHOW(news_of(child, WNOHANG));
    kill(child, SIGCONT);
    SHOW(status_of(child));
}

static void *exit_after_read(void *unused)
{
    MUST(read(ends[0], &unused, 1));
    _exit(0);
}

static void read_in_thread(void)
{
    start(exit_after_read, NULL);
    pause();
}

static void spoil_context(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    ((ucontext_t *)context)->uc_mcontext.fpregs = bad_address;
}

static void return_to_bad_context(void)
{
    handle(SIGUSR1, spoil_context, 0);
    raise(SIGUSR1);
}

static void handle_on_bad_stack(void)
{
    sigaltstack(&(stack_t){bad_address, 0, 1 << 15}, NULL);
    handle(SIGUSR1, count_signal, SA_ONSTACK);
    raise(SIGUSR1);
}

static void deaths(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    MUST(pipe(ends));
    const pid_t child = in_child(read_in_thread);
    nap(1);
    kill(child, SIGTERM);
    MUST(write(ends[1], "x", 1));
    SHOW(status_of(child));
    SHOW(status_of(in_child(return_to_bad_context)));
    SHOW(status_of(in_child(handle_on_bad_stack)));
    SHOW(status_of(in_child(abort)));
}

static void do_nothing(void)
{
}

static void child_signals(void)
{
    handle(SIGCHLD, count_signal, 0);
    const pid_t child = in_child(do_nothing);
    SHOW(status_of(child));
    SHOW(handled == 1 && last_info.si_pid == child && last_info.si_code == CLD_EXITED);
    handle(SIGCHLD, count_signal, SA_NOCLDWAIT | SA_RESTART);
    in_child(do_nothing);
    SHOW(wait(NULL));
    SHOW(handled);
    signal(SIGCHLD, SIG_IGN);
    in_child(do_nothing);
    SHOW(wait(NULL));
}

int main(int count, char **words)
{
    (void)count;
    return RUN_PART(words, PART(errors), PART(masks), PART(queues), PART(interruptions),
                    PART(faults), PART(registers), PART(threads), PART(defaults), PART(stopping),
                    PART(deaths), PART(child_signals));
}
