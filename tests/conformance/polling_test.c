/* poll, select, epoll, and the files that are made to be polled. */
#include "tests/support/cases.h"
#include "tests/support/guests.h"

Test(polling, poll_and_select_answer_as_linux_does)
{
    expect_parts_same_as_linux("polling", "polls selects masks", 30);
}

Test(polling, epoll_answers_as_linux_does)
{
    expect_parts_same_as_linux("polling", "epoll_errors triggers nesting exclusive", 30);
}

Test(polling, counters_timers_and_signals_are_read_as_on_linux)
{
    expect_parts_same_as_linux("polling", "eventfds signalfds", 30);
    expect_same_as_linux("timers", "timerfds", 30);
}

Test(polling, pipes_and_fifos_answer_as_linux_does)
{
    expect_parts_same_as_linux("pipes", "basics atomic_writes long_writes vanishing_buffer fifos",
                               30);
}

Test(polling, random_calls_answer_as_linux_does)
{
    expect_parts_same_as_linux("random_polling", "1 2 3 4 5 6 7 8", 0);
}

Test(polling, a_loop_that_never_blocks_stops_neither_threads_nor_the_clock)
{
    expect_same_as_linux("polling", "busy_loops", 10);
}

Test(polling, the_search_finds_an_edge_triggered_loop_that_does_not_drain)
{
    expect_bug_found(GUESTS "waiting_bugs", "edge_without_draining",
                     "main waits for pipe 1 to be ready");
}

Test(polling, the_order_of_connections_is_a_decision_and_that_of_pipes_is_not)
{
    expect_bug_found(GUESTS "waiting_bugs", "order_of_connections",
                     "main polls#1: next descriptor");
}

Test(polling, a_trace_says_what_was_waited_for_and_what_was_ready)
{
    shell_expect(0, "backtick exec --mode plain --record " GUESTS "polling triggers");
    const char *shown = shell_expect(0, "backtick show").out;
    expect_contains(shown, "epoll_ctl(5 <epoll 1>, MOD, 3 <pipe 1> IN|ET) = 0");
    expect_contains(shown, "epoll_wait(5 <epoll 1>) = 1: 3 <pipe 1> HUP");
    shell_expect(0, "backtick exec --mode plain --record " GUESTS "polling selects");
    expect_contains(shell_expect(0, "backtick show").out,
                    "select(3 <pipe 1> IN) = 1: 3 <pipe 1> IN");
}

Test(polling, the_tasks_and_nodes_of_a_test_may_poll)
{
    static const struct expected_case cases[] = {
        {"with_no_descriptors_it_is_a_sleep", "pass", .runs = 1},
        {"an_endless_sleep_reads_as_one", "fail", .says = {"sleeps"}},
        {"a_deadlock_names_the_files", "fail",
         .says = {"waits for eventfd 1, eventfd 2 or eventfd 3 to be ready"}},
        {"a_timer_that_nobody_reads_hides_no_deadlock", "fail", .says = {"nothing can run"}},
        {"a_task_that_polls_lets_the_clock_move", .verdict = "pass"},
        {"a_crash_ends_waits_and_timers", .verdict = "pass"},
        {"a_timer_follows_its_wall_clock", .verdict = "pass"},
        {"the_task_of_a_node_runs_handlers", .verdict = "pass"},
        {"a_signal_passes_over_a_body_that_waits_for_a_task", .verdict = "pass"},
        {"a_wait_costs_only_what_is_ready", .verdict = "pass"},
    };
    expect_cases("polled", cases, ARRAY_LENGTH(cases));
}

Test(polling, a_wait_costs_only_what_is_ready)
{
    shell_expect(0, "ulimit -t 5 && backtick run \"$PROGRAMS/polled\" --test 'a_wait_costs*'");
}
