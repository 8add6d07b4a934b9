/* What a run may leave behind when it ends or reaches its limit, and what each is worth. */
#include <backtick.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static long counter;

static void take_both(void *reversed)
{
    const int first = reversed != NULL;
    pthread_mutex_lock(&locks[first]);
    bt_sleep(BT_MS(1));
    pthread_mutex_lock(&locks[!first]);
    pthread_mutex_unlock(&locks[!first]);
    pthread_mutex_unlock(&locks[first]);
}

static bt_task *start_cycle(void)
{
    bt_spawn("forward", take_both, NULL);
    return bt_spawn("backward", take_both, locks);
}

static void count(void *unused)
{
    (void)unused;
    counter++;
}

static bool never(void *unused)
{
    (void)unused;
    return false;
}

BT_TEST(cycle_at_the_end)
{
    start_cycle();
    bt_every("beat", BT_MS(10), count, NULL);
    bt_advance(BT_SECONDS(1));
}

BT_TEST(cycle_at_a_halt)
{
    start_cycle();
    bt_advance(BT_SECONDS(1));
    bt_halt("enough");
}

BT_TEST(cycle_before_a_check)
{
    start_cycle();
    bt_advance(BT_SECONDS(1));
    BT_CHECK(counter == 1, "known");
}

BT_TEST(cycle_at_the_limit)
{
    start_cycle();
    for (;; counter++) {
        bt_sleep(BT_MS(1));
    }
}

BT_TEST(cycle_behind_an_eventually)
{
    start_cycle();
    bt_eventually("done", never, NULL, BT_SECONDS(1));
}

static void read_then_lock(void *unused)
{
    (void)unused;
    pthread_rwlock_rdlock(&table);
    bt_sleep(BT_MS(1));
    pthread_mutex_lock(&locks[0]);
}

static void lock_then_write(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&locks[0]);
    bt_sleep(BT_MS(1));
    pthread_rwlock_wrlock(&table);
}

BT_TEST(cycle_through_a_reader)
{
    bt_spawn("reader", read_then_lock, NULL);
    bt_spawn("writer", lock_then_write, NULL);
    bt_advance(BT_SECONDS(1));
}

static void lock_then_join(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&locks[0]);
    bt_join(bt_spawn("child", take_both, NULL));
}

BT_TEST(cycle_through_a_join)
{
    bt_spawn("parent", lock_then_join, NULL);
    bt_advance(BT_SECONDS(1));
}

static void lock_files(void *reversed)
{
    flock(open(reversed != NULL ? "b" : "a", O_CREAT | O_RDWR, 0644), LOCK_EX);
    bt_sleep(BT_MS(1));
    flock(open(reversed != NULL ? "a" : "b", O_CREAT | O_RDWR, 0644), LOCK_EX);
}

BT_TEST(cycle_of_file_locks)
{
    bt_spawn("forward", lock_files, NULL);
    bt_spawn("backward", lock_files, locks);
    bt_advance(BT_SECONDS(1));
}

BT_TEST(two_cycles)
{
    start_cycle();
    bt_spawn("first", lock_files, NULL);
    bt_spawn("second", lock_files, locks);
    bt_advance(BT_SECONDS(1));
}

static void back_off(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&locks[1]);
    bt_sleep(BT_MS(1));
    if (pthread_mutex_timedlock(&locks[0], &(struct timespec){time(NULL) + 60, 0}) == 0) {
        pthread_mutex_unlock(&locks[0]);
    }
    pthread_mutex_unlock(&locks[1]);
}

BT_TEST(cycle_with_a_timeout)
{
    bt_spawn("patient", take_both, NULL);
    bt_spawn("hasty", back_off, NULL);
    bt_advance(BT_SECONDS(bt_nondet() ? 1 : 100));
}

BT_TEST(cycle_that_a_cancel_breaks)
{
    bt_task *victim = start_cycle();
    bt_advance(BT_SECONDS(1));
    bt_cancel(victim);
}

static void doze(void *unused)
{
    (void)unused;
    bt_sleep(BT_SECONDS(1));
}

static void listen_for_ever(void *unused)
{
    (void)unused;
    bt_receive_label(&(bt_message){0}, "commit", BT_FOREVER);
}

BT_TEST(left_over, .mode = BT_PLAIN)
{
    bt_spawn("dozer", doze, NULL);
    bt_spawn("dozer", doze, NULL);
    bt_node_start("n1", listen_for_ever, NULL);
    bt_after("alarm", BT_SECONDS(1), count, NULL);
    bt_timer_cancel(bt_after("cancelled", BT_SECONDS(1), count, NULL));
    bt_every("beat", BT_MS(1), count, NULL);
    bt_advance(BT_MS(5));
    bt_stream *input = bt_stream_new("input", &bt_i64, BT_ORDERED);
    bt_use_batch(bt_slice_new("slice", count, NULL), "batch", input);
    bt_push(input, BT_INTS(1));
}

BT_TEST(never_ran_after_a_wait)
{
    bt_sleep(1);
    bt_spawn("counter", count, NULL);
}

BT_TEST(ran_in_some_runs)
{
    bt_spawn("counter", count, NULL);
    if (!bt_nondet()) {
        bt_settle();
    }
}

BT_TEST(input_left_at_a_hook, .mode = BT_DETERMINISTIC)
{
    bt_hook_on("batch");
    bt_stream *input = bt_stream_new("input", &bt_i64, BT_ORDERED);
    bt_use_batch(bt_slice_new("slice", count, NULL), "batch", input);
    bt_push(input, BT_INTS(1));
}

BT_TEST(crashes_with_no_node)
{
    bt_offer_faults(.crashes = 1);
    bt_sleep(1);
}

BT_TEST(disk_errors_with_no_file)
{
    bt_node_start("n1", doze, NULL);
    bt_offer_faults(.crashes = 1, .disk_errors = 1);
    bt_settle();
}

static bool is_not_one(const bt_choices *choices)
{
    return bt_chosen(choices, "n") != 1;
}

static bool is_not_two(const bt_choices *choices)
{
    return bt_chosen(choices, "n") != 2;
}

static void add_one(void)
{
    counter++;
}

static void times_ten(void)
{
    counter *= 10;
}

BT_TEST(options_given_twice, .assume = is_not_one, .setup = add_one, .assume = is_not_two,
        .setup = times_ten)
{
    bt_outcome("n=%d counter=%ld", (int)bt_choose("n", 1, 2, 3), counter);
}

BT_TEST(order_of_addresses)
{
    void *first = malloc(32);
    void *second = malloc(32);
    BT_CHECK((uintptr_t)first < (uintptr_t)second, "descending");
    free(first);
    free(second);
}

BT_TEST(ascending_addresses)
{
    void *first = malloc(32);
    void *second = malloc(32);
    BT_CHECK((uintptr_t)first > (uintptr_t)second, "ascending");
    free(first);
    free(second);
}

BT_TEST(eventually_names_who_waits)
{
    bt_node_start("follower", listen_for_ever, NULL);
    bt_every("beat", BT_MS(50), count, NULL);
    bt_eventually("commit", never, NULL, BT_SECONDS(5));
}

BT_TEST(sleeps_for_ever, .mode = BT_PLAIN)
{
    for (;;) {
        bt_sleep(1);
    }
}

BT_TEST(toggles_for_ever, .mode = BT_PLAIN)
{
    for (;; counter = (counter + 1) % 7) {
        bt_yield();
    }
}

BT_TEST(counts_on_its_stack, .mode = BT_PLAIN)
{
    for (int left = 10000000; left > 0; left--) {
        bt_yield();
    }
}

BT_TEST(counts_in_a_global, .mode = BT_PLAIN)
{
    while (++counter < 10000000) {
        bt_yield();
    }
}

BT_TEST(counts_on_the_heap, .mode = BT_PLAIN)
{
    long *cell = calloc(1, sizeof *cell);
    while (++*cell < 10000000) {
        bt_yield();
    }
    free(cell);
}

BT_TEST(counts_in_node_memory, .mode = BT_PLAIN)
{
    long *cell = bt_node_memory(bt_node_self(), sizeof *cell);
    while (++*cell < 10000000) {
        bt_yield();
    }
}

BT_TEST(counts_in_a_mapping, .mode = BT_PLAIN)
{
    long *cell = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (++*cell < 10000000) {
        bt_yield();
    }
}

BT_TEST(counts_in_a_thread_local, .mode = BT_PLAIN)
{
    static _Thread_local long own;
    while (++own < 10000000) {
        bt_yield();
    }
}

BT_TEST(draws_until_it_is_lucky, .mode = BT_PLAIN)
{
    srand48(1);
    while (lrand48() % 100000000 != 7) {
        bt_yield();
    }
}

BT_TEST(waits_for_a_late_hour, .mode = BT_PLAIN)
{
    while (bt_now() < BT_SECONDS(86400)) {
        bt_sleep(BT_MS(1));
    }
}

BT_TEST(advances_through_many_beats, .mode = BT_PLAIN)
{
    bt_every("beat", BT_MS(1), count, NULL);
    bt_advance(BT_SECONDS(86400));
}
