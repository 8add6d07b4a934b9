/* Calls on libc whose answers must come from the simulation. */
#include <backtick.h>

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

enum {
    EPOCH = 1735689600,
    PAGE = 4096,
    SOURCE_COUNT = 10
};

static bt_time nanoseconds_on(clockid_t clock)
{
    struct timespec time;
    BT_CHECK(clock_gettime(clock, &time) == 0);
    return BT_SECONDS(time.tv_sec) + time.tv_nsec;
}

BT_TEST(clocks_are_virtual)
{
    bt_sleep(BT_MS(61500));
    for (clockid_t id = 0; id <= CLOCK_TAI; id++) {
        const bool is_wall = id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE ||
                             id == CLOCK_REALTIME_ALARM || id == CLOCK_TAI;
        struct timespec step = {0};
        if (id == 10) {
            BT_CHECK(clock_gettime(id, &step) == -1 && errno == EINVAL);
            continue;
        }
        BT_CHECK(nanoseconds_on(id) == bt_now() + BT_SECONDS(is_wall ? EPOCH : 0));
        BT_CHECK(clock_getres(id, &step) == 0 && step.tv_nsec == 1);
    }
    struct timeval day;
    struct timespec standard;
    struct tms units;
    struct rusage usage;
    BT_CHECK(gettimeofday(&day, NULL) == 0 && day.tv_sec == EPOCH + 61 && day.tv_usec == 500000);
    BT_CHECK(timespec_get(&standard, TIME_UTC) == TIME_UTC && standard.tv_sec == EPOCH + 61);
    BT_CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &standard) == 0 && standard.tv_sec == 61);
    BT_CHECK(clock() == 61500 * (CLOCKS_PER_SEC / 1000));
    BT_CHECK(times(&units) == 6150 && units.tms_utime == 6150 && sysconf(_SC_CLK_TCK) == 100);
    BT_CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_utime.tv_sec == 61);

    char text[64];
    const time_t now = time(NULL);
    strftime(text, sizeof text, "%F %T %Z", localtime(&now));
    BT_CHECK(strcmp(text, "2025-01-01 00:01:01 UTC") == 0, "%s", text);
    BT_CHECK(mktime(localtime(&now)) == now);
}

static void sleep_until_ten_past(void *woke)
{
    const struct timespec deadline = {EPOCH + 10, 0};
    BT_CHECK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL) == 0);
    BT_CHECK(time(NULL) == EPOCH + 10 && nanoseconds_on(CLOCK_MONOTONIC) == bt_now());
    *(bt_time *)woke = bt_now();
}

BT_TEST(only_a_nodes_wall_clock_is_skewed)
{
    bt_time woke = 0;
    bt_node *node = bt_node_start("late", sleep_until_ten_past, &woke);
    bt_advance(BT_SECONDS(1));
    bt_node_skew(node, BT_SECONDS(-5));
    bt_advance(BT_SECONDS(20));
    BT_CHECK(woke == BT_SECONDS(15) && time(NULL) == EPOCH + 21);
}

#define CHECK_TAKES(duration, call)                                                                \
    do {                                                                                           \
        const bt_time before = bt_now();                                                           \
        BT_CHECK((call) == 0);                                                                     \
        BT_CHECK(bt_now() - before == (duration));                                                 \
    } while (0)

BT_TEST(sleeps_are_virtual)
{
    const struct timespec time = {3, 7};
    struct timeval wait = {1, 2000001};
    CHECK_TAKES(BT_SECONDS(86400), sleep(86400));
    CHECK_TAKES(BT_US(2500000), usleep(2500000));
    CHECK_TAKES(BT_SECONDS(3) + 7, nanosleep(&time, NULL));
    CHECK_TAKES(BT_SECONDS(3) + 7, thrd_sleep(&time, NULL));
    CHECK_TAKES(BT_SECONDS(3) + 7, clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL));
    CHECK_TAKES(0, clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL));
    CHECK_TAKES(BT_MS(1250), poll(NULL, 0, 1250));
    CHECK_TAKES(BT_SECONDS(3) + 7, ppoll(NULL, 0, &time, NULL));
    CHECK_TAKES(BT_US(3000001), select(0, NULL, NULL, NULL, &wait));
    CHECK_TAKES(BT_SECONDS(3) + 7, pselect(0, NULL, NULL, NULL, &time, NULL));
    CHECK_TAKES(0, sched_yield());
    BT_CHECK(nanosleep(&(struct timespec){0, -1}, NULL) == -1 && errno == EINVAL);
}

BT_TEST(the_machine_is_the_same_everywhere, .mode = BT_EXHAUSTIVE)
{
    struct utsname names;
    struct sysinfo system;
    cpu_set_t processors;
    BT_CHECK(getpid() == 4242 && gettid() == 4242 && getppid() == 4241 && getuid() == 1000);
    BT_CHECK(uname(&names) == 0 && strcmp(names.nodename, "test") == 0);
    BT_CHECK(sysinfo(&system) == 0 && system.uptime == 0);
    BT_CHECK(sched_getaffinity(0, sizeof processors, &processors) == 0);
    BT_CHECK(CPU_COUNT(&processors) == 4 && sched_getcpu() == 0 && get_nprocs() == 4);
    BT_CHECK(sysconf(_SC_NPROCESSORS_ONLN) == 4 && sysconf(_SC_PHYS_PAGES) == 4 << 20);
    BT_CHECK(sysconf(_SC_OPEN_MAX) == 1024 && sysconf(_SC_PAGESIZE) == PAGE);
    BT_CHECK(*(const unsigned char *)getauxval(AT_RANDOM) == 0x5a);
    BT_CHECK(strcmp(setlocale(LC_ALL, ""), "C") == 0);
    BT_CHECK(!isatty(STDOUT_FILENO) && getchar() == EOF);
}

static void draw_from_each(uint64_t *values)
{
    struct stat status;
    const int device = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    FILE *stream = fopen("/dev/random", "rb");
    BT_CHECK(fstat(device, &status) == 0 && S_ISCHR(status.st_mode));
    BT_CHECK(read(device, &values[0], 8) == 8 && fread(&values[1], 8, 1, stream) == 1);
    BT_CHECK(close(device) == 0 && fclose(stream) == 0);
    BT_CHECK(getrandom(&values[2], 8, 0) == 8 && getentropy(&values[3], 8) == 0);
    BT_CHECK(syscall(SYS_getrandom, &values[4], 8, 0) == 8);
    values[5] = arc4random();
    values[6] = (uint64_t)rand();
    values[7] = (uint64_t)random();
    values[8] = (uint64_t)lrand48();
    values[9] = (uint64_t)(drand48() * 1e15);
}

BT_TEST(draws_follow_the_seed, .mode = BT_FUZZ, .runs = 5)
{
    uint64_t values[SOURCE_COUNT];
    draw_from_each(values);
    for (int at = 0; at < SOURCE_COUNT; at++) {
        bt_outcome("source %d gave %lu", at, values[at]);
    }
}

static void draw_maybe(void *draws)
{
    uint64_t values[SOURCE_COUNT];
    if (*(const int64_t *)draws != 0) {
        draw_from_each(values);
        srand(3);
    }
}

static void draw_and_tell(void *unused)
{
    (void)unused;
    uint64_t values[SOURCE_COUNT];
    uint64_t all = 0;
    draw_from_each(values);
    for (int at = 0; at < SOURCE_COUNT; at++) {
        all = all * 31 + values[at];
    }
    bt_outcome("b drew %lu", all);
}

BT_TEST(a_draw_on_one_node, .mode = BT_EXHAUSTIVE)
{
    int64_t draws = bt_choose(NULL, 0, 1);
    bt_node_start("a", draw_maybe, &draws);
    bt_node_start("b", draw_and_tell, NULL);
    bt_settle();
}

static void note_first_draw(void *draws)
{
    int *both = draws;
    both[both[0] != 0] = rand();
    srand(1);
}

BT_TEST(a_restart_draws_afresh, .runs = 20)
{
    int draws[2] = {0};
    bt_node *node = bt_node_start("a", note_first_draw, draws);
    bt_settle();
    bt_node_restart(node);
    bt_settle();
    BT_CHECK(draws[0] != draws[1] && draws[1] != 1804289383);
}

/* The values are glibc's. */
BT_TEST(a_given_seed_keeps_its_meaning)
{
    static char table[64];
    srand(1);
    BT_CHECK(rand() == 1804289383);
    char *before = initstate(5, table, sizeof table);
    random();
    BT_CHECK(setstate(before) == table && random() == 846930886);
    srand48(1);
    BT_CHECK(lrand48() == 89400484);
}

BT_TEST(seeded_from_the_date, .runs = 200)
{
    srand((unsigned)(time(NULL) ^ getpid()));
    const int first = rand();
    srand((unsigned)(time(NULL) ^ getpid()));
    BT_CHECK(rand() == first);
    bt_outcome("%d", first % 3);
}

BT_TEST(seeded_from_the_uptime, .runs = 20)
{
    srand((unsigned)nanoseconds_on(CLOCK_MONOTONIC));
}

BT_TEST(heap_order, .mode = BT_FUZZ, .runs = 100)
{
    const unsigned char *first = malloc(24);
    const unsigned char *second = malloc(24);
    bt_outcome(first < second ? "rising" : "falling");
}

static _Thread_local int per_thread = 7;
static int *early_block, *early_mapping;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int bumps;
static char big[4 << 20];

__attribute__((constructor)) static void prepare(void)
{
    early_block = calloc(1, sizeof *early_block);
    early_mapping = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void bump(void)
{
    bumps++;
}

BT_TEST(each_run_starts_afresh, .mode = BT_FUZZ, .runs = 600)
{
    static char words[] = "a b c";
    pthread_key_t key;
    struct sigaction action;
    sigset_t all, mask;
    void *frames[8];
    BT_CHECK(errno == 0 && per_thread++ == 7 && bumps == 0);
    BT_CHECK((*early_block)++ == 0 && (*early_mapping)++ == 0);
    BT_CHECK(big[bt_random("page", sizeof big / PAGE) * PAGE]++ == 0);
    BT_CHECK(pthread_once(&once, bump) == 0 && bumps == 1);
    BT_CHECK(strcmp(words, "a b c") == 0 && strtok(words, " ") == words);
    BT_CHECK(getenv("LEFT_BEHIND") == NULL && setenv("LEFT_BEHIND", "1", 0) == 0);
    BT_CHECK(strcmp(getenv("LEFT_BEHIND"), "1") == 0);
    BT_CHECK(getenv("PATH") != NULL && unsetenv("PATH") == 0);
    BT_CHECK(pthread_key_create(&key, NULL) == 0 && pthread_getspecific(key) == NULL);
    BT_CHECK(pthread_setspecific(key, words) == 0);
    BT_CHECK(uselocale(newlocale(LC_ALL_MASK, "C", NULL)) == LC_GLOBAL_LOCALE);
    BT_CHECK(sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &action) == 0);
    BT_CHECK(action.sa_handler == SIG_DFL && raise(SIGPIPE) == 0);
    sigfillset(&all);
    BT_CHECK(sigprocmask(SIG_SETMASK, &all, &mask) == 0 && !sigismember(&mask, SIGINT));
    uint16_t float_status = 0;
    volatile long double third = 1;
    __asm__ volatile("fnstsw %0" : "=a"(float_status));
    BT_CHECK((float_status & 0x3f) == 0 && (third /= 3) < 1);
    BT_CHECK(backtrace(frames, 8) > 0);
    bt_outcome("key %u, descriptor %d", key, open("/dev/null", O_WRONLY));
    errno = EIO;
}

BT_TEST(mappings_are_undone, .mode = BT_FUZZ, .runs = 50)
{
    char *pages = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    BT_CHECK(mprotect(pages, 3 * PAGE, PROT_READ | PROT_WRITE) == 0 && pages[0] == 0);
    pages[0] = pages[PAGE] = 1;
    BT_CHECK(madvise(pages + PAGE, PAGE, MADV_DONTNEED) == 0 && pages[PAGE] == 0);
    pages = mremap(pages, 3 * PAGE, 300 * PAGE, MREMAP_MAYMOVE);
    BT_CHECK(pages[0] == 1 && pages[299 * PAGE]++ == 0 && munmap(pages, PAGE) == 0);
    char *block = aligned_alloc(PAGE, PAGE);
    block[0] = 1;
    BT_CHECK(mprotect(block, PAGE, PROT_NONE) == 0);
    bt_outcome("%p", (void *)pages);
}

BT_TEST(address_space_is_used_again)
{
    const size_t size = (size_t)64 << 30;
    char *kept = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *older = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *kept = 1;
    for (int round = 0; round < 200; round++) {
        char *newer = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        BT_CHECK(newer != MAP_FAILED && munmap(older, size) == 0 && *kept == 1);
        older = newer;
    }
}

static void wander(void *unused)
{
    (void)unused;
    for (int step = 0; step < 3; step++) {
        printf("%p %d %ld\n", malloc(8), rand(), (long)nanoseconds_on(CLOCK_REALTIME));
        usleep(arc4random_uniform(3));
    }
}

BT_TEST(addresses, .mode = BT_EXHAUSTIVE)
{
    int local = 0;
    setenv("ANOTHER", "1", 1);
    bt_outcome("%p %p %p %p", (void *)&local, malloc(900), (void *)early_block, (void *)stdout);
}

/* About one run in 700 fails. */
BT_TEST(sweep, .mode = BT_FUZZ, .runs = 20000)
{
    const uint32_t mark = arc4random_uniform(700);
    bt_task *other = bt_spawn("other", wander, NULL);
    wander(NULL);
    bt_join(other);
    BT_CHECK(mark != 0);
}

BT_TEST(output)
{
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    printf("one %d\n", 1);
    puts("two");
    putc('3', stdout);
    bt_sleep(1);
    fprintf(stderr, "%300s\n", "four");
    BT_CHECK(write(STDOUT_FILENO, "five\n", 5) == 5);
    errno = ENOENT;
    perror("missing");
    BT_CHECK(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
    fputs("silenced", stderr);
    fputs("six\n", fdopen(STDOUT_FILENO, "w"));
    abort();
}

static void print_with_libc(char *text, size_t size, const void *value)
{
    printf("printing\n");
    snprintf(text, size, "%d %d %u", *(const int *)value, rand(), arc4random());
}

BT_TYPE(noisy, int, print_with_libc);

/* Only a recording prints the watch, and it must still be the run that failed. */
BT_TEST(a_printer_disturbs_nothing)
{
    static int steps;
    bt_watch_as("steps", &steps, &noisy_type);
    for (; steps < 3; steps++) {
        printf("%d %u\n", rand(), arc4random());
        bt_yield();
    }
    abort();
}

struct padded {
    char flag;
    int64_t count;
};

static void answer(void *unused)
{
    (void)unused;
    bt_message message;
    BT_CHECK(bt_receive(&message, BT_FOREVER));
}

BT_TEST(padding, .mode = BT_FUZZ, .runs = 50)
{
    struct padded *on_heap = malloc(sizeof *on_heap);
    struct padded on_stack;
    on_heap->flag = on_stack.flag = 1;
    on_heap->count = on_stack.count = 2;
    bt_node *peer = bt_node_start("peer", answer, NULL);
    bt_send(peer, "heap", on_heap, sizeof *on_heap);
    bt_send(peer, "stack", &on_stack, sizeof on_stack);
    bt_settle();
}

BT_TEST(a_large_local, .mode = BT_FUZZ, .runs = 5)
{
    volatile char local[1 << 20];
    local[0] = local[sizeof local - 1] = 1;
    BT_CHECK(local[0] == 1);
}

static char global_bytes[3 * PAGE];

BT_TEST(allowed_reads, .mode = BT_FUZZ, .runs = 300)
{
    char local[100000];
    char *const places[] = {global_bytes + PAGE, malloc(4), local};
    int descriptor = -1;
    const char *mapped = NULL;
    time_t real = 0;
    BT_CHECK(global_bytes[PAGE] == 0);
    bt_allow("open the program", descriptor = open("/proc/self/exe", O_RDONLY));
    for (size_t at = 0; at < 3; at++) {
        bt_allow("read its header", BT_CHECK(pread(descriptor, places[at], 4, 0) == 4));
        BT_CHECK(memcmp(places[at], "\177ELF", 4) == 0);
    }
    bt_allow("map it", mapped = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, descriptor, 0));
    bt_allow("print the date", printf("%ld\n", (long)(real = time(NULL))));
    bt_allow("move", BT_CHECK(access("self", F_OK) != 0 && chdir("/proc") == 0));
    BT_CHECK(mapped[1] == 'E' && real != time(NULL));
    bt_outcome("descriptor %d at %p", descriptor, (const void *)mapped);
}
