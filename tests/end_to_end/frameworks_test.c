/* A project's usual -fsanitize=thread build is all that `exec` needs to find a race in it. */
#include "tests/support/shell.h"

#define OUTSIDE "$SOURCE/tests/outside/"
#define EXEC "backtick exec --jobs 1 "
#define GCC "gcc -g -fsanitize=thread"

struct project {
    const char *build;     /* makes ./test, with $FIX among its flags */
    const char *flags;     /* for exec */
    const char *complaint; /* how the test puts its failure */
    int further_runs;      /* for the fix, beyond those that it took to find the race */
};

static void expect_race_and_fix(struct project project)
{
    const char *exec = formatted(EXEC "%s", project.flags == NULL ? "" : project.flags);
    shell_expect(0, "FIX= && %s", project.build);
    expect_contains(shell_expect(1, "%s --mode plain ./test", exec).out, "writes total while");
    shell_expect(1, "%s --runs 500 ./test", exec);
    json_t *report = shell_json(shell_expect(1, "%s --runs 500 --json ./test", exec).out);
    int runs_to_find = 0;
    cr_assert(json_unpack(report, "{s:[{s:[{s:i}]}]}", "tests", "failures", "run", &runs_to_find) ==
              0);
    shell_expect(0, "cmp .backtick/2/main.btrace .backtick/3/main.btrace");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    const char *trace = shell_expect(0, "backtick show").out;
    expect_contains(trace, project.complaint);
    expect_contains(trace, source_place(SOURCE_FOLDER "/tests/outside/counter.c", "RACE"));

    shell_expect(0, "FIX=-DFIXED && %s", project.build);
    expect_contains(
        shell_expect(0, "%s --runs %d ./test", exec, runs_to_find + project.further_runs).out,
        "PASS  main");
}

/* Compiles the test once, since only the counter changes, and returns the rest of the build. */
static const char *build_with(const char *source, const char *package)
{
    shell_expect(0, GCC " -c " OUTSIDE "%s -o test.o $(pkg-config --cflags %s)", source, package);
    return formatted(GCC " $FIX test.o " OUTSIDE "counter.c -o test -lstdc++ -lm "
                         "$(pkg-config --libs %s)",
                     package);
}

Test(frameworks, googletest)
{
    expect_race_and_fix((struct project){
        .build = build_with("with_googletest.cpp", "gtest_main"),
        .complaint = "Which is: 1",
        .further_runs = 200,
    });
}

Test(frameworks, cmocka)
{
    expect_race_and_fix((struct project){
        .build = build_with("with_cmocka.c", "cmocka"),
        .complaint = "0x1 != 0x2",
        .further_runs = 200,
    });
}

Test(frameworks, check)
{
    expect_race_and_fix((struct project){
        .build = build_with("with_check.c", "check"),
        .complaint = "count_to_two() == 1, 2 == 2",
        .further_runs = 50,
    });
}

/* Criterion has a bug of its own: bxf_wait, in BoxFort 0.1.2, takes any wake-up for the end of its
 * worker. And its runs are so long that time would end the shrinking, at a point that varies. */
Test(frameworks, criterion)
{
    expect_race_and_fix((struct project){
        .build = build_with("with_criterion.c", "criterion"),
        .flags = "--rate spurious=0 --no-shrink",
        .complaint = "the total is 1",
        .further_runs = 4,
    });
}

Test(frameworks, clang_with_the_shared_runtime)
{
    expect_race_and_fix((struct project){
        .build = "clang -g -fsanitize=thread $FIX " OUTSIDE "with_assert.c " OUTSIDE
                 "counter.c -o test -fno-sanitize-link-runtime -ltsan",
        .complaint = "assert(count_to_two() == 2) failed",
        .further_runs = 500,
    });
}

Test(frameworks, only_a_shared_library_is_instrumented)
{
    expect_race_and_fix((struct project){
        .build = GCC " $FIX -shared -fPIC " OUTSIDE "counter.c -o libcounter.so && "
                     "gcc -g " OUTSIDE "with_assert.c -o test -L. -lcounter '-Wl,-rpath,$ORIGIN'",
        .complaint = "assert(count_to_two() == 2) failed",
        .further_runs = 500,
    });
}
