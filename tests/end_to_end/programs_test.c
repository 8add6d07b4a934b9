/* Programs and libraries that were written with no thought of backtick run under `exec`. */
#include "tests/support/shell.h"

#define OUTSIDE "$SOURCE/tests/outside/"
#define EXEC "backtick exec --jobs 1 "

/* The command must print what it prints on Linux, on the plain schedule and on others. One seed
 * must give the same trace twice, which must replay, and which is left in the file `trace`. */
static void expect_to_run(int runs, const char *command)
{
    /* The simulated runs come first, so that they start without the files that the real one makes.
     */
    shell_expect(0, EXEC "--mode fuzz --runs %d --same-output --show-output %s >simulated", runs,
                 command);
    shell_expect(0,
                 "for out in first second; do " EXEC
                 "--mode fuzz --seed 7 --runs 1 --record --out ../$out %s || exit; done",
                 command);
    shell_expect(0, "backtick diff --brief ../first/1/main.btrace ../second/1/main.btrace && "
                    "cmp ../first/1/main.btrace ../second/1/main.btrace");
    expect_contains(shell_expect(0, "backtick replay ../first/1/main.btrace").out,
                    "replays exactly");
    shell_expect(0, "backtick show ../first/1/main.btrace >trace");
    shell_expect(0, "LC_ALL=C %s >real && test -s real && cmp real simulated", command);
}

/* Threads and processes count alike, once they have had a tick. */
static void expect_tasks(long least)
{
    const char *names =
        shell_expect(0, "sed -n 's/^tick .* ms  \\([^ ]*\\)#.*/\\1/p' trace | sort -u").out;
    long count = 0;
    for (const char *at = names; *at != '\0'; at++) {
        count += *at == '\n';
    }
    cr_assert_geq(count, least, "only these ran:\n%s", names);
}

static void expect_output(const char *expected)
{
    cr_assert_str_eq(shell_read("simulated"), expected);
}

static void build(const char *name, const char *flags)
{
    shell_expect(0, "cc -g -Wall -Wextra -Werror " OUTSIDE "%s.c -o %s -pthread %s", name, name,
                 flags);
}

Test(programs, a_shell_pipeline)
{
    /* More than a pipe holds, and `yes` ends only by SIGPIPE. */
    expect_to_run(10, "sh -c 'seq 20000 | grep 7 | tr 7 x | sort | tail -2; yes | head -1'");
    expect_output("xxx9\nxxxx\ny\n");
    expect_tasks(8);
}

Test(programs, sort_in_parallel)
{
    /* It starts a thread only for 131,072 lines or more. Few keys keep it quick. */
    shell_expect(0, "seq 140000 | cut -c 3 >lines");
    expect_to_run(2, "sort --parallel=2 --unique lines");
    expect_tasks(2);
}

Test(programs, zstd_with_two_threads)
{
    shell_expect(0, "seq 250000 >numbers");
    expect_to_run(5, "zstd -T2 -1 -B524288 -c numbers");
    expect_tasks(3);
}

Test(programs, xz_with_two_threads)
{
    shell_expect(0, "seq 20000 >numbers");
    expect_to_run(5, "xz -T2 -0 --block-size=32KiB -c numbers");
    expect_tasks(3);
}

Test(programs, pigz)
{
    shell_expect(0, "seq 30000 >numbers");
    expect_to_run(10, "pigz --processes 2 --blocksize 32 --no-time -1 -c numbers");
    expect_tasks(4);
}

Test(programs, python_with_threads)
{
    expect_to_run(5, "/usr/bin/python3 " OUTSIDE "threads.py");
    expect_output("total 385\n");
    expect_tasks(4);
}

Test(programs, python_with_asyncio_over_sockets)
{
    expect_to_run(3, "/usr/bin/python3 " OUTSIDE "streams.py");
    expect_output("ONE TWO THREE\n");
}

Test(programs, make_with_two_jobs)
{
    expect_to_run(10, "make -j2 -f " OUTSIDE "parallel.mk");
    expect_output("left half\nright half\n");
}

Test(programs, sqlite_in_wal_mode)
{
    expect_to_run(10, OUTSIDE "sqlite_wal.sh");
    expect_output("wal\n100\n100\nann|78\nbob|22\nok\n");
    expect_contains(shell_read("trace"), "bank.db-shm");
}

Test(programs, lmdb)
{
    build("on_lmdb", "-llmdb");
    expect_to_run(50, "./on_lmdb");
    expect_output("count 12\n");
    expect_tasks(4);
}

Test(programs, libuv)
{
    build("on_libuv", "-luv");
    expect_to_run(30, "./on_libuv");
    expect_output("answer 42\nreceived hello\nchild 3, signal 0\n");
    expect_tasks(6);
}

Test(programs, libevent)
{
    build("on_libevent", "-levent -levent_pthreads");
    expect_to_run(30, "./on_libevent");
    expect_output("epoll\n200 you asked for /tickets\nsignal 10\n");
    expect_tasks(2);
}

Test(programs, glib)
{
    build("on_glib", "$(pkg-config --cflags --libs glib-2.0)");
    expect_to_run(30, "./on_glib");
    expect_output("total 21\n");
    expect_tasks(3);
}

Test(programs, openmp)
{
    build("on_openmp", "-fopenmp");
    expect_to_run(2, "./on_openmp");
    expect_output("3 threads, total 55, 4 tasks\n");
    expect_tasks(3);
}
