/* Tasks that are killed inside a function that libc has called, with a lock of libc's in hand. */
#include <backtick.h>

#include <fcntl.h>
#include <link.h>
#include <printf.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void (*work)(void), (*pause_inside)(void);
static FILE *stream;
static int points;

static void *work_in_thread(void *unused)
{
    work();
    return unused;
}

static void boot(void *unused)
{
    pthread_t thread;
    BT_CHECK(pthread_create(&thread, NULL, work_in_thread, unused) == 0);
    work();
    pthread_join(thread, NULL);
}

static void crash_during(void (*function)(void), void (*way_to_pause)(void))
{
    work = function;
    pause_inside = way_to_pause;
    bt_node_start("a", boot, NULL);
    bt_node_start("b", boot, NULL);
    bt_offer_faults(.crashes = 2);
    bt_advance(BT_SECONDS(1));
    work();
}

static void in_a_system_call(void)
{
    usleep(100);
}

static void in_the_engine(void)
{
    bt_sleep(BT_US(100));
}

static void at_an_access(void)
{
    for (int count = 0; count < 5; count++) {
        __atomic_fetch_add(&points, 1, __ATOMIC_SEQ_CST);
    }
}

static void on_the_disk(void)
{
    const int file = creat("state", 0600);
    BT_CHECK(write(file, "x", 1) == 1 && fsync(file) == 0 && close(file) == 0);
}

static void by_crashing_itself(void)
{
    static bool has_crashed;
    if (!has_crashed && strcmp(bt_node_name(bt_node_self()), "test") != 0) {
        has_crashed = true;
        bt_node_restart(bt_node_self());
    }
}

static ssize_t put(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    pause_inside();
    return (ssize_t)size;
}

static ssize_t get(void *cookie, char *bytes, size_t size)
{
    (void)cookie, (void)size;
    pause_inside();
    *bytes = 'x';
    return 1;
}

static void open_stream(const char *mode)
{
    stream = fopencookie(NULL, mode, (cookie_io_functions_t){.read = get, .write = put});
}

static void print(void)
{
    BT_CHECK(fprintf(stream, "%d\n", 1) == 2 && fflush(stream) == 0 && !ferror(stream));
}

static void scan(void)
{
    BT_CHECK(fgetc(stream) == 'x');
}

static int visit(struct dl_phdr_info *module, size_t size, void *prints)
{
    (void)module, (void)size;
    prints != NULL ? print() : pause_inside();
    return 0;
}

static void list_modules(void)
{
    dl_iterate_phdr(visit, NULL);
}

static void print_modules(void)
{
    dl_iterate_phdr(visit, &stream);
}

#define FUZZED(name) BT_TEST(name, .mode = BT_FUZZ, .runs = 150)
#define WRITING(way)                                                                               \
    FUZZED(writing_##way)                                                                          \
    {                                                                                              \
        open_stream("w");                                                                          \
        crash_during(print, way);                                                                  \
    }

WRITING(in_a_system_call)
WRITING(in_the_engine)
WRITING(at_an_access)
WRITING(on_the_disk)
WRITING(by_crashing_itself)

FUZZED(writing_unbuffered)
{
    open_stream("w");
    setbuf(stream, NULL);
    crash_during(print, in_the_engine);
}

FUZZED(reading)
{
    open_stream("r");
    crash_during(scan, in_a_system_call);
}

FUZZED(listing_modules)
{
    crash_during(list_modules, in_the_engine);
}

FUZZED(two_calls_deep)
{
    open_stream("w");
    crash_during(print_modules, in_a_system_call);
}

static int print_slowly(FILE *out, const struct printf_info *format, const void *const *arguments)
{
    (void)out, (void)format, (void)arguments;
    pause_inside();
    return 0;
}

static int takes_nothing(const struct printf_info *format, size_t count, int *types, int *sizes)
{
    (void)format, (void)count, (void)types, (void)sizes;
    return 0;
}

static void print_own_format(void)
{
    const char *volatile format = "%W%W%d";
    BT_CHECK(fprintf(stream, format, 1) == 1);
}

FUZZED(in_a_format)
{
    open_stream("w");
    register_printf_specifier('W', print_slowly, takes_nothing);
    crash_during(print_own_format, in_the_engine);
}

static int calls;

static int count_call(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    calls++;
    pause();
    calls++;
    return 0;
}

static void count_modules(void *unused)
{
    dl_iterate_phdr(count_call, unused);
    calls++;
}

static void cancel_once_settled(void (*function)(void *))
{
    bt_task *task = bt_spawn("task", function, NULL);
    bt_advance(BT_SECONDS(1));
    bt_cancel(task);
}

BT_TEST(no_more_of_the_program_runs, .mode = BT_PLAIN)
{
    cancel_once_settled(count_modules);
    pause_inside = in_the_engine;
    list_modules();
    BT_CHECK(calls == 1);
}

static void *tree;

static int compare(const void *left, const void *right)
{
    pause();
    return strcmp(left, right);
}

static void delete_another(void *unused)
{
    (void)unused;
    tsearch("kept", &tree, compare);
    tdelete("other", &tree, compare);
}

BT_TEST(a_search_is_not_finished, .mode = BT_PLAIN)
{
    cancel_once_settled(delete_another);
    BT_CHECK(tree != NULL);
}

static int ends[2];
static pthread_t reader;

static void stay(int number)
{
    (void)number;
    calls++;
    pause();
}

static void read_pipe(void *unused)
{
    (void)unused;
    reader = pthread_self();
    fgetc(stream);
}

BT_TEST(in_a_handler, .mode = BT_PLAIN)
{
    signal(SIGUSR1, stay);
    BT_CHECK(pipe(ends) == 0 && (stream = fdopen(ends[0], "r")) != NULL);
    bt_task *task = bt_spawn("task", read_pipe, NULL);
    bt_settle();
    pthread_kill(reader, SIGUSR1);
    bt_settle();
    bt_cancel(task);
    BT_CHECK(calls == 1 && write(ends[1], "x", 1) == 1 && fgetc(stream) == 'x' && !ferror(stream));
}
