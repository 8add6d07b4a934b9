/* Ways out of the simulation, and ways to end a run badly. */
#include <backtick.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <immintrin.h>
#include <poll.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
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

static int number;
static unsigned long long cycles;

static void on_signal(int signal)
{
    number = signal;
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

ESCAPE(raw_call, msgget(IPC_PRIVATE, 0))
ESCAPE(exec, execl("/bin/true", "true", NULL))
ESCAPE(real_descriptor, bt_allow("open", number = open(".", O_RDONLY)); fsync(number))
ESCAPE(disarm, take_every_signal(), untouched[5000]++, msgget(IPC_PRIVATE, 0))
ESCAPE(allowed_disarm, bt_allow("signals", take_every_signal()); msgget(IPC_PRIVATE, 0))
ESCAPE(allowed_system, bt_allow("a command", number = system("echo real >left")))

#define USES(name, ...) ESCAPE(uses_##name, BT_CHECK((__VA_ARGS__)))
USES(socket, socket(AF_UNIX, SOCK_STREAM, 0) == 3)
USES(fork, fork() == 0 ? _exit(3) : (void)wait(&number), WEXITSTATUS(number) == 3)
USES(system, system("echo simulated >left") == 0 && access("left", F_OK) == 0)
USES(machine_file, fopen("/proc/uptime", "r") != NULL)
USES(device, write(open("/dev/full", O_WRONLY), "x", 1) == -1)
USES(shared_mapping, mmap(NULL, 1, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0) != MAP_FAILED)
USES(alarm, signal(SIGALRM, on_signal), alarm(1), sleep(5), number == SIGALRM)
USES(handler, signal(SIGUSR1, on_signal), raise(SIGUSR1), number == SIGUSR1)
USES(poll, poll(NULL, 0, 5) == 0 && bt_now() >= BT_MS(5))
USES(raw_sleep, syscall(SYS_nanosleep, &(struct timespec){1, 0}, NULL), bt_now() > BT_SECONDS(1))
USES(unknown_call, syscall(9999) == -1 && errno == ENOSYS)
USES(dlopen, dlopen("libm.so.6", RTLD_NOW) != NULL)
USES(rdtsc, cycles = __rdtsc(), bt_sleep(BT_MS(1)), __rdtsc() > cycles)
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
