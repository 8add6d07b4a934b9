/* A test for each family of calls. Each does about SIZE operations in a run. */
#include <backtick.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#ifndef SIZE
#define SIZE 10000
#endif
#define REPEAT(count) for (int64_t at = 0; at < (count); at++)

static int64_t total;

static void count_one(void *unused)
{
    (void)unused;
    total++;
}

/* Up to a second, in no order. */
static bt_time scattered(int64_t index)
{
    return BT_US(1 + index * 7919 % 1000003);
}

BT_TEST(tasks_in_turn)
{
    REPEAT(SIZE) bt_join(bt_spawn("task", count_one, NULL));
}

static void yield_often(void *unused)
{
    (void)unused;
    REPEAT(100) bt_yield();
}

BT_TEST(tasks_at_once)
{
    REPEAT(SIZE / 100) bt_spawn("task", yield_often, NULL);
    bt_settle();
}

BT_TEST(timers_sleeping)
{
    REPEAT(SIZE) bt_sleep(BT_MS(1));
}

BT_TEST(timers_pending)
{
    REPEAT(SIZE) bt_after("timer", scattered(at), count_one, NULL);
    bt_advance(BT_SECONDS(2));
    BT_CHECK(total == SIZE);
}

BT_TEST(timers_cancelled)
{
    static bt_timer *timers[SIZE];
    REPEAT(SIZE) timers[at] = bt_after("timer", scattered(at), count_one, NULL);
    REPEAT(SIZE) bt_timer_cancel(timers[at]);
}

struct pair {
    int64_t key, value;
};
BT_STRUCT(pair, key, value);

static bt_batch *batch;

static void count_batch(void *unused)
{
    (void)unused;
    total += (int64_t)bt_batch_items(batch).count;
}

static bt_stream *new_pairs(enum bt_ordering ordering)
{
    return bt_stream_new("pairs", &pair_type, ordering);
}

static void push_pairs(bt_stream *stream)
{
    REPEAT(SIZE) bt_push(stream, BT_ITEMS(struct pair, {at / 100, at}));
}

static void buffer_batch(enum bt_ordering ordering)
{
    bt_stream *stream = new_pairs(ordering);
    batch = bt_use_batch(bt_slice_new("slice", count_batch, NULL), "batch", stream);
    push_pairs(stream);
}

static void drain_batch(enum bt_ordering ordering)
{
    buffer_batch(ordering);
    bt_settle();
    BT_CHECK(total == SIZE);
}

BT_TEST(streams_ordered)
{
    drain_batch(BT_ORDERED);
}

BT_TEST(streams_keyed)
{
    drain_batch(BT_KEYED);
}

BT_TEST(streams_unordered)
{
    drain_batch(BT_UNORDERED);
}

BT_TEST(streams_hooked)
{
    const bt_hook hook = bt_hook_on("batch");
    buffer_batch(BT_ORDERED);
    REPEAT(SIZE) bt_release(hook, 1);
    bt_settle();
    BT_CHECK(total == SIZE);
}

BT_TEST(streams_order_point)
{
    bt_stream *stream = new_pairs(BT_UNORDERED);
    bt_stream *ordered = bt_assume_ordering("order", stream);
    push_pairs(stream);
    BT_CHECK(bt_collect(ordered).count == SIZE);
}

static void add_value(void *sum, const void *item)
{
    *(int64_t *)sum += ((const struct pair *)item)->value;
}

BT_TEST(streams_snapshots)
{
    bt_stream *stream = new_pairs(BT_ORDERED);
    bt_state *sum = bt_fold("sum", stream, &bt_i64, BT_INTS(0), add_value);
    bt_use_snapshot(bt_slice_new("slice", count_one, NULL), "snapshot", sum);
    push_pairs(stream);
    bt_settle();
}

static void receive_by_label(void *unused)
{
    (void)unused;
    bt_message message;
    REPEAT(SIZE) total += bt_receive_label(&message, at < SIZE / 2 ? "odd" : "even", BT_FOREVER);
}

static void send_all(bool reorder)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10), .reorder = reorder);
    bt_node *server = bt_node_start("server", receive_by_label, NULL);
    REPEAT(SIZE) bt_send(server, at % 2 == 0 ? "even" : "odd", &at, sizeof at);
    bt_advance(BT_SECONDS(1));
    BT_CHECK(total == SIZE);
}

BT_TEST(messages_in_order)
{
    send_all(false);
}

BT_TEST(messages_reordered)
{
    send_all(true);
}

BT_TEST(nodes_restarted)
{
    bt_node *node = bt_node_start("node", count_one, NULL);
    REPEAT(SIZE) bt_node_restart(node);
    bt_settle();
}

BT_TEST(choices)
{
    REPEAT(SIZE) total += bt_choose(NULL, 1, 2, 3);
}

BT_TEST(draws_and_faults)
{
    REPEAT(SIZE / 2) total += (int64_t)bt_random("die", 6) + bt_fault("fault");
}

static bool is_counting(void *unused)
{
    (void)unused;
    return total >= 0;
}

BT_TEST(annotations)
{
    bt_watch("total", &total);
    bt_always("counting", is_counting, NULL);
    while (++total < SIZE) {
        bt_log("at %ld", total);
        BT_SOMETIMES(total == 1, "the first");
        bt_yield();
    }
}

BT_TEST(files_appended)
{
    const int file = open("log", O_CREAT | O_RDWR | O_APPEND, 0600);
    REPEAT(SIZE) BT_CHECK(write(file, &at, sizeof at) > 0 && (at % 10 != 0 || fsync(file) == 0));
    REPEAT(SIZE) BT_CHECK(pread(file, &total, sizeof total, 8 * at) > 0 && total == at);
}

static const char *file_name(int64_t number)
{
    static char name[32];
    snprintf(name, sizeof name, "file%ld", number);
    return name;
}

BT_TEST(files_in_one_folder)
{
    REPEAT(SIZE / 10) BT_CHECK(close(creat(file_name(at), 0600)) == 0);
    REPEAT(SIZE / 10) BT_CHECK(unlink(file_name(at)) == 0);
}

BT_TEST(libc_malloc)
{
    static void *blocks[SIZE];
    REPEAT(SIZE) blocks[at] = malloc(1 + (size_t)at % 200);
    REPEAT(SIZE) free(blocks[at * 7919 % SIZE]);
}

BT_TEST(libc_mmap)
{
    static char *pages[SIZE / 100];
    REPEAT(SIZE / 100) pages[at] = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REPEAT(SIZE / 100) * pages[at] = 1;
    REPEAT(SIZE / 100) munmap(pages[at], 1);
}

BT_TEST(libc_clock_and_entropy)
{
    struct timespec time;
    REPEAT(SIZE / 2) clock_gettime(CLOCK_MONOTONIC, &time);
    REPEAT(SIZE / 2) BT_CHECK(getrandom(&total, sizeof total, 0) > 0);
}

BT_TEST(libc_printf)
{
    REPEAT(SIZE / 10) printf("line %ld\n", at);
}
