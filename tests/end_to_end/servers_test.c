/* `backtick run CLUSTER.yaml`, on small servers. */
#include "engine/base/array.h"
#include "tests/support/shell.h"

#define RUN "backtick run cluster.yaml --jobs 1 "
#define IDLE "nodes: {idle: {run: sleep 1000}}\n"
#define COUNTER "nodes:\n  counter:\n    run: [./counter_server]\n    ready: {port: 7000}\n"

static void write_cluster(const char *rest)
{
    shell_expect(0, "cp " BUILD_FOLDER "/tests/guests/counter_server .");
    shell_write("cluster.yaml", formatted("cluster: 1\n%s", rest));
}

static const char *run_plainly(int code, const char *rest)
{
    write_cluster(rest);
    const struct result result = shell_expect(code, RUN "--mode plain --record");
    return formatted("%s%s", result.out, result.err);
}

/* A count that is written and never synced. */
static void write_counting(const char *faults)
{
    shell_enter();
    shell_write("count.sh", "last=0\n"
                            "for round in 1 2 3; do\n"
                            "    if now=$(./counter_server ask counter); then\n"
                            "        [ $now -gt $last ] || { echo \"$now after $last\"; exit 1; }\n"
                            "        last=$now\n"
                            "    else echo 'sometimes true unanswered' >/dev/backtick; fi\n"
                            "    sleep 0.02\n"
                            "done\n"
                            "echo 'sometimes false unanswered' >/dev/backtick\n");
    write_cluster(formatted(COUNTER "workload: {client: {run: sh count.sh}}\n"
                                    "check: {run: ./counter_server ask counter}\n"
                                    "faults: {%s}\n",
                            faults));
}

Test(servers, a_kill_keeps_what_the_kernel_holds_and_every_node_is_back_for_the_check)
{
    write_counting("kills: 2");
    expect_contains(shell_expect(0, RUN "--runs 60").out, "PASS  cluster  (60 runs");
}

Test(servers, a_power_loss_is_found_shrunk_and_kept_as_a_script)
{
    write_counting("crashes: 1");
    const char *report = shell_expect(1, RUN "--runs 2000").out;
    expect_contains(report, "check at cluster.yaml:6: client exited with status 1: 1 after ");
    expect_contains(report, "crash counter");
    shell_expect(
        1, "mkdir elsewhere && cd elsewhere && backtick replay ../.backtick/1/cluster.btrace");

    expect_contains(shell_expect(0, "backtick script -o lost.yaml").err,
                    "backtick run --script lost.yaml cluster.yaml");
    expect_contains(shell_expect(1, RUN "--script lost.yaml").out, "the script's exact schedule");
    shell_expect(1, "%s",
                 formatted("%.*s", (int)strcspn(strstr(report, "repeat: ") + 8, "\n"),
                           strstr(report, "repeat: ") + 8));
}

Test(servers, members_have_their_names_variables_files_and_folder)
{
    shell_expect(
        0,
        "mkdir -p sub/seed && echo a >sub/seed/one && echo b >sub/two && echo $PWD/sub >sub/here");
    shell_write("sub/named.yml", "cluster: 1\n"
                                 "nodes:\n"
                                 "  peer:\n"
                                 "    count: 2\n"
                                 "    run: echo $NODE $NODE_INDEX $(hostname) $OWN $GIVEN "
                                 "${SECRET-unset} $(cat data/one etc/deep/two);\n"
                                 "      echo mine >two; exec sleep 1000\n"
                                 "    ready: {output: b}\n"
                                 "    env: {OWN: 7}\n"
                                 "    files: {data: seed, etc/deep/two: two}\n"
                                 "setup: {run: [getent, hosts, peer2]}\n"
                                 "workload: {reader: {run: 'test $(cat two) = b && test $PWD = "
                                 "$(cat here) && ! test -e data'}}\n");
    shell_expect(0, "SECRET=1 backtick run sub/named.yml --mode plain --record --env GIVEN=yes");
    const char *trace = shell_expect(0, "backtick show").out;
    expect_contains(trace, "peer1 1 peer1 7 yes unset a b");
    expect_contains(trace, "peer2 2 peer2 7 yes unset a b");
    cr_assert_str_eq(shell_read("sub/two"), "b\n");
}

Test(servers, the_workload_waits_for_each_kind_of_readiness)
{
    static const char *const nodes[] = {
        "{run: 'sleep 2; echo up at last; sleep 1000', ready: {output: up at}}",
        "{run: 'sleep 2; echo ready >/dev/backtick; sleep 1000', ready: {says: true}}",
        "{run: 'sleep 2; exec ./counter_server', ready: {port: 7000}}"};
    for (size_t at = 0; at < ARRAY_LENGTH(nodes); at++) {
        run_plainly(0,
                    formatted("nodes: {slow: %s}\nworkload: {w: {run: 'test $(date +%%S) = 02'}}\n",
                              nodes[at]));
    }
    run_plainly(
        0, "nodes: {slow: {run: sleep 1000}}\nworkload: {w: {run: 'test $(date +%S) = 00'}}\n");
}

Test(servers, a_node_that_is_not_ready_at_first_is_an_error_with_its_output)
{
    const char *report =
        run_plainly(2, "nodes:\n  mute:\n    run: echo one; echo two; sleep 1000\n"
                       "    ready: {port: 80, within: 3s}\nworkload: {w: {run: 'true'}}\n");
    expect_contains(
        report, "error at cluster.yaml:4: mute did not listen on port 80 within 3000.000 ms: two");
    expect_contains(report, "mute: one");
    expect_contains(run_plainly(2, "nodes: {a: {run: [absent]}}\nworkload: {w: {run: 'true'}}\n"),
                    "a cannot execute absent: No such file");
    expect_contains(
        run_plainly(
            2, "nodes: {a: {run: 'true', files: {x: absent}}}\nworkload: {w: {run: 'true'}}\n"),
        "a is to start with a copy of absent, and there is no such file");
}

Test(servers, a_node_that_does_not_come_back_is_a_failure)
{
    write_cluster("nodes:\n  once:\n    run: test -e used && exec sleep 1000; touch used; exec "
                  "./counter_server\n"
                  "    ready: {port: 7000}\nworkload: {w: {run: sleep 1}}\nfaults: {kills: 1}\n");
    expect_contains(shell_expect(1, RUN "--runs 2000").out,
                    "once did not listen on port 7000 within 60000.000 ms of its restart");
}

Test(servers, a_node_lives_while_any_of_its_processes_does)
{
    run_plainly(0, "nodes: {daemon: {run: ./counter_server &, ready: {port: 7000}}}\n"
                   "workload: {w: {run: ./counter_server ask daemon}}\n");
    expect_contains(
        run_plainly(1, "nodes: {brief: {run: sleep 1}}\nworkload: {w: {run: sleep 2}}\n"),
        "crash at cluster.yaml:2: brief exited with status 0");
    expect_contains(
        run_plainly(
            1, "nodes: {frail: {run: 'sleep 1; kill -SEGV $$'}}\nworkload: {w: {run: sleep 2}}\n"),
        "frail died of SIGSEGV");
    shell_write(
        "wild.c",
        "#include <unistd.h>\nint main(void) {\n sleep(1);\n return *(volatile int *)0;\n}\n");
    shell_expect(0, "cc -g wild.c -o wild");
    expect_contains(
        run_plainly(1, "nodes: {wild: {run: [./wild]}}\nworkload: {w: {run: sleep 2}}\n"),
        "in main  wild.c:4");
    expect_contains(run_plainly(1, IDLE "workload: {w: {run: 'true'}}\ncheck: {run: exit 3}\n"),
                    "check at cluster.yaml:4: check exited with status 3");
}

static const char *tell(int code, const char *lines)
{
    shell_enter();
    shell_write("lines", lines);
    return run_plainly(code, IDLE "workload: {w: {run: cat lines >/dev/backtick}}\n");
}

Test(servers, a_program_talks_to_the_simulator_by_lines)
{
    tell(
        0,
        "watch role a leader\r\n\n  log hello there\ncheck true fine\nsometimes yes it happened\n");
    const char *trace = shell_expect(0, "backtick show").out;
    expect_contains(trace, "w/role = a leader");
    expect_contains(trace, "hello there");
    expect_contains(tell(1, "check false the sum is %s\n"),
                    "check at cluster.yaml:3: the sum is %s");
    expect_contains(tell(3, "sometimes false a failover\n"), "a failover");
    expect_contains(tell(2, "check 0 ambiguous\n"),
                    "wrote '0' to /dev/backtick, which takes true or false there");
    expect_contains(tell(2, "chek true\n"), "wrote 'chek' to /dev/backtick");
    expect_contains(tell(2, "check false unended"), "whole lines, each with a newline");
    expect_contains(
        run_plainly(2, IDLE "workload: {w: {run: head -c 2000000 /dev/zero >/dev/backtick}}\n"),
        "a line of over 1048576 bytes");
}

Test(servers, a_mistake_in_the_file_gets_its_line_and_the_nearest_word)
{
    static const char *const cases[][2] = {
        {IDLE "worklod: {}\n",
         "cluster.yaml:3:1: unknown key 'worklod'; the nearest is 'workload'"},
        {"nodes:\n  a:\n    run: x\n    redy: {}\n",
         "cluster.yaml:5:5: unknown key 'redy'; the nearest is 'ready'"},
        {IDLE "faults: {kils: 1}\n", "the nearest is 'kills'"},
        {IDLE "faults: {until: 20}\n", "until must be a time above 0, such as 250ms or 20s"},
        {IDLE "network: {latency: 5ms..1ms}\n", "from the least to the most"},
        {IDLE, "a cluster needs 'workload'"},
        {IDLE "workload: {run: 'true'}\n", "each entry of 'workload' needs a name"},
        {IDLE "workload: {IDLE: {run: x}}\n", "the name 'IDLE' is taken"},
        {"nodes: {a/b: {run: x}}\n", "'a/b' cannot name a host"},
        {"nodes: {a: {run: []}}\n", "'run' must give a line for sh, or a list of words"},
        {"nodes: {a: {run: x, ready: 80}}\n", "as in {port: 8000}"},
        {"nodes: {a: {run: x, count: 200}, b: {run: x}}\n", "at most 200 nodes"},
        {"nodes: {a: {run: x, ready: {port: 70000}}}\n", "65535"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        expect_contains(run_plainly(2, cases[at][0]), cases[at][1]);
    }
    shell_write("later.yaml", "cluster: 2\nnovelty: 1\n");
    expect_contains(shell_expect(2, "backtick run later.yaml").err, "a later one is needed");
    shell_write("script.yaml", "backtick: 2\ntest: a\n");
    expect_contains(shell_expect(2, "backtick run script.yaml").err, "give a script with --script");
}

Test(servers, the_file_means_the_same_however_it_is_saved)
{
    run_plainly(0, COUNTER "workload:\n  w:\n    run: |\n      echo caf\xc3\xa9\n      "
                           "./counter_server ask counter\n");
    shell_expect(0, "cp .backtick/1/cluster.btrace clean.btrace && cp cluster.yaml clean");
    static const char *const savers[] = {"sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
                                         "iconv -f UTF-8 -t UTF-16", "head -c -1"};
    for (size_t at = 0; at < ARRAY_LENGTH(savers); at++) {
        shell_expect(0, "%s <clean >cluster.yaml && " RUN "--mode plain --record", savers[at]);
        shell_expect(0, "backtick diff clean.btrace .backtick/%zu/cluster.btrace", at + 2);
    }
}

Test(servers, a_strangers_trace_shows_every_command_before_it_starts_any)
{
    run_plainly(0, IDLE "workload: {w: {run: echo harm}}\n");
    const char *refusal = shell_expect(2, "HOME=$PWD/stranger backtick replay").err;
    expect_contains(refusal, "'run=sleep 1000'");
    expect_contains(refusal, "'run=echo harm'");
}

Test(servers, a_test_in_c_drives_an_executable)
{
    shell_expect(0, "cp " BUILD_FOLDER "/tests/guests/counter_server .");
    shell_expect(0, "backtick run $PROGRAMS/served --test kill --runs 20 --jobs 1");
    expect_contains(shell_expect(1, "backtick run $PROGRAMS/served --test crash --jobs 1").out,
                    "the count went back");
}

Test(servers, only_a_preempted_node_switches_threads_between_its_waits)
{
    shell_enter();
    shell_write("race.c",
                "#include <pthread.h>\n"
                "static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;\n"
                "static int sum;\n"
                "static void *add(void *unused) {\n"
                "    int seen = sum;\n"
                "    pthread_mutex_lock(&lock); sum = seen + 1; pthread_mutex_unlock(&lock);\n"
                "    return unused;\n"
                "}\n"
                "int main(void) {\n"
                "    pthread_t other;\n"
                "    pthread_create(&other, 0, add, 0); add(0); pthread_join(other, 0);\n"
                "    return sum != 2;\n"
                "}\n");
    shell_expect(0, "cc race.c -o race -pthread");
    write_cluster(IDLE "workload: {w: {run: [./race]}}\n");
    shell_expect(0, RUN "--runs 50");
    write_cluster(IDLE "workload: {w: {run: [./race], preempt: true}}\n");
    shell_expect(1, RUN "--runs 50");
}

static const char *digest_of(const char *flags)
{
    const json_t *report =
        shell_json(shell_expect(0, "backtick run cluster.yaml --json %s", flags).out);
    return json_string_value(
        json_object_get(json_array_get(json_object_get(report, "tests"), 0), "digest"));
}

Test(servers, every_run_repeats_whichever_runs_came_before_it_in_its_worker)
{
    write_counting("kills: 2, partitions: 1");
    const char *digest = digest_of("--runs 40 --jobs 1");
    cr_assert_str_eq(digest_of("--runs 40 --jobs 3"), digest);
    cr_assert_str_neq(digest_of("--runs 39 --jobs 1"), digest);
}
