/* Signals, the timers that send them, and what libc builds on both. */
#include "tests/support/guests.h"

#define BUGS GUESTS "waiting_bugs"

Test(signals, masks_and_queues_work_as_on_linux)
{
    expect_parts_same_as_linux("signals", "errors masks queues threads", 30);
}

Test(signals, calls_are_cut_short_and_restarted_as_on_linux)
{
    expect_same_as_linux("signals", "interruptions", 30);
}

Test(signals, handlers_run_and_return_as_on_linux)
{
    expect_parts_same_as_linux("signals", "faults registers", 5);
}

Test(signals, processes_stop_go_on_and_die_as_on_linux)
{
    expect_parts_same_as_linux("signals", "defaults stopping deaths child_signals", 30);
}

Test(signals, timers_answer_as_linux_does)
{
    expect_parts_same_as_linux("timers", "alarms timer_errors overruns", 30);
}

Test(signals, a_timer_reaches_a_loop_that_makes_no_call)
{
    expect_same_as_linux("timers", "computing", 0);
}

Test(signals, callbacks_of_timers_and_of_aio_run_as_on_linux)
{
    expect_parts_same_as_linux("timers", "callbacks asynchronous_io", 30);
}

Test(signals, threads_are_cancelled_as_on_linux)
{
    expect_parts_same_as_linux("futexes", "cancelling_waits cancelling_loops", 20);
}

Test(signals, the_search_finds_a_pause_that_comes_too_late)
{
    expect_bug_found(BUGS, "pause_for_child", "main waits for a signal");
    expect_bug_found(BUGS, "pause_for_timer", "main waits for a signal");
}

Test(signals, the_search_finds_a_wait_that_is_not_checked_for_eintr)
{
    expect_bug_found(BUGS, "unchecked_wait", "assert(total == 1) failed");
}

Test(signals, the_search_finds_a_handler_that_races_with_main)
{
    shell_expect(0, "cc -g -D_GNU_SOURCE -fsanitize=thread -I\"$SOURCE\" "
                    "\"$SOURCE/tests/guests/waiting_bugs.c\" -o bugs");
    expect_bug_found("./bugs", "handler_races", "assert(total == 1 + handled) failed");
}

Test(signals, no_stall_sets_off_the_watchdog_of_a_lone_thread)
{
    shell_write("watched.c", "#include <signal.h>\n"
                             "#include <stdlib.h>\n"
                             "#include <unistd.h>\n"
                             "static void give_up(int number) { exit(number); }\n"
                             "int main(void) {\n"
                             "    signal(SIGALRM, give_up);\n"
                             "    alarm(10);\n"
                             "    for (int n = 0; n < 3000; n++) kill(getpid(), 0);\n"
                             "}\n");
    expect_contains(shell_expect(0, "backtick run watched.c").out, "complete");
}
