/* Tasks, variables, writes and lines, in a real terminal and with a real gdb behind it. */
#include "tests/support/screen.h"

static void open_ledger(const char *flags)
{
    shell_expect(1, "cp " TEST_PROGRAMS "ledger.c . && backtick run ledger.c --mode plain %s",
                 flags);
    screen_start(140, 44, "backtick debug; echo code $?");
    screen_expect("tick 7 of 7");
}

Test(looking, the_tree_follows_pointers_and_marks_what_the_tick_changed)
{
    open_ledger("");
    screen_enter_for(":3", "tick 3 of 7");
    screen_press_for("V", "variables after tick 3: deposit");
    screen_expect("test waits for first to end");
    screen_expect("> deposit ledger.c:29");
    screen_expect("> 29 bt_yield();");
    screen_expect("round 2 was 1");
    screen_expect("deposits 1 was 0");
    screen_press_for("Tab j j j Enter", "balance 11 was 0");
    screen_expect("is_open 1\n");
    screen_expect("visits 1 was 0");
    screen_press_for("Escape j", "variables after tick 4");
    screen_expect("balance 11\n");
    screen_expect("visits 2 was 1");
    screen_press_for("k k k", "seen 0 new");
    screen_press_for("Tab Tab k", "variables after tick 1: bt_test_ledger");
    screen_expect("> 44 bt_join(first);");
    screen_press_for("BTab G Enter z G", "and 744 more");
    screen_press_for("z V", "─ state ─");
    screen_press_for("q", "code 0");
}

Test(looking, w_goes_back_from_write_to_write_across_tasks)
{
    open_ledger("");
    screen_enter_for("paccounts->next->balance", "accounts->next->balance = 33");
    screen_press_for("w", "Tick 5: first in deposit at ledger.c:30 is about to change "
                          "accounts->next->balance from 11 to 33.");
    screen_expect("> 30 account->balance = seen");
    screen_press_for("w", "Tick 3: first in deposit at ledger.c:30...from 0 to 11.");
    screen_press_for("w", "nothing has changed it");
    screen_press_for("W", "Tick 5: first...from 11 to 33.");
    screen_press_for("W", "nothing changes it from here on");
    /* Its neighbours in the word are written later, and more often. */
    screen_enter_for("<account->is_open", "Tick 0: test...ledger.c:40...from 0 to 1.");
    screen_enter_for(">accounts->next->owner", "ledger.c:41...to \"ann\".");
    screen_enter_for("<deposits + 1", "it is no variable");
    screen_enter_for("pdeposits = 3", "cannot assign");
    screen_enter_for("pdepots", "No symbol \"depots\"");
}

Test(looking, a_local_is_followed_in_its_own_call_only)
{
    open_ledger("");
    screen_enter_for(":4", "tick 4 of 7");
    screen_press_for("V", "variables after tick 4: deposit");
    screen_press_for("Tab j w", "Tick 4: second in deposit at ledger.c:28...seen from 0 to 11.");
    screen_enter_for(":log ledger.c:21 interest", "tick 6 second 2");
    screen_press_for("G Enter", "variables in tick 6: with_interest");
    screen_enter_for("<amount", "Tick 6: second in with_interest");
    screen_press_for("w", "nothing has changed it since its function was called");
}

Test(looking, a_local_in_a_register_is_followed_too)
{
    open_ledger("-- -O1");
    screen_enter_for(":3", "tick 3 of 7");
    screen_enter_for("p&seen", "take address of");
    /* Which line that is depends on the compiler, which need not load it again. */
    screen_enter_for("<seen", "Tick 3: first in deposit...change seen from ... to 11.");
}

Test(looking, lines_are_stepped_both_ways_and_into_calls)
{
    open_ledger("");
    screen_enter_for(":3", "tick 3 of 7");
    screen_press_for("J", "variables in tick 3: deposit");
    screen_expect("> 30 account->balance");
    screen_press_for(".", "> 20 const int interest");
    screen_expect("amount 10 new");
    screen_press_for("J J J", "> 31 account->visits++");
    screen_press_for(",", "> 22 }");
    screen_press_for("K K K K", "> 29 bt_yield();");
    screen_expect("The task last ran in tick 1.");
    screen_press_for("J", "The task goes on in tick 3.");
    /* The task ends in this tick. */
    screen_enter_for(":5", "variables after tick 5");
    screen_press_for("K", "> 34 }");
    screen_press_for("J", "the task runs no further line of your code");
    screen_press_for("K K", "> 32 history[deposits++]");
    screen_expect("tick 5 of 7");
}

Test(looking, a_watch_joins_the_rows_and_the_queries_but_not_the_run)
{
    open_ledger("");
    screen_enter_for("+deposits * 10", "it changes in 4 ticks");
    screen_expect("second deposits * 10 10 -> 20");
    screen_press_for("w", "deposits * 10 40 was 30");
    screen_enter_for(":watch deposits", "Watching deposits:");
    screen_enter_for("fdeposits>2", "(2 of 8)");
    screen_press_for("Escape r", "Branch 2: fail. The program has not changed.");
    screen_press_for("d", "the same");
    screen_press_for("q u", "branch 1 of 2");
    screen_enter_for(":unwatch deposits * 10", "first deposits 0 -> 1");
    screen_expect_no("deposits * 10");
    screen_enter_for(":unwatch balance", "No watch of balance has been added.");
}

Test(looking, a_log_lists_each_pass_and_leads_there)
{
    open_ledger("");
    screen_enter_for(":log ledger.c:30 seen",
                     "tick 3 first 0\n...tick 4 second 0\n...tick 5 first 11");
    screen_press_for("g j Enter", "variables in tick 4: deposit");
    screen_expect("> 30 account->balance");
    screen_press_for("L Enter", "> tick 4 second 0");
    screen_enter_for(":log ledger.c:30", "A log takes a line and an expression");
    screen_enter_for(":log absent.c:3 seen", "No source file named absent.c");
}

Test(looking, a_cpp_pool_shows_its_containers_and_the_write_that_lacks_the_lock)
{
    shell_expect(0, "cp " TEST_PROGRAMS "thread_pool.cpp . && c++ -g -pthread thread_pool.cpp");
    shell_expect(1, "backtick exec --jobs 1 ./a.out");
    screen_start(140, 44, "backtick debug");
    screen_expect("? help");
    screen_press_for("V", "ThreadPool::work thread_pool.cpp:34");
    screen_expect("waits for the condition changed\n");
    screen_enter_for("pjobs", "jobs = std::deque with 0 elements");
    screen_enter_for("pworkers.size()", "workers.size() = 2");
    screen_enter_for("<stopping",
                     "main in ThreadPool::~ThreadPool at thread_pool.cpp:18 is about to "
                     "change stopping from false to true.");
    screen_press_for(".", "> 19 changed.notify_all();");
}

Test(looking, processes_are_told_apart_and_a_file_outside_the_trace_is_read)
{
    shell_write("wait.c", "#include <sys/wait.h>\nint collect(void) { return wait(0); }\n");
    shell_write("main.c", "#include <unistd.h>\n"
                          "int collect(void), side = 1;\n"
                          "int main(void) {\n"
                          "    if (fork() == 0) { side = 2; pause(); }\n"
                          "    return collect();\n"
                          "}\n");
    shell_write("outer.c",
                "int inner(void);\nint main(void) { return inner(); /* outermost */ }\n");
    shell_expect(0, "cc -g -c -Dmain=inner main.c && cc -g outer.c main.o wait.c");
    shell_expect(1, "backtick exec --mode plain ./a.out");
    screen_start(140, 44, "backtick debug");
    screen_expect("? help");
    screen_press_for("V Tab Tab g", "> wait");
    screen_expect("a.out, process...\n...main waits");
    screen_enter_for("pside", "side = 1");
    screen_press_for("G", "> 2 int main(void) { return inner(); /* outermost */ }");
    screen_enter_for("pside", "side = 2");
}

Test(looking, without_gdb_or_debug_information_it_says_so)
{
    shell_write("bare.c", "int total = 3;\nint main(void) { return total; }\n");
    shell_expect(1, "cc bare.c && backtick exec --mode plain ./a.out");
    screen_start(100, 30, "backtick debug; b=$(command -v backtick); PATH=$PWD $b debug");
    screen_expect("? help");
    screen_press_for("V", "built with -g");
    screen_press_for("q", "V variables");
    screen_press_for("V", "gdb, which is not in PATH");
}
