/* The examples of Redis, PostgreSQL and nginx in docs/examples/servers, for a few runs each. */
#include "tests/support/shell.h"

#define SERVERS "\"$SOURCE\"/docs/examples/servers/"
#define RUN "backtick run --jobs 1 --no-shrink " SERVERS

/* Each has a `sometimes` that faults must reach, or else the verdict is inconclusive. */
Test(durability, redis_keeps_what_it_has_synced_or_the_kernel_still_holds)
{
    shell_expect(0, RUN "redis/always.yaml --runs 16");
    shell_expect(0, RUN "redis/everysec_kills.yaml --runs 16");
}

static void expect_lost_write(const char *cluster, const char *script)
{
    const char *report =
        shell_expect(1, RUN "redis/%s --strict --script " SERVERS "redis/%s", cluster, script).out;
    expect_contains(report, "100 writes were acknowledged, but Redis has 99");
}

Test(durability, the_scripts_lose_a_write_of_redis)
{
    expect_lost_write("everysec_power_loss.yaml", "lost_within_a_second.yaml");
    expect_lost_write("always_kill_then_power_loss.yaml", "lost_after_a_kill.yaml");
}

Test(durability, redis_needs_more_than_posix_promises)
{
    shell_expect(0, "cp " SERVERS "redis/* . && echo 'disk: posix' >>always.yaml");
    shell_expect(1, "backtick run always.yaml --jobs 1 --no-shrink --runs 200");
    shell_expect(0, "sed -i 's/disk: posix/disk: zfs/' always.yaml");
    expect_contains(shell_expect(2, "backtick run always.yaml").err, "ext4");
}

Test(durability, postgres_recovers_its_commits)
{
    shell_expect(0, RUN "postgres/fsync_on.yaml --runs 8");
}

Test(durability, nginx_reloads_without_failing_a_request)
{
    shell_expect(0, RUN "nginx/reload.yaml --runs 10");
}
