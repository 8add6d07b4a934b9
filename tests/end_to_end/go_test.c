/* What programs in Go need of the simulated machine. */
#include "tests/support/guests.h"

Test(go, the_vdso_agrees_with_the_system_calls)
{
    expect_same_as_linux("like_go", "", 0);
}

Test(go, replicas_start_apart_and_see_one_processor_unless_they_are_preempted)
{
    shell_enter();
    shell_write("cluster.yaml",
                "cluster: 1\n"
                "nodes:\n"
                "  plain: {count: 3, run: 'date +at%N; echo plain $(nproc); exec sleep 9'}\n"
                "  racy: {preempt: true, run: 'echo racy $(nproc); exec sleep 9'}\n"
                "workload: {client: {run: sleep 1}}\n");
    shell_expect(0, "backtick run cluster.yaml --jobs 1 --mode plain --record");
    const char *story = shell_expect(0, "backtick show | tee story").out;
    expect_contains(story, "\"plain 1\"");
    expect_contains(story, "\"racy 4\"");
    cr_assert_str_eq(shell_expect(0, "grep 'stdout \"at' story | sort -u | wc -l").out, "3\n");
}

Test(go, three_etcd_members_elect_a_leader_and_the_run_replays)
{
    shell_expect(0, "cp " EXAMPLES "servers/etcd/* . && "
                    "sed 's/client.pl, \"[0-9]*\"/client.pl, \"0.3\"/' " EXAMPLES
                    "servers/etcd/etcd.yaml >etcd.yaml");
    shell_expect(0, "backtick run etcd.yaml --jobs 1 --mode plain --record");
    shell_expect(0, "backtick show | grep -q 'ok .*read'");
    expect_contains(shell_expect(0, "backtick replay").out, "replays exactly");
}
