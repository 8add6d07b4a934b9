/* Tests whose `.boot` leaves as much alive as it can. They print all that they come to see, which
 * is part of a run's hashes. */
#include <backtick.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    PAGES = 16,
    SIZE = PAGES * PAGE
};

static unsigned char *map(int flags, int descriptor)
{
    unsigned char *start = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    BT_CHECK(start != MAP_FAILED);
    return start;
}

static void scribble(unsigned char *bytes)
{
    bytes[bt_random("n", PAGES) * PAGE] += 1 + bt_random("n", 9);
}

static void show(const char *label, const unsigned char *bytes)
{
    unsigned sum = 0;
    for (size_t at = 0; at < SIZE; at += PAGE) {
        sum = sum * 31 + bytes[at];
    }
    dprintf(STDOUT_FILENO, "%s %u\n", label, sum);
}

static struct {
    unsigned char *own, *shared, *mapped;
    int file, sockets[2];
    pid_t child;
} family;

static void serve_parent(void)
{
    for (char order; read(family.sockets[1], &order, 1) == 1 && order != 'q';) {
        scribble(family.own);
        scribble(family.shared);
        show("child", family.own);
        BT_CHECK(write(family.sockets[1], &order, 1) == 1);
    }
    _exit(0);
}

static void ask_child(void)
{
    char order = 'w';
    BT_CHECK(write(family.sockets[0], &order, 1) == 1 && read(family.sockets[0], &order, 1) == 1);
}

static void start_family(void)
{
    family.file = open("mapped", O_RDWR | O_CREAT, 0600);
    BT_CHECK(ftruncate(family.file, SIZE) == 0);
    family.own = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    family.shared = map(MAP_SHARED | MAP_ANONYMOUS, -1);
    family.mapped = map(MAP_SHARED, family.file);
    scribble(family.own);
    scribble(family.mapped);
    BT_CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, family.sockets) == 0);
    family.child = fork();
    if (family.child == 0) {
        serve_parent();
    }
    ask_child();
    scribble(family.own);
    BT_SOMETIMES(true, "the family has started");
}

static void disturb_family(void)
{
    const size_t offset = bt_random("n", PAGES) * PAGE;
    switch (bt_random("n", 8)) {
    case 0:
        BT_CHECK(mmap(family.own + offset, PAGE, PROT_READ | PROT_WRITE,
                      MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
        break;
    case 1:
        BT_CHECK(madvise(family.own, offset, MADV_DONTNEED) == 0);
        break;
    case 2:
        BT_CHECK(ftruncate(family.file, (off_t)offset) == 0 && ftruncate(family.file, SIZE) == 0);
        break;
    case 3:
        scribble(family.mapped);
        break;
    case 4:
        scribble(family.own);
        break;
    default:
        ask_child();
    }
}

BT_TEST(family, .boot = start_family)
{
    for (int round = 0; round < 5; round++) {
        disturb_family();
        show("own", family.own);
        show("shared", family.shared);
        show("mapped", family.mapped);
    }
    if (bt_nondet()) {
        BT_CHECK(write(family.sockets[0], "q", 1) == 1 && wait(NULL) == family.child);
    }
    if (bt_nondet()) {
        BT_CHECK(munmap(family.own, SIZE) == 0 && munmap(family.shared, SIZE) == 0);
    }
}

static struct {
    pthread_mutex_t mutex;
    pthread_t threads[3];
    int count, unguarded;
} crew = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void *work(void *unused)
{
    for (int round = 0; round < 3; round++) {
        pthread_mutex_lock(&crew.mutex);
        free(malloc(16 + bt_random("n", 64)));
        dprintf(STDOUT_FILENO, "%d\n", ++crew.count);
        pthread_mutex_unlock(&crew.mutex);
        usleep(1000);
    }
    return unused;
}

static void start_crew(void)
{
    for (int at = 0; at < 3; at++) {
        pthread_create(&crew.threads[at], NULL, work, NULL);
    }
    usleep(500);
}

BT_TEST(threads, .boot = start_crew)
{
    for (int at = 0; at < 3; at++) {
        pthread_join(crew.threads[at], NULL);
    }
    BT_CHECK(crew.count == 9);
}

static bt_node *keeper, *ticker;

static void keep(void *unused)
{
    (void)unused;
    const int file = open("log", O_RDWR | O_CREAT | O_APPEND, 0600);
    dprintf(STDOUT_FILENO, "the log has %ld bytes\n", (long)lseek(file, 0, SEEK_END));
    for (bt_message message; bt_receive(&message, BT_FOREVER);) {
        BT_CHECK(write(file, message.data, message.size) > 0);
    }
}

static void start_nodes(void)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(9));
    keeper = bt_node_start("keeper", keep, NULL);
    ticker = bt_node_exec("ticker", .ready_output = "1",
                          .run = "while :; do echo x >>ticks; wc -l <ticks; sleep 0.03; done");
    bt_node_await(ticker);
}

static void send_first(void)
{
    bt_send(keeper, "entry", "one", 3);
}

BT_TEST(nodes, .boot = start_nodes, .boot = send_first)
{
    bt_offer_faults(.kills = 1, .crashes = 1, .until = bt_now() + BT_MS(40));
    bt_send(keeper, "entry", "two", 3);
    bt_sleep(BT_MS(50));
}

static int64_t early;
static uint64_t drawn;

static void choose_early(void)
{
    early = bt_choose(NULL, 0, 1);
    drawn = bt_random("n", UINT32_MAX);
}

BT_TEST(choices, .boot = choose_early)
{
    bt_outcome("%d then %d", (int)early, (int)bt_choose(NULL, 0, 1));
}

BT_TEST(draws, .boot = choose_early)
{
    bt_outcome("%llu", (unsigned long long)drawn);
}

static void *write_unguarded(void *unused)
{
    crew.unguarded = 1;
    sleep(1);
    return unused;
}

static void start_writer(void)
{
    pthread_create(&crew.threads[0], NULL, write_unguarded, NULL);
    usleep(500);
}

/* Only the shadow of the boot's accesses shows that these two are not ordered. */
BT_TEST(race, .boot = start_writer)
{
    if (bt_random("n", 4) == 0) {
        crew.unguarded = 2;
    }
}

BT_TEST(late)
{
    bt_node_exec("client", .run = "true", .is_client = true, .is_preloaded = true);
}
