#include "tests/support/cases.h"

Test(threads, pthreads_keep_their_promises_and_misuse_fails)
{
    static const struct expected_case cases[] = {
        {"each_thread_has_its_own_locals", .verdict = "pass"},
        {"mutex_types", .verdict = "pass"},
        {"a_robust_mutex_outlives_its_owner", .verdict = "pass"},
        {"timed_waits_take_virtual_time", .verdict = "pass"},
        {"readers_share_a_lock", "pass", .outcomes = "together; "},
        {"once_keys_spin_locks_and_barriers", .verdict = "pass"},
        {"exit_runs_the_cleanups", .verdict = "pass"},
        {"c11_threads", .verdict = "pass"},
        {"which_waiter_wakes_is_a_decision", "pass", .outcomes = "1; 2; "},
        {"polling_under_a_lock_starves_nobody", .verdict = "pass"},
        {"a_long_computation_is_no_hang", .verdict = "pass"},
        {"spawned_tasks_stay_cooperative", "pass", .runs = 2},
        {"a_crash_frees_its_locks", .verdict = "pass"},
        {"unlocking_what_another_holds", "fail",
         .says = {"test:try_unlock unlocked the mutex mutex, which test holds"}},
        {"waiting_without_the_mutex", "fail", .says = {"which nobody holds"}},
        {"joining_twice", "fail", .says = {"joined test:try_lock, which has been joined already"}},
        {"joining_a_detached_thread", "fail", .says = {"which is detached"}},
        {"destroying_a_held_mutex", "fail", .says = {"while it is held"}},
        {"using_a_destroyed_mutex", "fail", .says = {"which was destroyed"}},
        {"locking_twice", "fail",
         .says = {"a lock cycle: test waits for the mutex mutex (held by test)"}},
        {"ending_with_a_lock_held", "fail", .says = {"held by test:try_lock, which has ended"}},
        {"an_endless_spin", "fail", .says = {"test:spin_for_ever spins"}},
        {"cancelling", "pass", .runs = 0},
    };
    expect_cases("threads", cases, ARRAY_LENGTH(cases));
}

static void expect_bug_and_sound_twin(const char *source, const char *says)
{
    expect_contains(shell_expect(1, "backtick run \"$SOURCE/%s.c\"", source).out, says);
    shell_expect(1, "backtick replay");
    shell_expect(0, "backtick run \"$SOURCE/%s.c\" --runs 3000 -- -DFIXED", source);
}

#define CLASSIC(name, says)                                                                        \
    Test(classics, name)                                                                           \
    {                                                                                              \
        expect_bug_and_sound_twin("tests/classics/" #name, says);                                  \
    }

CLASSIC(aba, "users[item]++ == 0")
CLASSIC(check_then_act, "assert(balance >= 0)")
CLASSIC(double_checked_init, "assert(*instance == 42)")
CLASSIC(early_publish, "assert(data == 42)")
CLASSIC(exit_race, "main:poll_settings crashed")
CLASSIC(lock_order, "a lock cycle")
CLASSIC(lost_update, "assert(counter == 6)")
CLASSIC(lost_wake_up, "main:wait_for_it waits for the condition changed")
CLASSIC(missing_barrier, "== round")
CLASSIC(one_reader, "assert(first == second)")
CLASSIC(order_violation, "main:greet crashed")
CLASSIC(peterson, "assert(inside++ == 0)")
CLASSIC(reference_count, "double free")
CLASSIC(sleep_as_sync, "main returned 1")
CLASSIC(spurious_wake_up, "assert(is_ready)")
CLASSIC(timeout_ignored, "assert(result == 42)")
CLASSIC(write_under_read_lock, "assert(hits == 2)")
CLASSIC(wrong_waiter, "waits for the condition changed")

Test(classics, bounded_queue)
{
    expect_bug_and_sound_twin("docs/examples/bounded_queue", "assert(count > 0)");
}

Test(threads, a_trace_names_the_variable_and_the_line)
{
    shell_expect(1, "backtick run \"$SOURCE/tests/classics/lost_update.c\"");
    const char *shown = shell_expect(0, "backtick show").out;
    expect_contains(shown, "read counter: 0");
    expect_contains(shown, "write counter");
    expect_contains(shown, "main:increment.2");
    expect_contains(shown,
                    source_place(SOURCE_FOLDER "/tests/classics/lost_update.c", "counter++"));
}

Test(threads, race_points_can_be_turned_off_and_on)
{
    const char *without = "backtick run \"$SOURCE/tests/classics/lost_update.c\" --no-races";
    expect_contains(shell_expect(0, "%s --rate breakpoint=0", without).out,
                    "no hooks at memory accesses");
    expect_contains(shell_expect(1, "%s", without).out, "at stop");
    shell_expect(1, "backtick run \"$SOURCE/tests/programs/threads.c\" --races --test "
                    "'*cooperative' -- -D_GNU_SOURCE");
    shell_expect(2, "backtick run \"$SOURCE/tests/classics/lost_update.c\" --races --no-races");
}

Test(threads, clang_and_an_optimised_build_have_race_points_too)
{
    shell_expect(1, "CC=clang backtick run \"$SOURCE/tests/classics/lost_update.c\"");
    shell_expect(1, "backtick run \"$SOURCE/tests/classics/write_under_read_lock.c\" -- -O2 -flto");
}

static struct result run_main(int code, const char *body)
{
    struct text source = {0};
    text_format(
        &source,
        "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
        "static void *late(void *unused) { sleep(9); exit(4); }\n"
        "static void bye(void) { abort(); }\n"
        "int main(int argc, char **argv) { pthread_t thread; %s }\n",
        body);
    shell_write("program.c", source.bytes);
    text_free(&source);
    return shell_expect(code, "backtick run program.c --mode plain");
}

Test(threads, a_program_with_its_own_main_passes_by_exiting_with_zero)
{
    run_main(0, "return argc != 1 || argv[1] != NULL;");
    run_main(0, "exit(0);");
    run_main(0, "_exit(0);");
    const char *out = run_main(1, "exit(3);").out;
    expect_contains(
        out, formatted("%s: main exited with status 3", source_place("program.c", "exit(3)")));
    expect_contains(run_main(1, "atexit(bye); return 0;").out, "abort");
    run_main(0, "pthread_create(&thread, NULL, late, NULL); return 0;");
    expect_contains(
        run_main(1, "pthread_create(&thread, NULL, late, NULL); pthread_exit(NULL);").out,
        "main:late exited with status 4");
}

Test(threads, errno_is_kept_for_each_task_without_other_thread_locals)
{
    shell_write(
        "keep.c",
        "#include <backtick.h>\n#include <errno.h>\n"
        "static void keep(void *n) { BT_CHECK(errno == 0); errno = (int)(long)n; bt_yield();\n"
        "                            BT_CHECK(errno == (long)n); }\n"
        "BT_TEST(kept) { bt_spawn(\"a\", keep, (void *)1); bt_spawn(\"b\", keep, (void *)2); "
        "bt_settle(); }\n");
    shell_expect(0, "backtick run keep.c");
}

Test(threads, a_shared_library_has_thread_locals_too)
{
    shell_write("own.c",
                "static _Thread_local int own = 5;\nint *own_place(void) { return &own; }\n");
    shell_write("use.c",
                "#include <assert.h>\n#include <pthread.h>\nint *own_place(void);\n"
                "static void *use(void *first) { assert(own_place() != first && (*own_place())++ "
                "== 5); return 0; }\n"
                "int main(void) { pthread_t t; *own_place() = 1; for (int n = 0; n < 2; n++) {\n"
                "  pthread_create(&t, 0, use, own_place()); pthread_join(t, 0); } return "
                "*own_place() != 1; }\n");
    shell_expect(0,
                 "cc -shared -fPIC own.c -o libown.so && backtick run use.c -- \"$PWD/libown.so\"");
}

#define THREADS "\"$SOURCE/tests/programs/threads.c\" "
#define UNDER_READ_LOCK "\"$SOURCE/tests/classics/write_under_read_lock.c\" "

Test(threads, a_script_carries_the_race_points_that_it_needs)
{
    shell_expect(1, "backtick run " THREADS "--races --test '*cooperative' -- -D_GNU_SOURCE");
    shell_expect(0, "backtick script -o race.yaml");
    expect_contains(shell_read("race.yaml"), "races: true");
    shell_expect(1, "backtick run " THREADS "--script race.yaml -- -D_GNU_SOURCE");
    expect_contains(shell_expect(2, "backtick run \"$PROGRAMS/threads\" --script race.yaml").err,
                    "build it with --races");
}

Test(threads, a_fix_by_a_lock_turns_the_script_green)
{
    shell_expect(1, "backtick run " UNDER_READ_LOCK "--mode exhaustive");
    shell_expect(0, "backtick script -o race.yaml");
    shell_expect(1, "backtick run " UNDER_READ_LOCK "--script race.yaml");
    const char *out =
        shell_expect(0, "backtick run " UNDER_READ_LOCK "--script race.yaml -- -DFIXED").out;
    expect_contains(out, "prevented");
    expect_contains(out, "waits for the rwlock lock");
}
