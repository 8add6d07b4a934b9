/* How faults among servers are searched for, shrunk and explained. */
#include "engine/base/array.h"
#include "tests/support/shell.h"

#define RUN "backtick run cluster.yaml --limit ticks=50000 "
#define FAILOVER EXAMPLES "servers/redis_failover/"

/* Two nodes that exchange a hundred heartbeats a second, and a client with the given line. */
static void write_cluster(const char *client, const char *rest)
{
    shell_expect(0, "cp " BUILD_FOLDER "/tests/guests/heartbeat_server .");
    shell_write("cluster.yaml",
                formatted("cluster: 1\n"
                          "nodes:\n"
                          "  east: {run: [./heartbeat_server, west]}\n"
                          "  west: {run: [./heartbeat_server, east]}\n"
                          "setup: {run: [sleep, '0.1']}\n"
                          "workload: {client: {run: [./heartbeat_server, %s]}}\n%s\n",
                          client, rest));
}

/* It fails if east has once heard nothing from west for a second. */
#define PATIENT "east, silence"

static const char *pins_of_last_trace(void)
{
    return shell_expect(0, "backtick script | sed -n '/^pins:/,$p' | grep '^  - '").out;
}

static int count_lines(const char *text)
{
    int count = 0;
    for (; *text != '\0'; text++) {
        count += *text == '\n';
    }
    return count;
}

Test(server_faults, each_kind_outlasts_a_timeout_of_a_hundred_heartbeats)
{
    static const char *const rows[][2] = {
        {"partitions: 1", "the network cuts "},
        {"one_way_partitions: 1", "the network loses all that "},
        {"pauses: 1", "st pauses for "},
        {"slow_links: 1, slow_max: 2s", "st slow down by "},
        {"skews: 1", "the clock of east jumps forward by "},
        {"kills: 1", "west is killed"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        write_cluster(PATIENT, formatted("faults: {%s, until: 3s}", rows[at][0]));
        expect_contains(shell_expect(1, RUN "--jobs 1 --runs 100").out, "1 departure from");
        const char *words = shell_expect(0, "backtick explain").out;
        expect_contains(words, "It takes one thing to go wrong");
        expect_contains(words, rows[at][1]);
        expect_contains(words, "client prints \"east heard nothing for a second\"");
        expect_lacks(words, "calls ");
    }
}

Test(server_faults, a_noisy_run_has_an_exact_script_and_shrinks_to_its_fault)
{
    write_cluster(PATIENT, "faults: {partitions: 1, until: 3s}");
    /* Its processes may run in any order, to no effect. */
    shell_write("busy.sh",
                "sleep 0.1; for round in 1 2 3 4 5 6 7 8 9 10; do : | : | : | :; done\n");
    shell_expect(0, "sed -i 's/workload: {/&busy: {run: sh busy.sh}, /' cluster.yaml");
    shell_expect(1, RUN "--jobs 1 --tactic uniform --no-shrink");
    cr_assert_gt(count_lines(pins_of_last_trace()), 20);
    shell_expect(0, "cp .backtick/1/cluster.btrace noisy.btrace && backtick script -o noisy.yaml");
    shell_expect(1, RUN "--script noisy.yaml --strict --no-shrink");
    shell_expect(0, "backtick diff noisy.btrace .backtick/2/cluster.btrace");

    shell_expect(0, "backtick shrink noisy.btrace -o small.btrace");
    const char *pins = pins_of_last_trace();
    cr_assert_eq(count_lines(pins), 1, "%s", pins);
    expect_contains(pins, "client");
    expect_contains(pins, ": isolate ");
    shell_expect(0, "backtick script -o small.yaml");
    shell_expect(1, RUN "--script small.yaml --strict");

    shell_expect(0, "backtick edit small.btrace -o healthy.btrace --value none --decision "
                    "$(backtick show small.btrace | awk '/decision.*: isolate / {print $3}')");
    expect_contains(shell_expect(1, "backtick diff small.btrace healthy.btrace").out, "isolate ");
}

Test(server_faults, a_power_loss_follows_the_last_of_many_acknowledged_writes)
{
    write_cluster("east, writes", "check: {run: [./heartbeat_server, east, recall]}\n"
                                  "faults: {crashes: 1}");
    expect_contains(shell_expect(1, RUN "--jobs 1 --runs 200").out, "the last write is lost");
}

Test(server_faults, only_nodes_in_use_are_the_sides_of_a_partition)
{
    write_cluster(PATIENT, "faults: {partitions: 1, until: 3s}");
    shell_expect(1, RUN "--jobs 1 --no-shrink");
    const char *sides = shell_expect(0, "backtick show | grep 'partition#1\\.'").out;
    cr_assert_eq(count_lines(sides), 2, "%s", sides);
    expect_lacks(sides, "setup");
    expect_lacks(sides, "test");
}

static const char *failing_run(const char *flags)
{
    const char *line = strstr(shell_expect(1, RUN "--no-shrink %s", flags).out, "; seed ");
    cr_assert_not_null(line);
    return formatted("%.*s", (int)strcspn(line, "\n"), line);
}

Test(server_faults, jobs_and_shards_find_the_same_run)
{
    write_cluster(PATIENT, "faults: {kills: 1, skews: 1, until: 3s}");
    const char *alone = failing_run("--jobs 1");
    cr_assert_str_eq(failing_run("--jobs 2"), alone);
    const char *shards = shell(RUN "--no-shrink --jobs 1 --runs 100 --shard 1/2; " RUN
                                   "--no-shrink --jobs 1 --runs 100 --shard 2/2")
                             .out;
    expect_contains(shards, formatted("%.*s", (int)strcspn(alone, ","), alone));
}

Test(server_faults, the_script_of_the_redis_failover_loses_acknowledged_writes)
{
    expect_contains(shell_expect(1, "backtick run " FAILOVER "failover.yaml --script " FAILOVER
                                    "lost_write.yaml --strict --no-shrink")
                        .out,
                    "1 to 5 were acknowledged, and the primary has only");
}
