#include "engine/base/array.h"
#include "tests/support/guests.h"

Test(real_libc, threads_are_as_on_linux)
{
    static const char *const parts[] = {"cleanup",     "robust",       "own_state",      "stacks",
                                        "stream_lock", "constructors", "unmapped_buffer"};
    for (size_t at = 0; at < ARRAY_LENGTH(parts); at++) {
        expect_same_as_linux("libc_threads", parts[at], strcmp(parts[at], "stacks") == 0 ? 2 : 50);
    }
}

Test(real_libc, a_loop_without_calls_lets_what_it_waits_for_happen)
{
    static const char *const parts[] = {"flag_after_sleep", "spin_lock", "flag_from_handler",
                                        "bounded_by_cycles"};
    for (size_t at = 0; at < ARRAY_LENGTH(parts); at++) {
        expect_same_as_linux("spinners", parts[at], 10);
    }
}

Test(real_libc, only_a_state_that_repeats_is_a_hang)
{
    const char *hang = shell_expect(1, "backtick exec " GUESTS "spinners never").out;
    expect_contains(hang, "hang at spinners.c:");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    expect_contains(
        shell_expect(3, "backtick exec --limit tick_ms=200 " GUESTS "spinners computes").out,
        "still computing");
}

/* A call's instruction traps at first, and is patched once it is seen to be busy. A long search and
 * the fresh worker that repeats its failure therefore take different ways into the kernel. */
Test(real_libc, a_patched_call_is_the_call_that_trapped)
{
    shell_write("late.c", "#include <backtick.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
                          "BT_TEST(late, .mode = BT_FUZZ) {\n"
                          "    int ends[2];\n    char text[4] = \"\";\n"
                          "    BT_CHECK(pipe(ends) == 0 && write(ends[1], \"abc\", 3) == 3);\n"
                          "    BT_CHECK(read(ends[0], text, 9) == 3 && close(99) == -1);\n"
                          "    BT_CHECK(bt_random(\"luck\", 5000) != 0, \"%s\", text);\n}\n");
    const char *report = shell_expect(1, "backtick run late.c --runs 100000 --jobs 1 -- -w").out;
    expect_contains(report, "abc");
    expect_lacks(report, "(1 run;");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
}

Test(real_libc, a_second_close_hits_the_descriptor_of_another_thread)
{
    shell_write("twice.c",
                "#include <assert.h>\n#include <fcntl.h>\n#include <pthread.h>\n"
                "#include <unistd.h>\n"
                "static void *note(void *unused) {\n"
                "    assert(write(creat(\"notes\", 0600), \"n\", 1) == 1);\n    return unused;\n}\n"
                "int main(void) {\n"
                "    pthread_t thread;\n    const int file = creat(\"scratch\", 0600);\n"
                "    pthread_create(&thread, 0, note, 0);\n"
                "    for (int at = 0; at < CLOSES; at++) close(file);\n"
                "    pthread_join(thread, 0);\n}\n");
    shell_expect(0, "backtick run twice.c -- -DCLOSES=1");
    shell_expect(1, "backtick run twice.c -- -DCLOSES=2");
    expect_contains(shell_expect(0, "backtick show").out, "EBADF");
}

Test(real_libc, a_failure_names_the_call_that_was_lacking_and_no_frame_inside_libc)
{
    shell_write("watcher.c", "#include <stdlib.h>\n#include <sys/inotify.h>\n#include <time.h>\n"
                             "int main(void) {\n    struct timespec time;\n"
                             "    clock_gettime(CLOCK_MONOTONIC, &time);\n"
                             "    if (time.tv_sec > 0 && inotify_init1(0) < 0) abort();\n}\n");
    const char *report =
        shell_expect(1, "cc -g watcher.c -o watcher && backtick exec ./watcher").out;
    expect_contains(report, "inotify_init1 failed since it is not simulated");
    expect_contains(report, "in abort");
    expect_lacks(report, "in raise");
}

Test(real_libc, futures_latches_and_atomic_waits_work)
{
    shell_write("waits.cpp", "#include <atomic>\n#include <future>\n#include <latch>\n"
                             "int main() {\n"
                             "    std::latch met(2);\n    std::atomic<int> stage;\n"
                             "    auto answer = std::async(std::launch::async, [&] {\n"
                             "        met.arrive_and_wait();\n        stage.wait(0);\n"
                             "        return stage + 1;\n    });\n"
                             "    met.arrive_and_wait();\n    stage = 4;\n    stage.notify_one();\n"
                             "    return answer.get() != 5;\n}\n");
    shell_expect(0, "backtick run waits.cpp --runs 500 -- -std=c++20");
}

Test(real_libc, the_annotations_of_thread_sanitizer_link)
{
    shell_write("annotated.c",
                "#include <sanitizer/tsan_interface.h>\n#include <pthread.h>\nstatic int shared;\n"
                "void AnnotateHappensBefore(const char *, int, void *);\n"
                "static void *work(void *unused) { __tsan_release(&shared); return unused; }\n"
                "int main(void) {\n"
                "    pthread_t thread;\n    pthread_create(&thread, 0, work, 0);\n"
                "    __tsan_acquire(&shared);\n    AnnotateHappensBefore(\"\", 1, &shared);\n"
                "    __tsan_mutex_create(&shared, 0);\n    return pthread_join(thread, 0);\n}\n");
    shell_expect(0, "backtick run annotated.c");
    shell_expect(0, "gcc -fsanitize=thread annotated.c -o annotated && backtick exec ./annotated");
}

Test(real_libc, a_crash_leaves_libc_fit_for_the_other_nodes)
{
    expect_contains(shell_expect(0, "backtick run \"$PROGRAMS/killed_in_libc\"").out, "5 pass");
}

Test(real_libc, a_task_that_is_killed_in_a_callback_leaves_no_lock_held)
{
    expect_contains(shell_expect(0, "backtick run \"$PROGRAMS/killed_in_callbacks\"").out,
                    "13 pass");
}

Test(real_libc, nor_does_it_with_tail_calls_or_under_asan)
{
    static const char command[] = "backtick run \"$SOURCE/tests/programs/killed_in_callbacks.c\" "
                                  "--no-races --runs 40 -- -D_GNU_SOURCE %s";
    expect_contains(shell_expect(0, command, "-O2").out, "13 pass");
    expect_contains(shell_expect(0, command, "-fsanitize=address").out, "13 pass");
}

Test(real_libc, a_task_that_is_killed_in_a_constructor_lets_others_load)
{
    shell_write("slow.c", "#include <unistd.h>\n"
                          "__attribute__((constructor)) static void start(void) { pause(); }\n");
    shell_write("loads.c", "#include <backtick.h>\n#include <dlfcn.h>\n"
                           "static void load(void *path) { dlopen(path, RTLD_NOW); }\n"
                           "BT_TEST(loads) {\n    bt_task *task = bt_spawn(\"task\", load, SLOW);\n"
                           "    bt_settle();\n    bt_cancel(task);\n"
                           "    BT_CHECK(dlopen(\"libm.so.6\", RTLD_NOW) != 0);\n}\n");
    shell_expect(0, "cc -shared -fPIC slow.c -o slow.so && backtick run loads.c -- "
                    "-DSLOW=\"\\\"$PWD/slow.so\\\"\"");
}

Test(real_libc, only_the_first_process_can_end_the_body)
{
    shell_write("ends.c", "#include <backtick.h>\n#include <pthread.h>\n#include <sys/wait.h>\n"
                          "#include <unistd.h>\n"
                          "BT_TEST(exits) { pthread_exit(0); }\n"
                          "BT_TEST(forks) {\n    if (fork() == 0) return;\n"
                          "    BT_CHECK(wait(0) < 0, \"the parent went on\");\n}\n");
    const char *report = shell_expect(1, "backtick run ends.c").out;
    expect_contains(report, "PASS  exits");
    expect_contains(report, "the parent went on");
}

Test(real_libc, a_callback_has_the_descriptors_of_its_own_node)
{
    shell_write("each.c",
                "#include <backtick.h>\n#include <fcntl.h>\n#include <unistd.h>\n"
                "static int file, written;\n"
                "static void note(const void *item, void *unused) {\n"
                "    written = write(file, item, 8);\n}\n"
                "static void boot(void *stream) {\n"
                "    file = creat(\"notes\", 0600);\n    bt_for_each(stream, note, 0);\n}\n"
                "BT_TEST(each) {\n"
                "    bt_stream *stream = bt_stream_new(\"s\", &bt_i64, BT_ORDERED);\n"
                "    bt_node_start(\"a\", boot, stream);\n    bt_settle();\n"
                "    bt_push(stream, BT_INTS(1));\n    BT_CHECK(written == 8);\n}\n");
    shell_expect(0, "backtick run each.c");
}

Test(real_libc, asan_checks_what_the_engine_copies)
{
    shell_write(
        "stale.c",
        "#include <backtick.h>\n#include <stdlib.h>\n"
        "static void *freed(void) { void *block = calloc(1, 8); free(block); return block; }\n"
        "BT_TEST(send) { bt_send(bt_node_self(), \"m\", freed(), 8); }\n"
        "BT_TEST(send_value) { bt_send_value(bt_node_self(), \"m\", &bt_i64, freed()); }\n"
        "BT_TEST(push) {\n    bt_items items = BT_INTS(1);\n    items.data = freed();\n"
        "    bt_push(bt_stream_new(\"s\", &bt_i64, BT_ORDERED), items);\n}\n"
        "BT_TEST(outcome) { bt_outcome(\"%s\", (char *)freed()); }\n");
    shell_expect(1, "backtick run stale.c -- -w -fsanitize=address >report");
    cr_assert_str_eq(shell_expect(0, "grep -c 'crash at stale.c.*heap-use-after-free' report").out,
                     "4\n");
}

Test(real_libc, what_the_linker_takes_from_thread_sanitizer_is_there)
{
    shell_write(
        "t.c", "#include <setjmp.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
               "#include <unistd.h>\n#include <sanitizer/common_interface_defs.h>\n"
               "static void leave(void) { puts(\"left\"); }\n"
               "int main(void) {\n"
               "    __sanitizer_set_death_callback(leave);\n"
               "    return atexit(leave) || strncmp(crypt(\"a\", \"$1$salt\"), \"$1$salt$\", 8);\n"
               "}\n");
    shell_expect(0, "cc -fsanitize=thread t.c -o t");
    expect_contains(shell_expect(0, "backtick exec --show-output ./t").out, "left\n");
}

Test(real_libc, spinners_may_take_turns_through_a_stack)
{
    shell_write(
        "t.c",
        "#include <pthread.h>\n"
        "static void *answer(void *turn) {\n"
        "    for (;;) { while (*(volatile int *)turn != 1) {} *(volatile int *)turn = 0; }\n"
        "}\n"
        "int main(void) {\n"
        "    volatile int turn = 0;\n"
        "    pthread_t other;\n"
        "    pthread_create(&other, 0, answer, (void *)&turn);\n"
        "    for (int round = 0; round < 3; round++) { turn = 1; while (turn != WANTED) {} }\n"
        "}\n");
    shell_expect(0, "cc -O2 -DWANTED=0 t.c -o t && backtick exec --mode plain ./t");
    expect_contains(
        shell_expect(1, "cc -O2 -DWANTED=2 t.c -o t && backtick exec --mode plain ./t").out,
        "hang");
}
