/* The debugger on a cluster of servers. */
#include "tests/support/screen.h"

/* Two copies of a server with debug information, and one without. */
static void record_cluster(void)
{
    shell_expect(0, "cc -g -D_GNU_SOURCE \"$SOURCE/tests/guests/counter_server.c\" -o counter");
    shell_write("cluster.yaml",
                "cluster: 1\n"
                "nodes:\n"
                "  counter: {count: 2, run: [./counter], ready: {port: 7000}}\n"
                "  store: {run: [redis-server, --protected-mode, 'no'], ready: {port: 6379}}\n"
                "workload:\n"
                "  client:\n"
                "    run: for n in 1 2 2 2 1; do ./counter ask counter$n; done;\n"
                "      redis-cli -h store set colour blue; sleep 1; echo all done\n");
    shell_expect(0, "backtick run cluster.yaml --jobs 1 --mode plain --record");
    screen_start(150, 44, "backtick debug");
}

Test(servers_screen, rows_are_lanes_of_requests_and_logs_beside_the_clusters_file)
{
    record_cluster();
    screen_expect("[lanes]");
    screen_enter_for("/kind:send colour", "to store: `set colour blue`");
    screen_expect("from client: `set colour blue`");
    screen_enter_for("/kind:deliver colour", "│ colour\n");
    screen_expect("> 4 store: {run: [redis-server");
    screen_press_for("z", "to client: `OK`");
    screen_expect_no("epoll_wait");
    screen_expect_no("open /proc");
    screen_press_for("G", "main runs");
    screen_press_for("F", "+... exit with status 0");
    screen_expect_no("main runs");
}

Test(servers_screen, each_copy_of_a_server_has_its_own_variables)
{
    record_cluster();
    screen_enter_for("/node:counter2 kind:send 3\\n", "send tcp:7000 \"3");
    screen_press_for("V", "counter on counter2, process ");
    screen_enter_for("p address.sin_family", "= 2");
    screen_press_for("D", "(gdb)");
    screen_enter("set pagination off");
    screen_enter_for("tbreak pwrite", "Temporary breakpoint 1");
    screen_enter_for("continue", "counter2/main\" hit Temporary breakpoint 1");
    screen_enter_for("up", "in serve () at ");
    screen_enter_for("print count", "$1 = 3");
}

Test(servers_screen, print_reads_the_globals_of_the_process_that_is_asked_about)
{
    shell_enter();
    shell_write("steps.c", "#include <stdlib.h>\n"
                           "#include <unistd.h>\n"
                           "int padding[BASE], total;\n"
                           "int main(void) {\n"
                           "    total = BASE + atoi(getenv(\"NODE_INDEX\"));\n"
                           "    pause();\n"
                           "}\n");
    shell_write("cluster.yaml", "cluster: 1\n"
                                "nodes:\n"
                                "  moved: {count: 2, run: [./moved]}\n"
                                "  fixed: {count: 2, run: [./fixed]}\n"
                                "  other: {count: 2, run: [./other]}\n"
                                "workload: {client: {run: ['true']}}\n");
    shell_expect(0,
                 "cc -g -DBASE=10 steps.c -o moved && cc -g -DBASE=20 -no-pie steps.c -o fixed && "
                 "cc -g -DBASE=30 -no-pie steps.c -o other && "
                 "backtick run cluster.yaml --jobs 1 --mode plain --record");
    cr_assert_str_eq(shell_expect(0, "for node in moved1 moved2 fixed2 other1; do "
                                     "backtick print total --task $node/main; done")
                         .out,
                     "11\n12\n22\n31\n");
}
