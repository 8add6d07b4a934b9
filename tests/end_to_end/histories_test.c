/* Histories: of a file, from C, and through /dev/backtick. */
#include "tests/support/cases.h"
#include "tests/support/report.h"

#define SAMPLES "$SOURCE/tests/samples/"
#define EVENT(process, type, f, rest)                                                              \
    "{\"process\": " #process ", \"type\": \"" #type "\", \"f\": \"" #f "\"" rest "}\n"
#define VALUE(json) ", \"value\": " json
/* An invoke and its end. */
#define DONE(process, type, f, json)                                                               \
    EVENT(process, invoke, f, VALUE(json)) EVENT(process, type, f, VALUE(json))

static struct result check(int code, const char *model, const char *lines)
{
    shell_enter();
    shell_write("h.jsonl", lines);
    return shell_expect(code, "backtick history h.jsonl --model %s", model);
}

Test(histories, a_cut_shows_where_each_value_came_from)
{
    cr_assert_str_eq(
        shell_expect(1, "cd " SAMPLES " && backtick history delivered_twice.jsonl --model queue")
            .out,
        "FAIL delivered_twice.jsonl: the history is not linearizable: enqueue \"a\"; then "
        "dequeue -> \"a\"; meanwhile dequeue -> \"a\"\n"
        "  [=]........  0  enqueue \"a\", lines 1 to 2\n"
        "  ....[===]..  1  dequeue -> \"a\", lines 4 to 7\n"
        "  ......[===]  2  dequeue -> \"a\", lines 5 to 8\n");
    expect_contains(
        shell_expect(1, "backtick history " SAMPLES "vanishing_member.jsonl --model set").out,
        "add {\"id\":2}, outcome unknown; then read -> [{\"id\":2},1]; then read -> []\n");
    expect_contains(check(1, "register", DONE(1, ok, read, "3") DONE(1, ok, write, "3")).out,
                    ": read -> 3; then write 3\n");
    expect_contains(check(1, "register",
                          DONE(1, ok, append, "1") DONE(1, ok, append, "2")
                              DONE(1, ok, read, "[2, 1]"))
                        .out,
                    ": append 1; then append 2; then read -> [2,1]\n");
    expect_contains(check(1, "register", DONE(1, ok, write, "1") DONE(1, ok, read, "2")).out,
                    "no order of the other operations explains read -> 2\n");
}

Test(histories, json_lists_the_cut)
{
    json_t *json = shell_json(
        shell_expect(1, "backtick history " SAMPLES "stale_read.jsonl --model kv --json").out);
    expect_json(json, "verdict", "'fail'");
    expect_json(json, "key", "'x'");
    expect_json(json, "operation_count", "5");
    expect_json(
        json, "operations",
        "[{'end_line':2,'f':'write','key':'x','line':1,'process':'alice','type':'ok','value':1},"
        "{'end_line':6,'f':'cas','key':'x','line':3,'process':'bob','type':'ok','value':[1,2]},"
        "{'end_line':10,'f':'read','key':'x','line':8,'process':'carol','type':'ok','value':1}]");
}

/* Eight clients overlap. In each round they add or write numbers, and the last one times out. */
static void write_rounds(const char *f, const char *last_read)
{
    shell_expect(
        0,
        "awk 'function say(p, type, f, value) { printf \"{\\\"process\\\": %%d, \\\"type\\\": "
        "\\\"%%s\\\", \\\"f\\\": \\\"%%s\\\", \\\"value\\\": %%s}\\n\", p, type, f, value }"
        "BEGIN { for (round = 0; round < 200; round++) {"
        "  for (p = 0; p < 8; p++) say(p, \"invoke\", \"%s\", 8 * round + p);"
        "  for (p = 0; p < 8; p++) say(p, p == 7 ? \"info\" : \"ok\", \"%s\", 8 * round + p) }"
        "say(0, \"invoke\", \"read\", \"null\"); say(0, \"ok\", \"read\", %s) }' >h.jsonl",
        f, f, last_read);
}

Test(histories, a_long_history_is_cut_to_a_few_operations)
{
    write_rounds("write", "800");
    expect_contains(shell_expect(1, "backtick history h.jsonl --model register").out,
                    ": write 800; then write 1598; then read -> 800\n");
    write_rounds("write", "807");
    expect_contains(shell_expect(0, "backtick history h.jsonl --model register").out,
                    "PASS h.jsonl: linearizable, 1601 operations on 1 key\n");
    write_rounds("add", "\"[]\"");
    shell_expect(0,
                 "sed -i \"\\$s/\\[.*\\]/[$(seq 0 1599 | grep -vx 900 | paste -sd,)]/\" h.jsonl");
    expect_contains(
        shell_expect(1, "backtick history h.jsonl --model set").out,
        ": add 900; then read -> [0,1,2,3,4,5,6...,1595,1596,1597,1598,1599] (without 900)\n");
}

Test(histories, a_check_that_runs_out_of_steps_is_inconclusive_but_hides_no_other_key)
{
    write_rounds("write", "800");
    expect_contains(shell_expect(3, "backtick history h.jsonl --model register --steps 1000").out,
                    "INCONCLUSIVE h.jsonl: the history's 1601 operations take too many steps");
    /* Any subset of forty appends may have come before the write that hides them. */
    shell_expect(
        0, "say() { echo \"{\\\"process\\\": $1, \\\"type\\\": \\\"$2\\\", \\\"f\\\": \\\"$3\\\", "
           "\\\"key\\\": 1, \\\"value\\\": $4}\"; }; "
           "{ for type in invoke ok; do for p in $(seq 40); do say $p $type append $p; done; "
           "say 0 $type write [0]; done; say 0 invoke read null; say 0 ok read [0,41]; } >hard");
    shell_expect(3, "backtick history hard --model kv --steps 1000000");
    expect_contains(shell_expect(1, "cat hard " SAMPLES "stale_read.jsonl | "
                                    "backtick history /dev/stdin --model kv --steps 1000000")
                        .out,
                    "then read \"x\" -> 1");
}

Test(histories, a_file_may_be_saved_in_many_ways)
{
    static const char *const filters[] = {
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "iconv -t UTF-16",
        "head -c -1",
        "sed '1s/^/[/; $!s/$/,/; $s/$/]/; s/, /,\\n/g'",
        "sed 's/\"ok/\"OK/'",
        "sed 's/^/\\t /; s/$/  \\n/'",
        "sed 's/^{/{\"time\": 1.5e9, \"error\": [{\"type\": 3}], /'",
        "sed 's/\"type\": \"/&:/; s/\"f\": \"/&:/'",
        "sed '$s/1}/1.0}/'",
        "sed '3i{\"process\": \":nemesis\", \"type\": \"info\", \"f\": \"start\"}'",
    };
    for (size_t at = 0; at < ARRAY_LENGTH(filters); at++) {
        expect_contains(shell_expect(1,
                                     "%s <" SAMPLES "stale_read.jsonl >h.jsonl && "
                                     "backtick history h.jsonl --model kv",
                                     filters[at])
                            .out,
                        "write \"x\" 1; then cas \"x\" from 1 to 2; then read \"x\" -> 1\n");
    }
}

Test(histories, a_mistake_gets_its_line)
{
    static const char *const cases[][3] = {
        {"kv", "\r\n\r\n{\"process\": 1,\r\n", ":3: bad JSON at column 14"},
        {"kv", "{:process 1, :type :ok}\n", "this looks like EDN"},
        {"kv", "[\n{\"process\":\n 1,,}]\n", ":3: bad JSON"},
        {"set", "[\n" EVENT(1, invoke, read, ""), ":3: a comma or the end of the list is missing"},
        {"kv", "{\n  \"process\": 1\n}\n", "as `jq -c .` prints it"},
        {"kv", "{\"type\": \"ok\"}\n", ":1: \"process\" must be a number or a string"},
        {"kv", EVENT(1, okay, read, ""),
         ":1: \"type\" must be invoke, ok, fail or info, and not okay"},
        {"kv", EVENT(1, invoke, read, ""), ":1: the kv model needs a \"key\""},
        {"set", EVENT(1, invoke, write, ""), "is one of read, add, remove, and not write"},
        {"set", EVENT(1, ok, read, ""), ":1: process 1 has no invoke for this ok to end"},
        {"set", EVENT(1, invoke, read, "") EVENT(1, invoke, read, ""),
         ":2: process 1 has not ended its invoke at line 1"},
        {"set", EVENT(1, invoke, read, "") EVENT(1, ok, add, ""), ":2: this has another \"f\""},
        {"set", EVENT(1, invoke, read, "") EVENT(1, ok, read, ""),
         ":2: the ok of read needs a \"value\""},
        {"set", DONE(1, ok, read, "3"), ":2: a read of a set gives a list, and not 3"},
        {"set", EVENT(1, invoke, add, ""), ":1: add needs a \"value\""},
        {"set", EVENT(1, invoke, add, VALUE("1")) EVENT(1, ok, add, VALUE("2")),
         ":2: the ok of add must repeat the \"value\" of its invoke, at line 1"},
        {"queue", DONE(1, ok, enqueue, "null"), ":1: null cannot be enqueued"},
        {"register", DONE(1, ok, cas, "[1]"), ":1: the value of a cas is [old, new], and not [1]"},
        {"register", DONE(1, ok, write, "1") DONE(1, ok, append, "\"a\""),
         ":3: append adds a string to a string"},
        {"register", DONE(1, ok, write, "1") EVENT(1, invoke, read, ", \"key\": 1"),
         ":3: a register is one value"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        expect_contains(check(2, cases[at][0], cases[at][1]).err, cases[at][2]);
    }
    expect_contains(
        shell_expect(2, "printf '\\n{%%1048576s\\n' x | backtick history /dev/stdin --model kv")
            .err,
        ":2: a line may have at most 1048576 bytes");
    expect_contains(check(0, "kv", "").err, "h.jsonl has no operations");
    expect_contains(shell_expect(2, "backtick history h.jsonl").err, "needs --model");
    expect_contains(shell_expect(2, "backtick history h.jsonl --model qeue").err, "queue");
}

Test(histories, from_c)
{
    static const struct expected_case cases[] = {
        {"stale_cache", "fail",
         .says = {"write \"x\" 1; then write \"x\" 2; then read \"x\" -> 1"}},
        {"fresh_cache", "pass", .runs = 35},
        {"unknown_write_lands_later", "pass", .runs = 1},
        {"unended_write_lands", "pass", .runs = 1},
        {"failed_write_lands", "fail", .says = {"write 7, which failed; then read -> 7"}},
        {"nothing_recorded", "inconclusive", .says = {"an operation of the history succeeds"}},
        {"nothing_succeeds", "inconclusive", .says = {"an operation of the history succeeds"}},
        {"lost_increment", "fail", .says = {"increment 1 -> 11; meanwhile increment 1 -> 11"}},
        {"atomic_increment", "pass", .runs = 10},
        {"too_hard", "inconclusive", .says = {"40 operations take too many steps"}},
        {"no_model", "error", .says = {"there is no model"}},
        {"unknown_model", "error", .says = {"not 'stack'"}},
        {"two_models", "error", .says = {"a run has one history"}},
        {"value_is_not_json", "error", .says = {"bt_invoke: bad JSON", "word"}},
        {"ended_twice", "error", .says = {"bt_ok: this operation has already ended"}},
        {"never_invoked", "error", .says = {"bt_failed needs what bt_invoke returned"}},
        {"a_restart_gives_up_an_operation", "pass", .runs = 0},
    };
    expect_cases("histories", cases, ARRAY_LENGTH(cases));
}

Test(histories, a_failure_is_placed_at_the_model_and_drawn_in_the_report_and_the_page)
{
    const char *report = shell_expect(1, "backtick run $PROGRAMS/histories --test stale_cache").out;
    expect_contains(report, formatted("history at %s:",
                                      source_place(TEST_PROGRAMS "histories.c", "the model")));
    expect_contains(report, formatted("........[=]  reader  read \"x\" -> 1, tick 5  %s\n",
                                      source_place(TEST_PROGRAMS "histories.c", "the read")));
    expect_contains(shell_expect(0, "backtick show").out, "ok read \"x\" -> 1");
    shell_expect(1, "backtick report .backtick --html page.html");
    expect_contains(shell_read("page.html"),
                    "<i class='is-ok' style='left:80%;right:0%'></i></div><code>reader  read "
                    "&#34;x&#34; -&#62; 1");
}

Test(histories, a_main_that_leaves_by_exit_is_checked_too)
{
    shell_enter();
    shell_write("main.c", "#include <backtick.h>\n#include <unistd.h>\n"
                          "int main(void) {\n"
                          "    bt_history(\"queue\");\n"
                          "    bt_ok(bt_invoke(\"dequeue\", NULL, NULL), \"1\");\n"
                          "    _exit(0);\n}\n");
    expect_contains(shell_expect(1, "backtick run main.c").out, "history at main.c:4:");
}

static void write_cluster(const char *client, const char *rest)
{
    shell_expect(0, "cp " BUILD_FOLDER "/tests/guests/counter_server .");
    shell_write("client.sh", client);
    shell_write("cluster.yaml",
                formatted("cluster: 1\n"
                          "nodes: {counter: {run: [./counter_server], ready: {port: 7000}}}\n"
                          "workload: {client: {run: sh client.sh, count: 2}}\n%s",
                          rest));
}

Test(histories, a_cluster_records_through_the_device_and_a_violation_is_kept_as_a_script)
{
    /* The counter hands out tickets, and forgets them at a power loss. */
    static const char client[] =
        "say() { echo \"{\\\"type\\\": \\\"$1\\\", \\\"f\\\": \\\"cas\\\", \\\"key\\\": $2, "
        "\\\"value\\\": [null, $NODE_INDEX]}\" >/dev/backtick; }\n"
        "for round in 1 2; do\n"
        "    n=$(./counter_server ask counter) && say invoke $n && say ok $n\n"
        "    sleep 0.02\n"
        "done\n";
    write_cluster(client, "history: kv\nfaults: {kills: 1}\n");
    shell_expect(0, "backtick run cluster.yaml --jobs 1 --runs 10");
    write_cluster(client, "history: kv\nfaults: {crashes: 1}\n");
    const char *report = shell_expect(1, "backtick run cluster.yaml --jobs 1 --runs 2000").out;
    expect_contains(
        report, "history at cluster.yaml:4: the history is not linearizable: cas 1 from null to");
    expect_contains(report, "....[=]  client");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    shell_expect(0, "backtick script -o twice.yaml");
    expect_contains(shell_expect(1, "backtick run cluster.yaml --script twice.yaml").out,
                    "the script's exact schedule");
}

Test(histories, a_mistake_in_a_cluster_is_an_error)
{
    static const char *const cases[][3] = {
        {"echo '{\"type\": \"invoke\"}' >/dev/backtick", "", "there is no model"},
        {"true", "history: kvv\n", "cluster.yaml:4:"},
        {"echo '{\"type\": \"ok\"}' >/dev/backtick", "history: kv\n",
         "wrote '{\"type\": \"ok\"}' to /dev/backtick: process client1 has no invoke"},
        {"printf '{\"value\": %9999s\\n' | tr ' ' [ >/dev/backtick", "history: kv\n", "depth"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        write_cluster(cases[at][0], cases[at][1]);
        expect_contains(shell_expect(2, "backtick run cluster.yaml --mode plain 2>&1").out,
                        cases[at][2]);
    }
}
