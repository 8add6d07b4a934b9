/* A project's usual -fsanitize=thread build is all that `exec` needs to find a race in it. */
#include "tests/support/shell.h"

#define OUTSIDE "$SOURCE/tests/outside/"
#define EXEC "backtick exec --jobs 1 "
#define GCC "gcc -g -fsanitize=thread"

/* `build` makes ./test, with $FIX among its flags. `complaint` is how the test puts its failure.
 * The fix gets as many runs as were enough to find the race. */
static void expect_race_and_fix(const char *build, int runs, const char *complaint)
{
    shell_expect(0, "FIX= && %s", build);
    shell_expect(0, EXEC "--mode plain ./test");
    shell_expect(1, EXEC "--runs %d ./test", runs);
    shell_expect(1, EXEC "--runs %d ./test", runs);
    shell_expect(0, "cmp .backtick/2/main.btrace .backtick/3/main.btrace");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    const char *trace = shell_expect(0, "backtick show").out;
    expect_contains(trace, complaint);
    expect_contains(trace, source_place(SOURCE_FOLDER "/tests/outside/counter.c", "RACE"));

    shell_expect(0, "FIX=-DFIXED && %s", build);
    expect_contains(shell_expect(0, EXEC "--runs %d ./test", runs).out, "PASS  main");
}

static void expect_framework(const char *source, const char *package, const char *complaint)
{
    shell_expect(0, GCC " -c " OUTSIDE "%s -o test.o $(pkg-config --cflags %s)", source, package);
    expect_race_and_fix(formatted(GCC " $FIX test.o " OUTSIDE "counter.c -o test -lstdc++ -lm "
                                      "$(pkg-config --libs %s)",
                                  package),
                        50, complaint);
}

Test(frameworks, googletest)
{
    expect_framework("with_googletest.cpp", "gtest_main", "Which is: 1");
}

Test(frameworks, cmocka)
{
    expect_framework("with_cmocka.c", "cmocka", "0x1 != 0x2");
}

Test(frameworks, check)
{
    expect_framework("with_check.c", "check", "count_to_two() == 1, 2 == 2");
}

Test(frameworks, criterion)
{
    expect_framework("with_criterion.c", "criterion", "the total is 1");
}

Test(frameworks, clang_with_the_shared_runtime)
{
    expect_race_and_fix("clang -g -fsanitize=thread $FIX " OUTSIDE "with_assert.c " OUTSIDE
                        "counter.c -o test -fno-sanitize-link-runtime -ltsan",
                        500, "assert(count_to_two() == 2) failed");
}

Test(frameworks, only_a_shared_library_is_instrumented)
{
    expect_race_and_fix(GCC " $FIX -shared -fPIC " OUTSIDE "counter.c -o libcounter.so && "
                            "gcc -g " OUTSIDE
                            "with_assert.c -o test -L. -lcounter '-Wl,-rpath,$ORIGIN'",
                        500, "assert(count_to_two() == 2) failed");
}
