/* Histories that are recorded from C. */
#include <backtick.h>

#include <stdio.h>
#include <stdlib.h>

static int value, cached;

static void write_value(int number, bool refreshes)
{
    const bt_call call = bt_invoke("write", "x", "%d", number);
    value = number;
    cached = refreshes ? number : cached;
    bt_ok(call, NULL);
}

static void write_twice(void *refreshes)
{
    write_value(1, true);
    write_value(2, refreshes != NULL);
    bt_yield();
    cached = value;
}

static void read_cache(void *unused)
{
    (void)unused;
    const bt_call call = bt_invoke("read", "x", NULL); /* the read */
    if (cached == 0) {
        bt_ok(call, "null");
    } else {
        bt_ok(call, "%d", cached);
    }
}

static void race_with_cache(void *refreshes)
{
    bt_history("kv"); /* the model */
    bt_task *writer = bt_spawn("writer", write_twice, refreshes);
    bt_join(bt_spawn("reader", read_cache, NULL));
    bt_join(writer);
}

BT_TEST(stale_cache, .mode = BT_EXHAUSTIVE)
{
    race_with_cache(NULL);
}

BT_TEST(fresh_cache, .mode = BT_EXHAUSTIVE)
{
    race_with_cache(&value);
}

static void read_seven(void)
{
    bt_ok(bt_invoke("read", NULL, NULL), "7");
}

BT_TEST(unknown_write_lands_later)
{
    bt_history("register");
    bt_unknown(bt_invoke("write", NULL, "7"));
    bt_ok(bt_invoke("read", NULL, NULL), "null");
    read_seven();
}

BT_TEST(unended_write_lands)
{
    bt_history("register");
    bt_invoke("write", NULL, "7");
    read_seven();
}

BT_TEST(failed_write_lands)
{
    bt_history("register");
    bt_failed(bt_invoke("write", NULL, "7"));
    read_seven();
}

BT_TEST(nothing_recorded)
{
    bt_history("set");
}

BT_TEST(nothing_succeeds)
{
    bt_history("register");
    bt_unknown(bt_invoke("write", NULL, "%d", 1));
    bt_failed(bt_invoke("read", NULL, "null"));
}

static bool step_counter(void *state, const bt_operation *operation)
{
    long *count = state;
    *count += strtol(operation->value, NULL, 10);
    return operation->result == NULL || strtol(operation->result, NULL, 10) == *count;
}

static void increment(void *is_atomic)
{
    const bt_call call = bt_invoke("increment", NULL, "1");
    const int seen = value;
    if (is_atomic == NULL) {
        bt_yield();
    }
    value = seen + 1;
    bt_ok(call, "%d", value);
}

static void count_in_two_tasks(void *is_atomic)
{
    value = 10;
    bt_history_with(.state_size = sizeof(long), .initial = &(long){10}, .step = step_counter);
    bt_task *first = bt_spawn("first", increment, is_atomic);
    bt_join(bt_spawn("second", increment, is_atomic));
    bt_join(first);
}

BT_TEST(lost_increment, .mode = BT_EXHAUSTIVE)
{
    count_in_two_tasks(NULL);
}

BT_TEST(atomic_increment, .mode = BT_EXHAUSTIVE)
{
    count_in_two_tasks(&value);
}

/* Each subset of the increments is a state, and a large one takes many steps to copy. */
BT_TEST(too_hard, .mode = BT_PLAIN)
{
    bt_history_with(.state_size = 4096, .step = step_counter);
    for (int bit = 1; bit < 40; bit++) {
        bt_invoke("increment", NULL, "%ld", 1L << bit);
    }
    bt_ok(bt_invoke("increment", NULL, "0"), "1");
}

BT_TEST(no_model)
{
    read_seven();
}

BT_TEST(unknown_model)
{
    bt_history("stack");
}

BT_TEST(two_models)
{
    bt_history("set");
    bt_history("queue");
}

BT_TEST(value_is_not_json)
{
    bt_history("queue");
    bt_invoke("enqueue", NULL, "%s", "word");
}

BT_TEST(ended_twice)
{
    bt_history("queue");
    const bt_call call = bt_invoke("enqueue", NULL, "1");
    bt_unknown(call);
    bt_ok(call, NULL);
}

BT_TEST(never_invoked)
{
    bt_history("queue");
    bt_failed((bt_call){0});
}

static void write_and_wait(void *unused)
{
    (void)unused;
    FILE *device = fopen("/dev/backtick", "w");
    fprintf(device, "{\"type\": \"invoke\", \"f\": \"write\", \"value\": %d}\n", ++value + 5);
    fclose(device);
    bt_sleep(BT_SECONDS(10));
}

BT_TEST(a_restart_gives_up_an_operation, .mode = BT_PLAIN)
{
    bt_history("register");
    bt_node *node = bt_node_start("client", write_and_wait, NULL);
    bt_sleep(BT_SECONDS(1));
    bt_node_restart(node);
    bt_sleep(BT_SECONDS(1));
    read_seven();
    bt_ok(bt_invoke("read", NULL, NULL), "6");
}
