/* Replaying in a real gdb. */
#include "tests/support/shell.h"

#define CRASH "backtick run \"$PROGRAMS/shrinkable\" --test crash"

static const char *in_gdb(const char *flags, const char *commands)
{
    return shell_expect(0, "backtick replay --gdb %s -- -nx -batch %s 2>&1", flags, commands).out;
}

Test(gdb, a_task_that_starts_is_met_with_its_arguments)
{
    shell_expect(1, CRASH);
    const char *out = in_gdb("--tick 1", "-ex bt -ex 'print (char *)greeting'");
    expect_contains(out, "At the start of tick 1.");
    expect_contains(out, "#0  read_message (");
    expect_contains(out, " \"hello\"\n");
}

Test(gdb, a_delivery_leads_to_the_tick_that_receives)
{
    shell_expect(1, CRASH);
    const char *out = in_gdb("--tick 3", "-ex 'print received' -ex next -ex 'print received'");
    expect_contains(out, "Tick 3 runs none of your code; the next that does is tick 4.");
    expect_contains(out, "$1 = 0\n");
    expect_contains(out, "$2 = 41\n");
}

Test(gdb, the_crash_stops_it_and_the_faults_of_the_engine_do_not)
{
    shell_expect(1, CRASH);
    const char *out = in_gdb("", "-ex next -ex next -ex step -ex 'print depth' -ex continue "
                                 "-ex 'print received' -ex 'tick 4' -ex 'print received'");
    expect_contains(out, "$1 = 50\n");
    expect_contains(out, "The run ends at tick 4: reader/main crashed: SIGSEGV");
    expect_contains(out, "*nowhere = received;\n$2 = 42\n");
    expect_contains(out, "$3 = 0\n");
    expect_lacks(out, "received signal");
    expect_contains(in_gdb("", "-ex delete -ex continue -ex bt"), " in read_message (");
}

Test(gdb, a_failed_check_stops_in_its_frame_however_the_program_is_named)
{
    shell_expect(
        1, "cp \"$PROGRAMS/stale_read\" './a b;$(touch x)' && backtick run ./a* --mode exhaustive");
    expect_contains(in_gdb("--tick 0", "-ex continue -ex 'print crates'"), "$1 = 5\n");
    shell_expect(0, "test ! -e x");
}

#define INSPECTED "backtick run \"$PROGRAMS/inspected\" --jobs 1 --no-shrink --test "
#define GUEST "backtick exec --jobs 1 --mode plain \"$PROGRAMS/../guests/inspected\" "

/* Each must follow the one before. */
#define expect_in_order(text, ...) expect_parts(text, (const char *[]){__VA_ARGS__, NULL})

static void expect_parts(const char *text, const char *const *parts)
{
    for (const char *rest = text; *parts != NULL; parts++) {
        rest = strstr(rest, *parts);
        cr_assert(rest != NULL, "no \"%s\" in its place in:\n%s", *parts, text);
        rest += strlen(*parts);
    }
}

static const char *break_at(const char *marker)
{
    return formatted("-ex 'break %s'", source_place(TEST_PROGRAMS "inspected.c", marker));
}

Test(gdb, every_task_is_a_thread_with_no_frames_of_the_engine)
{
    shell_expect(1, INSPECTED "turns");
    const char *out = in_gdb("--tick 5", "-ex 'info threads' -ex 'thread apply all bt'");
    expect_in_order(out, "\"test\" (waits for left to end)", "\"left\" (running)",
                    "\"right\" (ready)", "in take_turns (rounds=0xa)", "in alternate (rounds=10)",
                    "in bt_test_turns ()");
    expect_lacks(out, "??");
    expect_lacks(out, "engine/");
}

Test(gdb, next_stays_in_its_task_both_ways_while_another_runs_the_same_code)
{
    shell_expect(1, INSPECTED "turns");
    const char *out =
        in_gdb("--tick 3", "-ex next -ex next -ex next -ex next -ex 'monitor tick' "
                           "-ex 'print counts.passes' -ex reverse-next -ex tick "
                           "-ex reverse-next -ex reverse-next -ex 'print counts.passes' "
                           "-ex continue");
    expect_in_order(out, "bt_yield();", "round++", "In tick 5.", "$1 = 4\n", "bt_yield();",
                    "In tick 3.", "counts.passes++;", "$2 = 2\n", "counts.early == 0 is false");
    expect_lacks(out, "Switching to Thread 3");
}

Test(gdb, breakpoints_and_watchpoints_work_backwards)
{
    shell_expect(1, INSPECTED "turns");
    const char *out = in_gdb(
        "", formatted("-ex continue -ex 'watch counts.early' -ex reverse-continue -ex tick "
                      "-ex reverse-finish -ex reverse-continue -ex tick -ex continue -ex delete %s "
                      "-ex reverse-continue -ex reverse-continue -ex 'print counts.passes' "
                      "-ex delete -ex reverse-continue -ex tick",
                      break_at("counts.passes++")));
    expect_in_order(out, "\"right\" hit", "Old value = 8\nNew value = 7", "counts.early = round;",
                    "In tick 8.", "mark(counts.passes);", "\"left\" hit",
                    "Old value = 7\nNew value = 0", "In tick 7.", "Old value = 0\nNew value = 7",
                    "\"left\" hit Breakpoint", "\"right\" hit Breakpoint", "$1 = 5\n",
                    "No more reverse-execution history", "In tick 0.");
}

Test(gdb, a_large_watchpoint_sees_the_kernel_and_what_a_tick_undoes)
{
    shell_expect(1, INSPECTED "writers");
    const char *out =
        in_gdb("--tick 0", "-ex 'watch table' -ex 'watch received' -ex continue -ex bt "
                           "-ex continue -ex continue -ex continue -ex continue "
                           "-ex reverse-continue -ex reverse-continue "
                           "-ex reverse-continue -ex reverse-continue -ex tick");
    expect_in_order(out, "New value = \"hello", "read (", "table[200] = 0;", "bt_yield();",
                    "BT_CHECK(received", "The run ends", "table[100] = 2;", "table[200] = 0;",
                    "table[200] = 1;", "Old value = \"hello", "In tick 1.");
}

Test(gdb, an_atomic_write_is_shown_in_its_own_thread_and_line)
{
    shell_write("t.c", "#include <assert.h>\n#include <pthread.h>\n"
                       "_Atomic int total;\n"
                       "void *add(void *unused) {\n"
                       "    total += 2;\n"
                       "    return unused;\n"
                       "}\n"
                       "int main(void) {\n"
                       "    pthread_t thread;\n"
                       "    pthread_create(&thread, 0, add, 0);\n"
                       "    total += 1;\n"
                       "    pthread_join(thread, 0);\n"
                       "    assert(total == 0);\n"
                       "}\n");
    shell_expect(1, "backtick run t.c --jobs 1 --mode plain");
    const char *out = in_gdb("", "-ex continue -ex 'watch *(int *)&total' -ex reverse-continue "
                                 "-ex reverse-continue -ex continue -ex continue");
    expect_in_order(out, "\"main:add\" hit", "Old value = 3\nNew value = 1", "total += 2;",
                    "\"main\" hit", "total += 1;", "\"main\" hit", "New value = 1", "main () at",
                    "\"main:add\" hit", "New value = 3", "add (unused=");
    expect_lacks(out, "__tsan");
}

Test(gdb, a_step_back_passes_a_long_loop_at_full_speed)
{
    shell_expect(1, INSPECTED "long_tick");
    const char *out =
        in_gdb("", "-ex continue -ex reverse-next -ex reverse-next -ex 'print large[9]' "
                   "-ex reverse-next -ex 'print before' -ex reverse-step "
                   "-ex reverse-step -ex 'print sum'");
    expect_in_order(out, "memset(", "$1 = 0 ", "$2 = 7\n", "add_up (", "$3 = 199999990000000\n");
}

Test(gdb, the_monitor_goes_to_the_end_of_any_tick)
{
    shell_expect(1, INSPECTED "million");
    const char *out =
        in_gdb("", "-ex 'monitor tick 500000' -ex 'print counts.passes' "
                   "-ex 'monitor tick 12' -ex 'print counts.passes' -ex 'info threads' "
                   "-ex 'monitor tick 1000000' -ex 'monitor tick x' -ex 'monitor tick'");
    expect_in_order(out, "At the end of tick 500000.", "$1 = 500000\n", "$2 = 12\n",
                    "in take_turns (", "there is no tick 1000000", "'x'", "At the end of tick 12.");
}

Test(gdb, nothing_changes_the_run)
{
    shell_expect(1, INSPECTED "turns");
    const char *out = in_gdb("--tick 9", "-ex 'print counts.early = 0' -ex 'print mark(0)' "
                                         "-ex 'print $rax = 1' -ex 'print *(int *)8' -ex continue");
    expect_in_order(out, "Cannot access memory", "Cannot access memory at address 0x8",
                    "counts.early == 0 is false");
    expect_lacks(out, "$1");
}

Test(gdb, a_tick_that_never_ends_is_a_stop)
{
    shell_expect(1, INSPECTED "endless --limit tick_ms=100");
    expect_in_order(in_gdb("", "-ex continue"), "test is in a loop that never yields",
                    "never == 0");
}

Test(gdb, threads_show_their_own_variables_and_their_place_in_libc)
{
    shell_expect(1, GUEST "threads");
    expect_in_order(in_gdb("", "-ex 'thread apply all print own' -ex 'thread apply all bt'"),
                    "waits for the mutex lock (held by main)", "$1 = 11\n", "$2 = 5\n",
                    "pthread_mutex_lock", "in wait_for_lock (number=0xb)", "in main (");
}

Test(gdb, a_thread_that_spins_gives_way)
{
    shell_expect(1, GUEST "spin");
    expect_in_order(in_gdb("--tick 0", "-ex 'watch is_ready' -ex continue -ex continue"),
                    "\"main:announce\" hit", "assert(!is_ready) failed");
}

Test(gdb, a_library_is_found_when_it_is_loaded)
{
    shell_write("twice.c", "int twice(int number) {\n    return 2 * number;\n}\n");
    shell_expect(1, "cc -g -shared -fPIC twice.c -o twice.so && " GUEST "library ./twice.so");
    expect_in_order(in_gdb("--tick 0", "-ex 'set breakpoint pending on' -ex 'break twice' "
                                       "-ex continue -ex continue -ex reverse-continue -ex finish"),
                    "twice (number=21)", "The run ends", "twice (number=21)", "$1 = 42\n");
}

Test(gdb, each_process_has_its_own_memory)
{
    const char *commands = "-ex 'break in_child' -ex continue -ex next "
                           "-ex 'thread apply all print generation' -ex 'thread apply all bt'";
    shell_expect(1, GUEST "fork");
    expect_in_order(in_gdb("--tick 0", commands), "\"main:fork\" hit", "$1 = 2\n", "$2 = 1\n",
                    "in_child ()", "wait4", "in main (");
    shell_expect(1, "cp \"$PROGRAMS/../guests/inspected\" other && " GUEST "exec ./other");
    expect_in_order(in_gdb("--tick 0", commands), "\"main:other\" hit", "in_child ()",
                    "in main (count=1", "in main (count=3");
}

Test(gdb, a_process_that_has_ended_can_be_gone_back_into)
{
    shell_expect(1, "cp \"$PROGRAMS/../guests/inspected\" other && " GUEST "exec ./other");
    expect_in_order(in_gdb("", "-ex 'break in_child' -ex reverse-continue -ex bt"),
                    "\"main:other\" hit", "in main (count=1");
}

/* The shell gives the addresses of each program that ends to the next. */
Test(gdb, a_breakpoint_stays_out_of_another_program_at_its_address)
{
    shell_expect(
        1, "cp \"$PROGRAMS/../guests/inspected\" other && backtick exec --jobs 1 --mode plain "
           "sh -c \"$PROGRAMS/../guests/greeter; exec ./other fork\"");
    const char *out =
        in_gdb("", "-ex 'break in_child' -ex 'break main' -ex reverse-continue "
                   "-ex reverse-continue -ex reverse-continue -ex 'delete' -ex continue");
    expect_in_order(out, "in_child ()", "main (count=2", "No more reverse-execution history",
                    "assert(generation == 0) failed");
}

/* Leaves the port in $port. */
#define SERVER                                                                                     \
    "backtick replay --gdb-server 0 --tick 8 >served & "                                           \
    "until grep -qs Listening served || ! kill -0 $!; do sleep 0.02; done; "                       \
    "port=$(sed -n 's/.*target remote 127.0.0.1://p' served); "

Test(gdb, an_editor_connects_over_loopback)
{
    shell_expect(1, INSPECTED "turns");
    expect_in_order(shell_expect(0, SERVER "gdb -nx -batch -ex \"target remote 127.0.0.1:$port\" "
                                           "-ex 'break mark' -ex continue -ex reverse-continue "
                                           "-ex 'monitor tick' 2>&1; wait $!")
                        .out,
                    "mark (round=8)", "mark (round=7)", "In tick 7.");
}

Test(gdb, a_bad_packet_is_refused_and_the_next_is_served)
{
    static const char *const exchanges[][2] = {{"m", "E01"},
                                               {"mffffffffffffffff,ffffffffffffffff", "E01"},
                                               {"m11111111111111111,1", "E01"},
                                               {"Hg99", "E.there is no thread 153"},
                                               {"vCont;", "E.the packet is malformed"},
                                               {"Z2,0,ffffffff", "E.there may be"},
                                               {"M0,1:00", "E.a recorded run cannot be changed"},
                                               {"c1234", "E.a recorded run cannot jump"},
                                               {"qRcmd,7", "E.the packet is malformed"},
                                               {"qXfer:threads:read::ffffffffffffffff,10", "l"},
                                               {"?", "T05thread:3;"}};
    shell_expect(1, INSPECTED "turns");
    for (size_t at = 0; at < sizeof exchanges / sizeof *exchanges; at++) {
        shell_expect(0, "echo 'maintenance packet %s' >>packets", exchanges[at][0]);
    }
    shell_expect(0, "printf 'maintenance packet q%%020000d\\nbacktrace\\n' 0 >>packets");
    const char *out = in_gdb("--tick 8", "-x packets");
    for (size_t at = 0; at < sizeof exchanges / sizeof *exchanges; at++) {
        expect_contains(out, formatted("%s\nreceived: \"%s", exchanges[at][0], exchanges[at][1]));
    }
    expect_in_order(out, "E.the packet is too long", "take_turns (");
}

Test(gdb, what_cannot_be_done_is_said)
{
    shell_expect(1, CRASH);
    expect_contains(shell_expect(2, "backtick replay --gdb --tick 5").err,
                    "there is no tick 5; they run from 0 to 4");
    expect_contains(shell_expect(2, "backtick replay --tick 1").err, "go with --gdb");
    expect_contains(shell_expect(2, "backtick replay --gdb-server 65536").err, "from 0 to 65535");
    expect_contains(shell_expect(2, "backtick replay --gdb --gdb-server 0").err, "not both");
    expect_contains(shell_expect(2, "b=$(command -v backtick); PATH=. \"$b\" replay --gdb").err,
                    "cannot start gdb");
}
