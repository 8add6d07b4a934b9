/* Legal calls, drawn at random and made at awkward moments: from tasks, threads, timers, slices and
 * callbacks, on nodes that crash and stall. Nothing here may fail. */
#include <backtick.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NODE_COUNT = 3,
    HANDLE_COUNT = 4,
};

static bt_node *nodes[NODE_COUNT];
static bt_task *tasks[HANDLE_COUNT];
static bt_timer *timers[HANDLE_COUNT];
static bt_stream *stream;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static _Thread_local int own;
static int fuel = 150;

static size_t below(size_t bound)
{
    return (size_t)bt_random("chaos", bound);
}

static bt_time moment(void)
{
    return BT_MS(below(3));
}

static void act(void *unused);

static void *act_as_thread(void *unused)
{
    act(unused);
    return unused;
}

static void act_without_blocking(void)
{
    bt_node *node = nodes[below(NODE_COUNT)];
    const size_t slot = below(HANDLE_COUNT);
    const char *label = slot % 2 == 0 ? "even" : "odd";
    pthread_t thread = 0;
    switch (fuel-- > 0 ? below(11) : 99) {
    case 0:
        tasks[slot] = bt_spawn_on(node, "task", act, NULL);
        break;
    case 1:
        timers[slot] = bt_after(label, moment(), act, NULL);
        break;
    case 2:
        bt_timer_cancel(timers[slot]);
        timers[slot] = bt_every(label, BT_MS(1) + moment(), act, NULL);
        break;
    case 3:
        bt_timer_cancel(timers[slot]);
        break;
    case 4:
    case 5:
        bt_send_value(node, label, &bt_str, &label);
        break;
    case 6:
        bt_node_stall(node, moment());
        break;
    case 7:
        bt_push(stream, BT_INTS(fuel));
        break;
    case 8:
        pthread_cond_signal(&condition);
        sem_post(&semaphore);
        break;
    case 9:
        pthread_create(&thread, NULL, act_as_thread, NULL);
        break;
    case 10:
        bt_log("%d", fuel);
        printf("%p\n", malloc(slot * 100));
        break;
    default:
        break;
    }
}

static void wait_on_locks(void)
{
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_nsec += (long)moment();
    if (below(2) == 0) {
        pthread_mutex_lock(&mutex);
        pthread_cond_timedwait(&condition, &mutex, &soon);
        bt_sleep(moment());
        pthread_mutex_unlock(&mutex);
    } else {
        (below(2) == 0 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&rwlock);
        sem_timedwait(&semaphore, &soon);
        pthread_rwlock_unlock(&rwlock);
    }
}

static void act(void *unused)
{
    (void)unused;
    const int mine = own = fuel;
    bt_watch("mine", &mine);
    for (size_t left = 1 + below(8); left > 0 && fuel > 0; left--) {
        bt_node *node = nodes[below(NODE_COUNT)];
        bt_task *task = tasks[below(HANDLE_COUNT)];
        bt_message message;
        switch (below(16)) {
        case 0:
            bt_sleep(moment());
            break;
        case 1:
            bt_receive(&message, moment());
            break;
        case 2:
            bt_receive_label(&message, "odd", moment());
            break;
        case 3:
        case 4:
            wait_on_locks();
            break;
        case 5:
            task == NULL ? bt_settle() : bt_cancel(task);
            break;
        case 6:
            fuel--;
            below(3) == 0 ? bt_node_crash(node) : bt_node_restart(node);
            break;
        default:
            act_without_blocking();
        }
        BT_CHECK(own == mine);
    }
}

static void tick(void *unused)
{
    (void)unused;
    bt_node *node = nodes[below(NODE_COUNT)];
    act_without_blocking();
    if (below(8) == 0 && fuel-- > 0) {
        bt_node_restart(node);
    }
}

static void each(const void *item, void *unused)
{
    (void)item;
    (void)unused;
    act_without_blocking();
}

static void boot(void *unused)
{
    bt_use_batch(bt_slice_new("slice", tick, NULL), "batch", stream);
    bt_for_each(stream, each, NULL);
    act(unused);
}

static void run_chaos(void)
{
    sem_init(&semaphore, 0, 0);
    stream = bt_stream_new("stream", &bt_i64, BT_UNORDERED);
    bt_network(.latency_max = BT_MS(2), .drop = 0.1, .duplicate = 0.1, .reorder = below(2) == 0);
    bt_offer_faults(.crashes = 4, .partitions = 2, .stall_max = BT_MS(3), .until = BT_MS(20));
    static const char *const names[NODE_COUNT] = {"a", "b", "c"};
    for (size_t at = 0; at < NODE_COUNT; at++) {
        nodes[at] = bt_node_start(names[at], boot, NULL);
    }
    bt_advance(BT_MS(40));
    for (size_t at = 0; at < NODE_COUNT; at++) {
        bt_node_crash(nodes[at]);
    }
    BT_CHECK(pthread_mutex_trylock(&mutex) == 0 && pthread_rwlock_trywrlock(&rwlock) == 0);
}

BT_TEST(survives, .mode = BT_FUZZ, .runs = 1000)
{
    run_chaos();
}

/* Its failure is found without recording, and counts only if a recorded run repeats it. */
BT_TEST(repeats_when_recorded, .mode = BT_FUZZ, .runs = 1)
{
    (void)bt_choose("variant", 0, 1, 2, 3, 4, 5, 6, 7);
    for (int64_t skipped = 0; skipped < bt_choose("variant", 0, 1, 2, 3, 4, 5, 6, 7); skipped++) {
        below(2);
    }
    run_chaos();
    BT_CHECK(false, "the end");
}
