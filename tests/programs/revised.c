/* Bugs, each in several revisions. A revision is a test, so a script is turned on it by
 * changing the name. */
#include "components.h"

#include <string.h>

enum change {
    IDLE_TASK = 1 << 0,
    YIELD = 1 << 1,
    LOG = 1 << 2,
    DRAW = 1 << 3,
    REORDERED = 1 << 4,
    FIX = 1 << 5,
    HALF_FIX = 1 << 6,
};
static unsigned changes;

static void idle(void *unused)
{
    (void)unused;
    for (int turn = 0; turn < 3; turn++) {
        bt_yield();
    }
}

static void draw(void *unused)
{
    (void)unused;
    bt_sleep((bt_time)bt_random("jitter", 1000));
}

static void begin(unsigned wanted)
{
    changes = wanted;
    if (changes & IDLE_TASK) {
        bt_spawn("idle", idle, NULL);
    }
    if (changes & DRAW) {
        bt_node_start("bystander", draw, NULL);
    }
}

static void digress(void)
{
    if (changes & LOG) {
        bt_log("about to begin");
    }
    if (changes & YIELD) {
        bt_yield();
    }
}

#define REVISION(bug, name, wanted)                                                                \
    BT_TEST(bug##name)                                                                             \
    {                                                                                              \
        begin(wanted);                                                                             \
        bug();                                                                                     \
    }
#define REVISIONS(bug)                                                                             \
    REVISION(bug, , 0)                                                                             \
    REVISION(bug, _idle_task, IDLE_TASK)                                                           \
    REVISION(bug, _yield, YIELD)                                                                   \
    REVISION(bug, _log, LOG)                                                                       \
    REVISION(bug, _draw, DRAW)                                                                     \
    REVISION(bug, _reordered, REORDERED)                                                           \
    REVISION(bug, _all, IDLE_TASK | YIELD | LOG | DRAW | REORDERED)                                \
    REVISION(bug, _fixed, FIX)

/* A seat is booked twice if the slow agent looks just while the quick one is booking. The fix is a
 * lock. */
static struct {
    int bookings;
    bt_stream *key;
} seat;

static void book(void *delay)
{
    digress();
    for (intptr_t turn = 0; turn < (intptr_t)delay; turn++) {
        bt_yield();
    }
    if (changes & FIX) {
        bt_await(seat.key, NULL);
    }
    if (seat.bookings == 0) {
        bt_yield();
        seat.bookings++;
    }
    bt_push(seat.key, BT_INTS(1));
}

static void booking(void)
{
    seat.key = integers("key", BT_ORDERED);
    bt_push(seat.key, BT_INTS(1));
    bt_task *slow = changes & REORDERED ? bt_spawn("slow", book, (void *)3) : NULL;
    bt_task *quick = bt_spawn("quick", book, NULL);
    bt_join(slow != NULL ? slow : bt_spawn("slow", book, (void *)3));
    bt_join(quick);
    BT_CHECK(seat.bookings == 1, "booked twice");
}
REVISIONS(booking)

/* A read may see a version from before a write that was acknowledged. The fix holds each read until
 * the version that it needs is there. The half fix does so for all but the first. */
static struct {
    bt_stream *writes, *reads, *answers;
    bt_batch *batch;
    bt_snapshot *total;
    int64_t held;
} store;

static void serve(void *unused)
{
    (void)unused;
    const int64_t total = *(const int64_t *)bt_snapshot_value(store.total);
    const bt_items reads = bt_batch_items(store.batch);
    store.held = reads.count > 0 ? *(const int64_t *)reads.data : store.held;
    const bool is_careful = (changes & FIX) || ((changes & HALF_FIX) && store.held > 1);
    if (store.held > 0 && (!is_careful || total >= store.held)) {
        bt_push(store.answers, BT_INTS(total));
        store.held = 0;
    }
}

static void reading(void)
{
    store.writes = integers("writes", BT_ORDERED);
    store.reads = integers("reads", BT_ORDERED);
    store.answers = integers("answers", BT_ORDERED);
    bt_slice *slice = bt_slice_new("serve", serve, NULL);
    bt_state *total = bt_fold("sum", store.writes, &bt_i64, BT_INTS(0), add);
    store.total = changes & REORDERED ? bt_use_snapshot(slice, "total", total) : NULL;
    store.batch = bt_use_batch(slice, "asked", store.reads);
    store.total = store.total != NULL ? store.total : bt_use_snapshot(slice, "total", total);
    digress();
    for (int64_t written = 1; written <= 2; written++) {
        int64_t seen = 0;
        bt_push(store.writes, BT_INTS(1));
        bt_push(store.reads, BT_INTS(written));
        BT_CHECK(bt_await(store.answers, &seen) && seen == written, "a stale read");
    }
}
REVISIONS(reading)
REVISION(reading, _half_fixed, HALF_FIX)

/* The primary acknowledges a write that the backup may not have yet. The fix waits for its word. */
static struct {
    bt_node *client, *primary, *backup;
    bool has_copy;
} pair;

static void run_primary(void *unused)
{
    (void)unused;
    bt_message message;
    digress();
    bt_receive_label(&message, "write", BT_FOREVER);
    bt_send(pair.backup, "copy", NULL, 0);
    if (changes & FIX) {
        bt_receive_label(&message, "copied", BT_FOREVER);
    }
    bt_send(pair.client, "done", NULL, 0);
}

static void run_backup(void *unused)
{
    (void)unused;
    bt_message message;
    bt_receive_label(&message, "copy", BT_FOREVER);
    pair.has_copy = true;
    if (changes & FIX) {
        bt_send(pair.primary, "copied", NULL, 0);
    }
}

static void start_pair(void)
{
    pair.client = bt_node_self();
    pair.backup = changes & REORDERED ? bt_node_start("n2", run_backup, NULL) : NULL;
    pair.primary = bt_node_start("n1", run_primary, NULL);
    pair.backup = pair.backup != NULL ? pair.backup : bt_node_start("n2", run_backup, NULL);
}

static void copying(void)
{
    bt_message message;
    start_pair();
    bt_send(pair.primary, "write", NULL, 0);
    bt_receive_label(&message, "done", BT_FOREVER);
    BT_CHECK(pair.has_copy, "acknowledged too soon");
}
REVISIONS(copying)

/* One page among thousands is written in two halves, and a crash between them tears it. */
static bool is_torn;

static void write_pages(void *unused)
{
    (void)unused;
    for (int page = 1; page <= 2000; page++) {
        digress();
        is_torn = page == 1500;
        bt_sleep(BT_MS(1));
        is_torn = false;
        /* This yield is in every revision, so the script's counts include it. */
        bt_yield();
    }
}

static void tearing(void)
{
    bt_offer_faults(.crashes = 1);
    bt_node_start("n1", write_pages, NULL);
    bt_advance(BT_SECONDS(3));
    BT_CHECK(!is_torn, "a torn page");
}
REVISION(tearing, , 0)
REVISION(tearing, _yield, YIELD)

static bool is_raised;

static void raise_flag(void *unused)
{
    (void)unused;
    is_raised = true;
}

BT_TEST(spinning)
{
    bt_spawn("raiser", raise_flag, NULL);
    while (!is_raised) {
        bt_yield();
    }
}

static void note_turn(void *name)
{
    bt_log("%s", (const char *)name);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* Has a decision of every kind, for pins to be written for. */
BT_TEST(every_kind, .mode = BT_PLAIN)
{
    bt_spawn("first", note_turn, "first");
    bt_spawn("second", note_turn, "second");
    bt_log("%d %d %d", (int)bt_choose(NULL, 1, 2, 3), (int)bt_random("die", 1000),
           bt_fault("disk full"));
    const struct observer *observer = observer_new(BT_UNORDERED);
    bt_push(observer->in, BT_INTS(1, 2));
    bt_push(sum_new("prefix")->in, BT_INTS(1, 2, 3));
    const struct batcher *bag =
        batcher_new("subset", integers("in", BT_UNORDERED), do_nothing, BT_ORDERED);
    bt_use_ordering(bag->batch, "shuffle");
    bt_push(bag->in, BT_INTS(10, 20, 30));
    bt_settle();
    bt_network(.latency_max = BT_MS(1), .drop = 0.1, .duplicate = 0.1);
    bt_offer_faults(.crashes = 1, .partitions = 1, .stall_max = BT_MS(5));
    start_pair();
    bt_send(pair.primary, "write", NULL, 0);
    bt_advance(BT_SECONDS(1));
}
