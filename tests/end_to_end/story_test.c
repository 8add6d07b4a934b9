/* Shrinking by deletion, and explanations in plain words. */
#include "tests/support/report.h"

#define DELETABLE "backtick run --jobs 1 \"$PROGRAMS/deletable\" "

static void record(const char *test, const char *pins)
{
    shell_write("s.yaml", formatted("backtick: 2\ntest: %s\npins:\n%s", test, pins));
    shell_expect(1, DELETABLE "--script s.yaml --mode plain --no-shrink");
}

static const char *shrunk(void)
{
    return shell_expect(0, "backtick shrink -o small.btrace").out;
}

Test(deletion, items_go_along_with_their_count)
{
    for (int seed = 1; seed <= 3; seed++) {
        expect_contains(shell_expect(1, DELETABLE "--test list --seed %d", seed).out,
                        "4 sevens in 20 items");
    }
}

Test(deletion, whole_operations_go)
{
    for (int seed = 1; seed <= 3; seed++) {
        expect_contains(shell_expect(1, DELETABLE "--test operations --seed %d", seed).out,
                        "freed twice in 3 operations");
    }
}

Test(deletion, faults_that_go_together_move_forward_together)
{
    record("idle", "  - odd#140: fail\n  - odd#141: fail\n");
    expect_contains(shrunk(), "lost in round 3");
}

Test(deletion, a_departure_that_only_gives_a_fault_its_number_goes)
{
    record("hanger", "  - cache#1: fail\n  - write#2: fail\n");
    expect_contains(shrunk(), "2 departures and 1 tick to 1 and 1");
}

Test(deletion, a_departure_stays_if_the_run_would_be_far_longer_without_it)
{
    record("shortcut", "  - cache#1: fail\n  - write#1: fail\n");
    expect_contains(shrunk(), "found nothing simpler than 2 departures and 1 tick");
}

Test(deletion, a_long_run_of_threads_comes_down_to_one_departure)
{
    shell_write("long.c",
                "#include <assert.h>\n#include <pthread.h>\n#include <stdatomic.h>\n"
                "static atomic_int steps, balance;\n"
                "static void *work(void *unused) {\n"
                "    for (int at = 1; at <= 3000; at++) {\n"
                "        steps++;\n"
                "        if (at % 500 == 0) {\n"
                "            const int seen = balance;\n"
                "            balance = seen + 1;\n"
                "        }\n"
                "    }\n"
                "    return unused;\n"
                "}\n"
                "int main(void) {\n"
                "    pthread_t threads[2];\n"
                "    for (int at = 0; at < 2; at++) pthread_create(threads + at, 0, work, 0);\n"
                "    for (int at = 0; at < 2; at++) pthread_join(threads[at], 0);\n"
                "    assert(balance == 12);\n"
                "}\n");
    json_t *failure = json_item(
        run_json(1, "long.c --jobs 1 --mode fuzz --tactic uniform --no-shrink"), "failures", 0);
    cr_assert(json_integer_value(json_object_get(failure, "departures")) > 1000);
    expect_contains(shrunk(), " to 1 and ");
    expect_contains(shell_expect(0, "backtick explain small.btrace").out,
                    "is held up just before it stores balance in work (long.c:10). Meanwhile ");
}

Test(story, a_fault_that_only_moves_draws_is_not_blamed)
{
    record("mover", "  - retry#1: fail\n  - wait#2: draw 777\n");
    json_t *explanation = shell_json(shell_expect(0, "backtick explain --json").out);
    expect_json(json_item(explanation, "departures", 0), "needed", "false");
    expect_json(json_item(explanation, "departures", 0), "only_moves_draws", "true");
    const char *told = shell_expect(0, "backtick explain").out;
    expect_lacks(told, "retry");
    expect_contains(told, "for the 2nd 'wait'");
    expect_contains(shrunk(), "1 departure and 1 tick to 0 and 1");
}

Test(story, it_follows_messages_from_the_fault_to_the_check)
{
    shell_write("s.yaml", "backtick: 2\ntest: key_value\nseed: 1\npins:\n"
                          "  - n1/timeout#1: draw 1\n"
                          "  - n1->bob reply#1: drop\n"
                          "  - ann/key#1: draw 0\n");
    shell_expect(1, "backtick run --script s.yaml --mode plain "
                    "\"$SOURCE/docs/examples/key_value.c\" -- -DBUG_REPEATS_WRITES");
    const char *told = shell_expect(0, "backtick explain").out;
    expect_contains(told, "from n1 to bob, holding {serial: 1, value: 1}, is lost (key_value.c:");
    expect_contains(told, "bob/main gives up waiting for a message");
    expect_contains(told, "changes n1/committed from 2 to 3 and changes n1/values from [");
    expect_contains(told, "bob/main receives reply {serial: 1, value: 2} from n1");
}

Test(story, it_follows_writes_and_names_both_sides_of_an_order)
{
    shell_expect(1, "backtick run --jobs 1 \"$SOURCE/tests/classics/check_then_act.c\"");
    expect_contains(shell_expect(0, "backtick explain").out,
                    "changes balance from 20 to -60 (check_then_act.c:16)");
    shell_expect(1, "backtick run --jobs 1 \"$SOURCE/tests/classics/lost_wake_up.c\"");
    expect_contains(
        shell_expect(0, "backtick explain").out,
        "reads is_ready as 0 (lost_wake_up.c:11), and is held up just before it waits on changed "
        "in wait_for_it (lost_wake_up.c:12). Meanwhile main:announce changes is_ready from 0 to 1 "
        "(lost_wake_up.c:20), and then main:announce signals changed, for which nobody waits "
        "(lost_wake_up.c:25).");
}
