/* Nodes, links and offered faults. A test named passes_* checks itself under every schedule. */
#include <backtick.h>

#include <stdio.h>
#include <string.h>
#include <time.h>

static bt_node *a, *b;
static int boots, fired;
static struct {
    int numbers[64], count;
} got;

static void send_number(bt_node *to, const char *label, int64_t number)
{
    bt_send_value(to, label, &bt_i64, &number);
}

static void receive_all(void *label)
{
    for (bt_message message; bt_receive_label(&message, label, BT_FOREVER);) {
        BT_CHECK(label == NULL || strcmp(label, message.label) == 0);
        got.numbers[got.count++] = (int)*(const int64_t *)message.data;
    }
}

static bool got_in_order(void)
{
    for (int at = 1; at < got.count; at++) {
        if (got.numbers[at] <= got.numbers[at - 1]) {
            return false;
        }
    }
    return true;
}

static void fire(void *unused)
{
    (void)unused;
    fired++;
}

static void start_pair(void)
{
    a = bt_node_start("a", NULL, NULL);
    b = bt_node_start("b", receive_all, NULL);
    bt_network(.latency_min = BT_MS(10));
    bt_settle();
}

static void ping_b(void *unused)
{
    (void)unused;
    send_number(b, "ping", 1);
}

BT_TEST(cut_in_flight, .setup = start_pair)
{
    bt_spawn_on(a, "pinger", ping_b, NULL);
    bt_advance(BT_MS(5));
    bt_cut(a, b);
    bt_advance(BT_MS(15));
    bt_heal();
    bt_advance(BT_MS(100));
}

BT_TEST(one_way_cut, .setup = start_pair)
{
    bt_cut(b, a);
    bt_spawn_on(a, "pinger", ping_b, NULL);
    bt_advance(BT_MS(10));
    bt_partition(b, a);
    bt_spawn_on(a, "pinger", ping_b, NULL);
    bt_advance(BT_MS(10));
}

static void hoard(void *unused)
{
    int *memory = bt_node_memory(bt_node_self(), sizeof *memory);
    bt_message message;
    bt_log("boot with %d in memory", *memory);
    *memory = 7;
    if (boots++ == 0) {
        bt_after("timer", BT_MS(10), fire, NULL);
        bt_sleep(BT_MS(10));
        fire(unused);
    }
    BT_CHECK(!bt_receive(&message, BT_MS(50)));
}

BT_TEST(crash_and_restart)
{
    a = bt_node_start("a", hoard, NULL);
    send_number(a, "old", 1);
    bt_advance(BT_MS(5));
    bt_node_crash(a);
    BT_CHECK(!bt_node_is_up(a));
    send_number(a, "late", 2);
    bt_advance(BT_MS(1));
    bt_node_restart(a);
    bt_advance(BT_MS(100));
    BT_CHECK(fired == 0 && bt_node_is_up(a));
}

BT_TEST(stall, .setup = start_pair)
{
    bt_node_stall(b, BT_MS(30));
    bt_node_stall(b, BT_MS(20));
    send_number(b, "ping", 1);
    bt_advance(BT_MS(100));
}

static void count_out(void *unused)
{
    (void)unused;
    for (int number = 1; number <= 20; number++) {
        send_number(b, number % 2 == 0 ? "even" : "odd", number);
        bt_sleep(BT_MS(1));
    }
}

BT_TEST(passes_a_flapping_link_in_order, .setup = start_pair)
{
    bt_network(.latency_min = 0, .latency_max = BT_MS(5));
    bt_spawn_on(a, "counter", count_out, NULL);
    for (int flap = 0; flap < 5; flap++) {
        bt_sleep(BT_MS(3));
        bt_cut(a, b);
        bt_sleep(BT_MS(1));
        bt_heal();
    }
    bt_advance(BT_MS(100));
    BT_CHECK(got_in_order() && got.count < 20);
    BT_SOMETIMES(got.count > 10, "most arrive");
}

BT_TEST(passes_reordering, .setup = start_pair)
{
    bt_link(a, b, .latency_max = BT_MS(2), .reorder = true);
    bt_spawn_on(a, "counter", count_out, NULL);
    bt_advance(BT_MS(21));
    BT_CHECK(got.count == 20);
    BT_SOMETIMES(!got_in_order(), "overtaken");
}

BT_TEST(passes_loss_and_duplication, .setup = start_pair)
{
    bt_network(.drop = 0.3, .duplicate = 0.3);
    send_number(b, "ping", 1);
    bt_settle();
    BT_CHECK(got.count <= 2);
    BT_SOMETIMES(got.count == 0, "lost");
    BT_SOMETIMES(got.count == 1, "delivered");
    BT_SOMETIMES(got.count == 2, "duplicated");
}

BT_TEST(passes_certainties_and_the_latest_settings, .setup = start_pair)
{
    bt_link(bt_node_self(), b, .drop = 1);
    send_number(b, "ping", 1);
    bt_network(.duplicate = 1);
    send_number(b, "ping", 2);
    bt_settle();
    BT_CHECK(got.count == 2 && got.numbers[0] == 2 && got.numbers[1] == 2);
}

BT_TEST(passes_labels_and_timeouts)
{
    bt_message message;
    char text[] = "first";
    bt_send(bt_node_self(), "text", text, sizeof text);
    text[0] = 'F';
    bt_send(bt_node_self(), "empty", NULL, 0);
    BT_CHECK(bt_receive_label(&message, "empty", BT_FOREVER) && message.size == 0);
    BT_CHECK(!bt_receive_label(&message, "other", BT_MS(4)) && bt_now() == BT_MS(4));
    BT_CHECK(bt_receive(&message, 0) && message.from == bt_node_self());
    BT_CHECK(strcmp(message.data, "first") == 0 && strcmp(message.label, "text") == 0);
    BT_CHECK(!bt_receive(&message, 0));
}

static void receive_one(void *label)
{
    bt_message message;
    bt_receive_label(&message, label, BT_FOREVER);
    bt_outcome("%s got %s", label == NULL ? "any" : (char *)label, message.label);
}

BT_TEST(several_receivers, .mode = BT_EXHAUSTIVE)
{
    bt_spawn("any", receive_one, NULL);
    bt_spawn("red", receive_one, "red");
    bt_spawn("blue", receive_one, "blue");
    bt_settle();
    bt_send(bt_node_self(), "red", NULL, 0);
    bt_settle();
}

BT_TEST(passes_a_cancelled_receiver_losing_nothing)
{
    bt_task *first = bt_spawn("first", receive_all, NULL);
    bt_task *second = bt_spawn("second", receive_all, NULL);
    bt_settle();
    for (int number = 1; number <= 3; number++) {
        send_number(bt_node_self(), "number", number);
    }
    for (int turn = 0; turn < 2; turn++) {
        bt_yield();
    }
    bt_cancel(first);
    bt_cancel(second);
    const int before = got.count;
    bt_spawn("third", receive_all, "number");
    bt_settle();
    BT_CHECK(got.count == 3 && (before > 0 || got_in_order()));
}

static void crash_self(void *unused)
{
    bt_node_crash(bt_node_self());
    fire(unused);
}

BT_TEST(passes_a_node_crashing_itself, .setup = start_pair)
{
    bt_task *task = bt_spawn_on(b, "quitter", crash_self, NULL);
    send_number(b, "ping", 1);
    bt_join(task);
    bt_join(bt_spawn_on(b, "never", fire, NULL));
    bt_advance(BT_MS(20));
    BT_CHECK(!bt_node_is_up(b) && fired == 0 && got.count == 0);
}

static void restart_self(void *unused)
{
    bt_node_restart(bt_node_self());
    fire(unused);
}

static void boot_watchdog(void *unused)
{
    boots++;
    bt_every("watchdog", BT_MS(10), restart_self, unused);
    bt_every("watchdog", BT_MS(10), fire, unused);
}

BT_TEST(passes_a_restart_inside_a_timer)
{
    bt_node_start("a", boot_watchdog, NULL);
    bt_advance(BT_MS(35));
    BT_CHECK(boots == 4 && fired == 0);
}

static void beat(void *unused)
{
    bt_every("beat", BT_MS(10), fire, unused);
}

BT_TEST(passes_timers_catching_up_after_a_stall)
{
    a = bt_node_start("a", beat, NULL);
    bt_settle();
    bt_node_stall(a, BT_MS(35));
    bt_advance(BT_MS(34));
    BT_CHECK(fired == 0);
    bt_advance(BT_MS(1));
    BT_CHECK(fired == 3);
    bt_node_stall(a, BT_SECONDS(1));
    bt_advance(BT_MS(20));
    bt_node_restart(a);
    bt_advance(BT_MS(10));
    BT_CHECK(fired == 4, "a crash ends the stall, and all that waited for it");
}

static void stall_self(void *unused)
{
    (void)unused;
    bt_node_stall(bt_node_self(), BT_MS(7));
    BT_CHECK(bt_now() == BT_MS(7));
}

BT_TEST(passes_a_node_stalling_itself, .setup = start_pair)
{
    bt_join(bt_spawn_on(a, "staller", stall_self, NULL));
}

static bt_time read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return BT_SECONDS(time.tv_sec) + time.tv_nsec;
}

static void read_clocks(void *times)
{
    ((bt_time *)times)[0] = read_clock(CLOCK_REALTIME);
    ((bt_time *)times)[1] = read_clock(CLOCK_MONOTONIC);
}

BT_TEST(passes_skew_moving_one_wall_clock, .setup = start_pair)
{
    bt_time on_a[2], on_b[2];
    bt_node_skew(a, BT_SECONDS(-90));
    bt_node_restart(a);
    bt_join(bt_spawn_on(a, "reader", read_clocks, on_a));
    bt_join(bt_spawn_on(b, "reader", read_clocks, on_b));
    BT_CHECK(on_a[0] == on_b[0] - BT_SECONDS(90) && on_a[1] == on_b[1]);
}

static bt_node *trio[3];

static void gossip(void *unused)
{
    (void)unused;
    boots++;
    for (;;) {
        for (int peer = 0; peer < 3; peer++) {
            bt_send(trio[peer], "append", NULL, 0);
        }
        const bt_time next = (bt_now() / BT_MS(10) + 1) * BT_MS(10);
        for (bt_message message; bt_receive(&message, next - bt_now());) {
            fired++;
        }
    }
}

static void start_trio(void)
{
    bt_network(.latency_min = BT_MS(1));
    trio[0] = bt_node_start("n1", gossip, NULL);
    trio[1] = bt_node_start("n2", gossip, NULL);
    trio[2] = bt_node_start("n3", gossip, NULL);
    bt_settle();
}

static int count_down(void)
{
    return !bt_node_is_up(trio[0]) + !bt_node_is_up(trio[1]) + !bt_node_is_up(trio[2]);
}

static bool at_most_two_are_down(void *unused)
{
    (void)unused;
    BT_SOMETIMES(count_down() == 2, "two down");
    return count_down() <= 2;
}

BT_TEST(passes_budgets_and_healing, .setup = start_trio)
{
    bt_offer_faults(.crashes = 4, .down_max = 2, .partitions = 2, .stall_max = BT_MS(30),
                    .until = BT_MS(55));
    bt_always("at most two are down", at_most_two_are_down, NULL);
    bt_advance(BT_MS(55));
    BT_CHECK(count_down() == 0 && boots <= 3 + 4);
    BT_SOMETIMES(boots == 3 + 4, "every crash used");
    bt_advance(BT_MS(4));
    fired = 0;
    bt_advance(BT_MS(10));
    BT_CHECK(fired == 9, "%d of a round's 9 messages came after the healing", fired);
}

static void write_files(void *unused)
{
    (void)unused;
    for (int round = 0; round < 5; round++) {
        FILE *file = fopen("spared", "w");
        BT_CHECK(file != NULL && fputs("text", file) >= 0 && fclose(file) == 0);
    }
}

static bool the_first_is_up(void *unused)
{
    (void)unused;
    BT_SOMETIMES(count_down() == 2, "both others down");
    return bt_node_is_up(trio[0]);
}

BT_TEST(passes_a_spared_node_never_crashing, .setup = start_trio)
{
    bt_node_spare(trio[0]);
    bt_node_restart(trio[0]);
    bt_offer_faults(.crashes = 4, .down_max = 2);
    bt_always("n1 is up", the_first_is_up, NULL);
    bt_spawn_on(trio[0], "writer", write_files, NULL);
    bt_advance(BT_MS(30));
}

BT_TEST(passes_a_crash_by_the_test_outlasting_the_offer, .setup = start_trio)
{
    bt_offer_faults(.crashes = 2, .until = BT_MS(20));
    bt_advance(BT_MS(10));
    bt_node_crash(trio[0]);
    bt_advance(BT_MS(20));
    BT_CHECK(!bt_node_is_up(trio[0]) && count_down() == 1);
}

BT_TEST(passes_healing_what_a_spinner_waits_for)
{
    b = bt_node_start("b", fire, NULL);
    bt_offer_faults(.crashes = 1);
    while (fired == 0) {
        bt_yield();
    }
}

BT_TEST(offered, .setup = start_trio, .mode = BT_PLAIN)
{
    bt_offer_faults(.crashes = 1, .partitions = 1, .stall_max = BT_MS(30), .until = BT_MS(25));
    bt_advance(BT_MS(30));
}

static const bt_fault_offer ailments = {
    .one_way_partitions = 2, .pauses = 2, .skews = 2, .slow_links = 2, .slow_max = BT_MS(20)};

BT_TEST(ailing, .setup = start_trio, .mode = BT_PLAIN)
{
    bt_fault_offer offer = ailments;
    offer.until = BT_MS(25);
    bt_offer_faults_at(BT_HERE, offer);
    bt_advance(BT_MS(40));
}

static bt_time wall_clock_lead(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return BT_SECONDS(now.tv_sec - 1735689600) + now.tv_nsec - bt_now();
}

static void tell_lead(void *unused)
{
    (void)unused;
    for (bt_message message; bt_receive(&message, BT_FOREVER);) {
        send_number(message.from, "lead", wall_clock_lead());
    }
}

/* Returns how far the clock of `a` is ahead, or BT_FOREVER if it does not answer in good time. */
static bt_time ask_lead(void)
{
    bt_message message;
    while (bt_receive(&message, 0)) {
    }
    send_number(a, "ask", 0);
    return bt_receive(&message, BT_US(2001)) ? *(const int64_t *)message.data : BT_FOREVER;
}

static void ail_and_recover(bt_time until)
{
    a = bt_node_start("a", tell_lead, NULL);
    bt_network(.latency_min = BT_MS(1));
    bt_node_skew(a, BT_MS(7));
    bt_fault_offer offer = ailments;
    offer.until = until;
    bt_offer_faults_at(BT_HERE, offer);
    while (bt_now() < BT_MS(20)) {
        const bt_time lead = ask_lead();
        BT_SOMETIMES(lead == BT_FOREVER, "no answer");
        BT_SOMETIMES(lead > BT_SECONDS(1) && lead <= BT_SECONDS(11), "a clock far ahead");
        BT_SOMETIMES(lead < -BT_SECONDS(1), "a clock far behind");
    }
    if (until == 0) {
        bt_end_faults();
    }
    bt_sleep(BT_MS(100)); /* for what was sent over a slow link */
    BT_CHECK(ask_lead() == BT_MS(7));
}

BT_TEST(passes_every_ailment_ending_with_the_offer, .mode = BT_FUZZ)
{
    ail_and_recover(BT_MS(20));
}

BT_TEST(passes_every_ailment_ending_on_request, .mode = BT_FUZZ)
{
    ail_and_recover(0);
}

BT_TEST(passes_a_stall_by_the_test_outlasting_a_pause, .mode = BT_FUZZ)
{
    a = bt_node_start("a", tell_lead, NULL);
    bt_node_stall(a, BT_MS(50));
    bt_offer_faults(.pauses = 1, .until = BT_MS(10));
    while (bt_now() < BT_MS(45)) {
        BT_CHECK(ask_lead() == BT_FOREVER);
    }
    bt_sleep(BT_MS(10));
    BT_CHECK(ask_lead() == 0);
}

BT_TEST(impatient)
{
    a = bt_node_start("a", tell_lead, NULL);
    bt_network(.latency_min = BT_MS(1));
    const int64_t kind = bt_choose("kind", 0, 1, 2, 3);
    bt_offer_faults(.one_way_partitions = kind == 0, .pauses = kind == 1, .skews = kind == 2,
                    .slow_links = kind == 3);
    BT_CHECK(ask_lead() == 0);
}

BT_TEST(passes_faults_late_in_a_long_run, .setup = start_trio)
{
    bt_offer_faults(.crashes = 1, .until = BT_SECONDS(2));
    bt_advance(BT_MS(1900));
    const bool was_spared = boots == 3 && count_down() == 0;
    bt_advance(BT_MS(100));
    BT_SOMETIMES(was_spared && boots == 4, "the one crash comes in the last twentieth");
}

BT_TEST(lossy, .setup = start_pair, .mode = BT_PLAIN)
{
    bt_link(a, b, .latency_min = BT_MS(1), .latency_max = BT_MS(5), .drop = 0.1, .duplicate = 0.1);
    bt_spawn_on(a, "first", ping_b, NULL);
    bt_spawn_on(a, "second", ping_b, NULL);
    bt_advance(BT_MS(10));
}

static void note_luck(void *unused)
{
    (void)unused;
    for (int turn = 0; turn < 20; turn++) {
        bt_random("luck", 1000);
        bt_fault("disk");
        send_number(bt_node_self(), "note", turn);
        bt_sleep(BT_MS(1));
    }
}

BT_TEST(neighbours, .mode = BT_FUZZ, .runs = 1)
{
    bt_network(.latency_max = BT_MS(3), .drop = 0.3, .duplicate = 0.3);
    a = bt_node_start("a", note_luck, NULL);
    b = bt_node_start("b", note_luck, NULL);
    if (bt_choose("busy", 0, 1)) {
        bt_spawn_on(a, "extra", note_luck, NULL);
        bt_sleep(BT_MS(5));
        bt_node_restart(a);
    }
    bt_advance(BT_MS(50));
}

BT_TEST(misuse)
{
    a = bt_node_start("a", NULL, NULL);
    switch (bt_choose("how", 0, 1, 2, 3, 4, 5)) {
    case 0:
        bt_node_start("a", NULL, NULL);
        break;
    case 1:
        bt_node_crash(bt_node_self());
        break;
    case 2:
        bt_network(.drop = 5);
        break;
    case 3:
        bt_network(.latency_min = 2, .latency_max = 1);
        break;
    case 4:
        bt_node_memory(a, 4);
        bt_node_memory(a, 8);
        break;
    default:
        bt_send(NULL, "ping", NULL, 0);
    }
}
