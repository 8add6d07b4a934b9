#include "engine/base/array.h"
#include "engine/protocol/stand_ins.h"
#include "tests/support/report.h"

#define ERRORS "\"$PROGRAMS/memory_errors\""
#define PLACE(marker) source_place(TEST_PROGRAMS "memory_errors.c", "/* " marker " */")
#define QUICKLY "--jobs 1 --no-shrink --runs 300"

static const struct {
    const char *name, *says;
} errors[] = {
    {"after_free",
     "use after free: main reads 4 bytes at byte 32 of a 40-byte block that main has"},
    {"late_free", "use after free: main:use reads"},
    {"after_realloc", "use after free"},
    {"large", "use after free"},
    {"overflow", "heap overflow: main reads 4 bytes at byte 8 of an 11-byte block"},
    {"underflow", "heap underflow: main reads 4 bytes at byte -4 of a 16-byte block"},
    {"aligned", "heap overflow: main reads 4 bytes at byte 64 of a 64-byte block"},
    {"double_free", "double free: main frees an 8-byte block that main has freed"},
    {"inner_free", "invalid free: main frees byte 16 of a 40-byte block"},
    {"atomic", "use after free: main atomically writes"},
    {"lock", "use after free: main uses a lock"},
    {"copy", "heap overflow: main writes 6 bytes at byte 0 of a 5-byte block"},
    {"print", "use after free: main reads 5 bytes"},
    {"put", "use after free: main reads 5 bytes"},
    {"closed", "use after free: main reads 1 byte"},
    {"receive", "heap overflow: main writes 6 bytes"},
    {"forked", "use after free: main reads 4 bytes at byte 4 "},
    {"own_frame", "in give_local"},
    {"covered_frame",
     "use after return: main:use reads 4 bytes at a variable of main in start_with"},
    {"published_frame", "in publish_local, a function that has returned"},
    {"ordered_frame", "in start_waiter, a function that has returned"},
    {"ordered_covered_frame", "in start_waiter, a function that has returned"},
    {"ended_stack", "a variable of main:leave_local, a thread that has ended"},
    {"ended_main", "a variable of main, a thread that has ended"},
    {"late_answer", "in ask, a function that has returned"},
    {"ended_thread_local", "a thread-local variable of main:leave_thread_local"},
};

/* `command` is followed by the error's name. */
static void expect_each_error(const char *command)
{
    for (size_t at = 0; at < ARRAY_LENGTH(errors); at++) {
        const char *out = shell_expect(1, "%s %s", command, errors[at].name).out;
        expect_contains(out, "memory at memory_errors.c:");
        expect_contains(out, errors[at].says);
    }
    expect_contains(shell_expect(1, "%s same_address", command).out, "SIGABRT");
}

static void expect_same_under_exec(const char *compiler)
{
    shell_expect(0,
                 "for name in memory_errors sound_memory; do %s -g -fsanitize=thread "
                 "\"$SOURCE/tests/programs/$name.c\" -o $name || exit; done",
                 compiler);
    expect_each_error("backtick exec " QUICKLY " ./memory_errors");
    shell_expect(0, "backtick exec --jobs 1 --mode fuzz --runs 8 ./sound_memory");
}

Test(memory_errors, each_is_found_in_the_heap_of_the_library)
{
    expect_each_error("backtick run " ERRORS " " QUICKLY " --arg");
    shell_expect(0, "backtick run \"$PROGRAMS/sound_memory\" --jobs 1 --mode fuzz --runs 8");
}

Test(memory_errors, each_is_found_in_an_optimised_build_by_gcc)
{
    expect_same_under_exec("gcc -O2");
}

Test(memory_errors, each_is_found_in_an_optimised_build_by_clang)
{
    expect_same_under_exec("clang -O2 -fno-sanitize-link-runtime -ltsan");
}

Test(memory_errors, a_report_tells_the_history_of_the_block_and_replays)
{
    const char *out = shell_expect(1, "backtick run " ERRORS " --arg after_free --mode plain").out;
    expect_contains(out, formatted("main made the block\n      in make  %s", PLACE("made")));
    expect_contains(out, formatted("main freed the block\n      in release  %s", PLACE("freed")));
    expect_contains(
        out, formatted("has freed (block[32])\n    in use  %s\n    in after_free", PLACE("used")));
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    const char *race = shell_expect(1, "backtick run " ERRORS " --arg late_free --mode plain").out;
    expect_contains(race, "main:use reads *block while main frees it");
    expect_contains(race, "main made the block");
}

Test(memory_errors, an_exhaustive_search_finds_the_moment_of_a_return)
{
    expect_contains(shell_expect(1,
                                 "backtick run " ERRORS " --arg published_frame --mode exhaustive "
                                 "--ignore race --jobs 1")
                        .out,
                    "use after return");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    shell_expect(0, "backtick script > found.yaml");
    expect_contains(
        shell_expect(1, "backtick run " ERRORS " --arg published_frame --script found.yaml").out,
        "use after return");
}

Test(memory_errors, the_reduced_search_puts_a_use_after_the_return)
{
    expect_contains(shell_expect(1, "backtick run " ERRORS
                                    " --arg late_answer --mode exhaustive --ignore race --jobs 1")
                        .out,
                    "use after return");
}

Test(memory_errors, threads_that_share_only_a_live_frame_take_one_run)
{
    shell_write(
        "slices.c",
        "#include <pthread.h>\n"
        "static void *fill(void *column) {\n"
        "    for (int row = 0; row < 20; row++) ((int *)column)[row * 8] = row;\n"
        "    return 0;\n"
        "}\n"
        "int main(void) {\n"
        "    int table[20][8];\n"
        "    pthread_t threads[4];\n"
        "    for (int at = 0; at < 4; at++) pthread_create(&threads[at], 0, fill, &table[0][at]);\n"
        "    for (int at = 0; at < 4; at++) pthread_join(threads[at], 0);\n"
        "}\n");
    expect_contains(shell_expect(0, "backtick run slices.c --mode exhaustive").out,
                    "(1 run, complete");
}

Test(memory_errors, an_access_may_come_after_its_memory_is_unmapped)
{
    shell_write("unmap.c",
                "#include <pthread.h>\n"
                "#include <stdatomic.h>\n"
                "#include <sys/mman.h>\n"
                "static atomic_int is_gone;\n"
                "static void *use(void *page) { if (!is_gone) *(char *)page = 1; return 0; }\n"
                "static void *drop(void *page) { is_gone = 1; munmap(page, 4096); return 0; }\n"
                "int main(void) {\n"
                "    void *page = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
                "    pthread_t threads[2];\n"
                "    pthread_create(&threads[0], 0, use, page);\n"
                "    pthread_create(&threads[1], 0, drop, page);\n"
                "    return pthread_join(threads[0], 0) + pthread_join(threads[1], 0);\n"
                "}\n");
    expect_contains(shell_expect(1, "backtick run unmap.c --mode exhaustive").out, "SIGSEGV");
}

Test(memory_errors, gcc_leaves_a_function_the_frame_that_it_gives_away)
{
    shell_write(
        "once.c",
        "#include <pthread.h>\n"
        "static pthread_t thread;\n"
        "static void *use(void *place) { return (void *)*(long *)place; }\n"
        "static void start(void) { long local = 1; pthread_create(&thread, 0, use, &local); }\n"
        "int main(void) { start(); return pthread_join(thread, 0); }\n");
    expect_contains(shell_expect(1, "CC=gcc backtick run once.c --mode plain -- -O2").out,
                    "use after return");
}

Test(memory_errors, tasks_and_spare_threads_have_frames_too)
{
    shell_write("task.c",
                "#include <backtick.h>\n"
                "static void use(void *place) { BT_CHECK(*(int *)place < 2); }\n"
                "static void start(void) { int local = 1; bt_spawn(\"user\", use, &local); }\n"
                "static void settle(void) { char cover[99] = \"\"; bt_settle(); (void)cover; }\n"
                "BT_TEST(dead) { start(); settle(); }\n"
                "BT_TEST(alive) { int local = 1; bt_spawn(\"user\", use, &local); settle(); }\n");
    const char *out = shell_expect(1, "backtick run task.c --races --runs 50 --jobs 1").out;
    expect_contains(out, "a variable of test in start, a function that has returned");
    expect_contains(out, "PASS  alive");

    shell_write(
        "spare.c",
        "#include <pthread.h>\n"
        "static void *leave(void *place) { int local = 0; *(int **)place = &local; return 0; }\n"
        "int main(void) {\n"
        "    pthread_t thread;\n"
        "    int *left;\n"
        "    pthread_create(&thread, 0, leave, &left);\n"
        "    return pthread_join(thread, 0) + *left;\n"
        "}\n");
    expect_contains(shell_expect(1, "backtick run spare.c --mode plain").out,
                    "a thread that has ended");
}

Test(memory_errors, a_loop_that_allocates_is_still_seen_to_spin)
{
    shell_write("spin.c",
                "#include <stdatomic.h>\n"
                "#include <stdlib.h>\n"
                "#include <pthread.h>\n"
                "static atomic_int is_done;\n"
                "static void *idle(void *unused) { return unused; }\n"
                "int main(void) {\n"
                "    pthread_create(&(pthread_t){0}, 0, idle, 0);\n"
                "    while (!is_done) { char *block = malloc(9); *block = 1; free(block); }\n"
                "}\n");
    json_t *failure =
        json_item(run_json(1, "spin.c --mode plain --no-shrink --limit ticks=2000"), "failures", 0);
    expect_json(failure, "kind", "'hang'");
    cr_assert_lt(json_integer_value(json_object_get(failure, "tick")), 2000);
}

Test(memory_errors, a_rule_ignores_them_by_either_function)
{
    const char *run = "backtick run " ERRORS " --mode plain";
    expect_contains(shell_expect(0, "%s --arg double_free --ignore memory", run).out, "ignored");
    shell_expect(0, "%s --arg after_free --ignore memory:use", run);
    shell_expect(0, "%s --arg after_free --ignore 'memory:ma?e'", run);
    shell_expect(0, "%s --arg ordered_frame --ignore memory:start_waiter", run);
    shell_expect(1, "%s --arg after_free --ignore memory:overflow", run);
}

Test(memory_errors, those_of_cpp_are_found_and_exceptions_are_none)
{
    shell_expect(0, "backtick build \"$SOURCE/tests/programs/memory_errors.cpp\" -o errors");
    shell_expect(0, "backtick run errors " QUICKLY);
    expect_contains(shell_expect(1, "backtick run errors --arg moved " QUICKLY).out,
                    "use after free");
    expect_contains(shell_expect(1, "backtick run errors --arg captured " QUICKLY).out,
                    "in start_with_reference, a function that has returned");
}

Test(memory_errors, a_program_keeps_its_own_allocator)
{
    shell_write(
        "own.c",
        "#include <string.h>\n"
        "static _Alignas(16) char pool[1 << 20];\n"
        "static size_t used;\n"
        "void *malloc(size_t n) { used += (n + 15) & ~15ul; return pool + sizeof pool - used; }\n"
        "void *calloc(size_t n, size_t each) { return malloc(n * each); }\n"
        "void *realloc(void *old, size_t n) { return old ? memmove(malloc(n), old, n) : malloc(n); "
        "}\n"
        "void free(void *block) { (void)block; }\n");
    shell_write("user.c", "#include <stdlib.h>\n"
                          "int main(void) {\n"
                          "    char *first = malloc(16), *second = malloc(16);\n"
                          "    free(first);\n"
                          "    return second + 16 != first || second[16];\n"
                          "}\n");
    shell_expect(0, "gcc -shared -fPIC own.c -o libown.so && gcc -c own.c && "
                    "gcc -fsanitize=thread user.c own.o -o inside && "
                    "gcc -fsanitize=thread user.c -Wl,--no-as-needed ./libown.so -o beside");
    shell_expect(0, "backtick exec ./inside && backtick exec ./beside");
}

Test(memory_errors, libc_touches_exactly_the_bytes_that_it_must)
{
    const struct result run = shell_expect(
        1, "backtick run \"$PROGRAMS/libc_accesses\" --json --runs 30 --jobs 1 --no-shrink");
    json_t *tests = json_object_get(shell_json(run.out), "tests");
    cr_assert_gt(json_array_size(tests), 60);
    for (size_t at = 0; at < json_array_size(tests); at++) {
        json_t *test = json_array_get(tests, at);
        const char *name = json_string_value(json_object_get(test, "name"));
        json_t *failure = json_array_get(json_object_get(test, "failures"), 0);
        const char *kind =
            failure == NULL ? "none" : json_string_value(json_object_get(failure, "kind"));
        cr_expect_str_eq(formatted("%s: %s", name, kind),
                         formatted("%s: %s", name,
                                   strstr(name, "short_") == name    ? "memory"
                                   : strstr(name, "shared_") == name ? "race"
                                                                     : "none"));
        cr_expect_str_eq(json_string_value(json_object_get(test, "verdict")),
                         failure == NULL ? "pass" : "fail");
    }
    expect_contains(run.out, "hidden_state_of_strtok");
    expect_contains(run.out, "result_of_gmtime_and_localtime");
    expect_contains(run.out, "environ");
}

Test(memory_errors, a_string_is_measured_again_after_its_point)
{
    const char *out = shell_expect(0, "backtick run \"$PROGRAMS/libc_accesses\" --test shared_end "
                                      "--mode exhaustive --ignore race --json")
                          .out;
    for (int length = 0; length <= 2; length++) {
        expect_contains(out, formatted("length %d", length));
    }
}

Test(memory_errors, the_shim_has_each_function_that_is_trusted_to_report)
{
    shell_expect(0, "nm -D --defined-only '" BUILD_FOLDER "/lib/backtick/libtsan.so.2' > names && "
                    "for name in " STAND_INS_REPORTED
                    "; do grep -q \" T $name$\" names || exit; done");
}
