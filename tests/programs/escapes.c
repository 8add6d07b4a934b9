/* Ways out of the simulation, and ways to end a run badly. */
#include <backtick.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <immintrin.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

/* The statement runs in a task called `culprit`, all on the line of the test. */
#define ESCAPE(name, ...)                                                                          \
    static void name##_task(void *unused)                                                          \
    {                                                                                              \
        (void)unused;                                                                              \
        bt_sleep(1);                                                                               \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    BT_TEST(name)                                                                                  \
    {                                                                                              \
        bt_join(bt_spawn("culprit", name##_task, NULL));                                           \
    }

static void on_signal(int number)
{
    (void)number;
}

static void take_every_signal(void)
{
    sigset_t all;
    sigfillset(&all);
    signal(SIGSYS, SIG_IGN);
    signal(SIGSEGV, on_signal);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

static void yield_times(int count)
{
    while (count-- > 0) {
        bt_yield();
    }
}

static int recurse(volatile int depth)
{
    return depth < 0 ? 0 : recurse(depth + 1) + 1;
}

static void nap(void *unused)
{
    (void)unused;
    sleep(1);
}

static bool naps(void *unused)
{
    nap(unused);
    return true;
}

static void spawn_many(void)
{
    for (;;) {
        bt_spawn("napper", nap, NULL);
    }
}

static void send_many(size_t size)
{
    for (;;) {
        bt_send(bt_node_self(), "note", "0123456789", size);
    }
}

__attribute__((target("rdrnd"))) static unsigned long long processor_draw(void)
{
    unsigned long long value = 0;
    return _rdrand64_step(&value) ? value : 0;
}

static int *volatile nowhere;
static void *volatile block;
static char untouched[3 * 4096];
static int number;

ESCAPE(socket, socket(AF_UNIX, SOCK_STREAM, 0))
ESCAPE(fork, fork())
ESCAPE(system, number = system("true"))
ESCAPE(exec, execl("/bin/true", "true", NULL))
ESCAPE(thread, pthread_cancel(pthread_self()))
ESCAPE(machine_file, fopen("/proc/uptime", "r"))
ESCAPE(real_device, fopen("/dev/full", "w"))
ESCAPE(shared_mapping, block = mmap(NULL, 1, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0))
ESCAPE(alarm, alarm(1))
ESCAPE(timer, setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {1, 0}}, NULL))
ESCAPE(handled_signal, signal(SIGUSR1, on_signal), raise(SIGUSR1))
ESCAPE(poll, poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 5))
ESCAPE(raw_call, syscall(SYS_getpriority, 0, 0))
ESCAPE(raw_sleep, syscall(SYS_nanosleep, &(struct timespec){1, 0}, NULL))
ESCAPE(unknown_call, syscall(9999))
ESCAPE(dlopen, dlopen("libm.so.6", RTLD_NOW))
ESCAPE(allowed_dlopen, bt_allow("a plug-in", dlopen("libm.so.6", RTLD_NOW)))
ESCAPE(real_descriptor, bt_allow("open", number = open(".", O_RDONLY)); fsync(number))
ESCAPE(protect_globals, mprotect((void *)((uintptr_t)(untouched + 4096) & ~4095UL), 1, 0))
ESCAPE(disarm, take_every_signal(), untouched[5000]++, socket(AF_UNIX, SOCK_STREAM, 0))
ESCAPE(allowed_disarm, bt_allow("signals", take_every_signal()); alarm(1))
ESCAPE(rdtsc, yield_times(4998), number = __rdtsc() % 2 == 0)
ESCAPE(sleepy_property, bt_always("rested", naps, NULL))

ESCAPE(allowed_leak, bt_allow("the real id", number = getpid()); printf("%d\n", number))
ESCAPE(rdrand, printf("%llu\n", processor_draw()))

ESCAPE(abort, abort())
ESCAPE(null, *nowhere = 1)
static void (*volatile no_function)(void);
ESCAPE(null_call, no_function(), number++)
ESCAPE(exit, exit(3))
ESCAPE(quick_exit, _exit(0))
ESCAPE(allowed_exit, bt_allow("leave", exit(4)))
ESCAPE(terminate, raise(SIGTERM))
ESCAPE(killed, bt_allow("as if from outside", kill(getpid(), SIGKILL)))
ESCAPE(recursion, recurse(0))
ESCAPE(double_free, block = malloc(8), free(block), free(block))
ESCAPE(stray_free, block = untouched + 64, free(block))

ESCAPE(
    ticks, for (;;) { yield_times(1); })
ESCAPE(decisions, while (bt_random("coin", 2) < 2){})
ESCAPE(tasks, spawn_many())
ESCAPE(heap, block = malloc(2 << 20))
ESCAPE(mapping, block = mmap(NULL, 2 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
ESCAPE(items, send_many(1))
ESCAPE(message, send_many(10))
ESCAPE(busy, while (bt_now() < BT_FOREVER){})
