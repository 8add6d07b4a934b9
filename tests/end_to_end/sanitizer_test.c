#include "tests/support/cases.h"
#include "tests/support/report.h"

#include <stdlib.h>

#define SANITIZED "\"$SOURCE/tests/programs/sanitized.c\""
#define BOTH "-fsanitize=address,undefined"
#define USE_AFTER_FREE source_place(TEST_PROGRAMS "sanitized.c", "/* after free */")

static void expect_findings(const char *compiler)
{
    static const struct expected_case cases[] = {
        {"use_after_free", "fail", 0, {"use crashed: AddressSanitizer: heap-use-after-free"}, NULL},
        {"stack_overrun", "fail", 0, {"stack-buffer-overflow in a write of 1 byte"}, NULL},
        {"overflow", "fail", 0, {"UndefinedBehaviorSanitizer: signed integer overflow"}, NULL},
        {"dangling_watch", "fail", 0, {"heap-use-after-free in a write of 4 bytes"}, NULL},
        {"freed_output", "fail", 0, {"heap-use-after-free in a read of 3 bytes"}, NULL},
        {"sound_stacks", "pass", 0, {NULL}, NULL},
        {"sound_heap", "pass", 4, {NULL}, NULL},
    };
    shell_expect(0, "CC=%s backtick build " SANITIZED " -o checked -- " BOTH, compiler);
    expect_run("backtick run checked --json --no-shrink", cases, ARRAY_LENGTH(cases));
    const char *shown = shell_expect(0, "backtick show .backtick/1/use_after_free.btrace").out;
    expect_contains(shown, "freed by thread T");
    expect_contains(shown, " in release ");
    expect_contains(shown, formatted("write of 4 bytes  at %s", USE_AFTER_FREE));
    expect_contains(shell_expect(0, "backtick show .backtick/1/overflow.btrace").out,
                    "runtime error: Signed integer overflow");
    expect_contains(shell_expect(1, "backtick replay .backtick/1/use_after_free.btrace").out,
                    "replays exactly");
}

Test(sanitizers, gcc_finds_faults_and_nothing_else)
{
    expect_findings("gcc");
}

Test(sanitizers, clang_finds_faults_and_nothing_else)
{
    expect_findings("clang");
}

Test(sanitizers, the_static_runtime_of_ubsan_alone_fails_a_run_too)
{
    shell_write("t.c", "#include <backtick.h>\n"
                       "BT_TEST(over) { volatile int most = 2147483647; most = most + 1; }\n"
                       "BT_TEST(fine) {}\n");
    const char *out = shell_expect(1, "CC=clang backtick run t.c -- -fsanitize=undefined").out;
    expect_contains(out, "signed integer overflow");
    expect_contains(out, "PASS  fine");
}

Test(sanitizers, a_plain_trace_replays_with_its_race_points)
{
    static const char *const builds[][2] = {
        {"gcc", BOTH " --coverage"},
        {"clang", "-fsanitize=address"},
    };
    shell_expect(0, "cp \"$SOURCE/tests/classics/double_checked_init.c\" racy.c");
    for (size_t at = 0; at < ARRAY_LENGTH(builds); at++) {
        shell_expect(1, "CC=%s backtick run racy.c --no-shrink", builds[at][0]);
        shell_expect(0, "CC=%s backtick build racy.c -o checked -- %s", builds[at][0],
                     builds[at][1]);
        expect_contains(shell_expect(1, "backtick replay --program checked").out,
                        "replays exactly");
    }
}

Test(sanitizers, gcc_checks_the_heap_at_race_points_and_says_what_it_leaves_out)
{
    shell_expect(0, "CC=gcc backtick build " SANITIZED " --races -o checked -- -fsanitize=address");
    expect_contains(
        shell_expect(1, "backtick run checked --no-shrink --test use_after_free").out,
        formatted("%s: use crashed: AddressSanitizer: heap-use-after-free", USE_AFTER_FREE));
    expect_contains(shell_expect(0, "backtick run checked --test sound_stacks").out,
                    "no ASan red zones around variables");
}

Test(sanitizers, builds_that_cannot_work_are_refused)
{
    expect_contains(shell_expect(2, "backtick run " SANITIZED " -- -fsanitize=thread").err,
                    "use --races");
    shell_expect(0, "clang -fsanitize=address -I'" BUILD_FOLDER "/include' " SANITIZED
                    " -o by_hand -Wl,--whole-archive '" BUILD_FOLDER
                    "/lib/libbacktick.a' -Wl,--no-whole-archive -lm");
    expect_contains(shell_expect(2, "backtick run by_hand 2>&1").out, "-shared-libsan");
}

Test(sanitizers, coverage_counts_every_run)
{
    shell_write("counted.c", "#include <backtick.h>\n"
                             "static int kept;\n"
                             "BT_TEST(counted, .mode = BT_FUZZ, .runs = 300) {\n"
                             "    BT_CHECK(kept++ == 0);\n"
                             "    if (bt_now() < 0)\n"
                             "        kept = 7;\n"
                             "}\n");
    shell_expect(0, "CC=gcc backtick run counted.c --jobs 1 -- --coverage");
    const char *counts = shell_expect(0, "gcov -t -o .backtick counted.c").out;
    /* A few more runs look for axes and check the search. */
    const unsigned long count =
        strtoul(strstr(counts, "kept++") + strlen("kept++ == 0);"), NULL, 10);
    cr_assert(count >= 300 && count < 310, "%s", counts);
    expect_contains(counts, "#####:    6:");
}

static void expect_cpp(const char *compiler, const char *flags)
{
    static const struct expected_case cases[] = {
        {"values", "pass", 4, {NULL}, NULL},
        {"unreached_label", "pass", 1, {NULL}, NULL},
        {"exceptions", "pass", 10, {NULL}, NULL},
        {"uncaught", "fail", 0, {"thrower crashed: SIGABRT"}, NULL},
        {"objects", "pass", 0, {NULL}, NULL},
        {"condition", "pass", 0, {NULL}, NULL},
        {"lost_update", "fail", 0, {"counter == 2"}, NULL},
    };
    shell_expect(0,
                 "CXX=%s backtick build \"$SOURCE/tests/programs/language.cpp\" -o language -- "
                 "-Wall -Wextra -pedantic -Werror %s",
                 compiler, flags);
    expect_run("backtick run language --json --no-shrink", cases, ARRAY_LENGTH(cases));
}

Test(cpp, works_with_gcc)
{
    expect_cpp("g++", "-std=c++17");
}

Test(cpp, works_with_clang_and_its_sanitizers)
{
    expect_cpp("clang++", "-std=c++20 " BOTH);
}

Test(cpp, goes_with_c_files_and_knows_a_label_that_no_run_reaches)
{
    shell_write("plain.c",
                "#include <backtick.h>\nint answer(void) { int new = 4; return new; }\n");
    shell_write("mixed.cc", "#include <backtick.h>\n"
                            "extern \"C\" int answer();\n"
                            "inline void rare() { BT_SOMETIMES(true, \"rare\"); }\n"
                            "BT_TEST(mixed) { if (answer() != 4) rare(); }\n");
    expect_contains(shell_expect(3, "backtick run mixed.cc plain.c").out,
                    "\"rare\" was never reached");
}
