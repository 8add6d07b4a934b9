#include "engine/base/array.h"
#include "tests/support/report.h"

#define LITMUS "backtick run \"$PROGRAMS/litmus\" --jobs 1 --json --mode exhaustive "
#define QUICKLY "--jobs 1 --rate breakpoint=0 "

enum answer {
    FORBIDDEN,
    ALLOWED,
    NEVER_SEEN, /* allowed, and listed in docs/weak-memory.md */
};

struct litmus {
    const char *name, *threads; /* as tests/programs/litmus.c reads them */
    const char *outcome;        /* how it begins */
    enum answer answer;
};

/* The answers follow from C11 5.1.2.4 and 7.17, and C++20 [intro.races] and [atomics.order]. */
static const struct litmus litmus_tests[] = {
    {"SB", "x=1:rlx y:rlx | y=1:rlx x:rlx", "00", ALLOWED},
    {"SB", "x=1:rel y:acq | y=1:rel x:acq", "00", ALLOWED},
    {"SB", "x=1:sc y:sc | y=1:sc x:sc", "00", FORBIDDEN},
    {"SB", "x=1:sc y:sc | y=1:sc x:acq", "00", ALLOWED},
    {"SB", "x=1:sc y:sc | y=1:rel x:sc", "00", ALLOWED},
    {"SB", "x=1:rlx F:sc y:rlx | y=1:rlx F:sc x:rlx", "00", FORBIDDEN},
    {"SB", "x=1:rlx F:sc y:rlx | y=1:sc x:sc", "00", FORBIDDEN},
    {"SB", "x=1:rlx F:sc y:rlx | y=1:rlx x:rlx", "00", ALLOWED},
    {"SB", "x=1:rlx F:ar y:rlx | y=1:rlx F:ar x:rlx", "00", ALLOWED},
    {"SB", "x=1:rlx y+0:ar | y=1:rlx x+0:ar", "00", NEVER_SEEN},
    {"SB", "x=1:rlx z+1:ar y:rlx | y=1:rlx z+1:ar x:rlx", "0010", FORBIDDEN},
    {"MP", "x=1:rlx y=1:rlx | y:rlx x:rlx", "10", ALLOWED},
    {"MP", "x=1:rlx y=1:rel | y:rlx x:rlx", "10", ALLOWED},
    {"MP", "x=1:rlx y=1:rlx | y:acq x:rlx", "10", ALLOWED},
    {"MP", "x=1:rlx y=1:rel | y:acq x:rlx", "10", FORBIDDEN},
    {"MP", "x=1:rlx y=1:sc | y:sc x:rlx", "10", FORBIDDEN},
    {"MP", "x=1:rlx F:rel y=1:rlx | y:rlx F:acq x:rlx", "10", FORBIDDEN},
    {"MP", "x=1:rlx F:rel y=1:rlx | y:acq x:rlx", "10", FORBIDDEN},
    {"MP", "x=1:rlx y=1:rel | y:rlx F:acq x:rlx", "10", FORBIDDEN},
    {"MP", "x=1:rlx F:acq y=1:rlx | y:rlx F:rel x:rlx", "10", ALLOWED},
    {"MP", "F:rel x=1:rlx y=1:rlx | y:acq x:rlx", "10", ALLOWED},
    {"MP", "x=1:rlx y=1:rel | F:acq y:rlx x:rlx", "10", ALLOWED},
    {"LB", "x:rlx y=1:rlx | y:rlx x=1:rlx", "11", NEVER_SEEN},
    {"LB", "x:acq y=1:rel | y:acq x=1:rel", "11", FORBIDDEN},
    {"CoRR", "x=1:rlx | x:rlx x:rlx", "10", FORBIDDEN},
    {"CoRR", "x=1:rlx x=2:rlx y=1:rlx | y:rlx x:rlx x:rlx", "101", ALLOWED},
    {"CoRR", "x=1:rlx x=2:rlx y=1:rlx | y:rlx x:rlx x:rlx", "110", FORBIDDEN},
    {"CoWR", "x=1:rlx x:rlx | x=2:rlx", "0", FORBIDDEN},
    {"CoRW", "x:rlx x=1:rlx | x=2:rlx", "2/2", FORBIDDEN},
    {"CoWW", "x=1:rlx x=2:rlx | x:rlx x:rlx", "21", FORBIDDEN},
    {"CoWW", "x=1:rlx x=2:rlx", "/1", FORBIDDEN},
    {"2+2W", "x=1:rel y=2:rel | y=1:rel x=2:rel", "/11", NEVER_SEEN},
    {"2+2W", "x=1:sc y=2:sc | y=1:sc x=2:sc", "/11", FORBIDDEN},
    {"S", "x=2:rlx y=1:rlx | y:rlx x=1:rlx", "1/2", NEVER_SEEN},
    {"R", "x=1:rel y=1:rel | y=2:rel x:acq", "0/12", ALLOWED},
    {"R", "x=1:sc y=1:sc | y=2:sc x:sc", "0/12", FORBIDDEN},
    {"WRC", "x=1:rlx | x:rlx y=1:rlx | y:rlx x:rlx", "110", ALLOWED},
    {"WRC", "x=1:rlx | x:rlx y=1:rel | y:acq x:rlx", "110", FORBIDDEN},
    {"RWC", "x=1:rel | x:acq y:acq | y=1:rel x:acq", "100", ALLOWED},
    {"RWC", "x=1:sc | x:sc y:sc | y=1:sc x:sc", "100", FORBIDDEN},
    {"RWC", "x=1:rlx | x:rlx F:sc y:rlx | y=1:rlx F:sc x:rlx", "100", FORBIDDEN},
    {"IRIW", "x=1:rel | y=1:rel | x:acq y:acq | y:acq x:acq", "1010", ALLOWED},
    {"IRIW", "x=1:sc | y=1:sc | x:acq y:acq | y:acq x:acq", "1010", ALLOWED},
    {"IRIW", "x=1:sc | y=1:sc | x:sc y:sc | y:sc x:sc", "1010", FORBIDDEN},
    {"IRIW", "x=1:rlx | y=1:rlx | x:rlx F:sc y:rlx | y:rlx F:sc x:rlx", "1010", FORBIDDEN},
    {"an update goes on", "x=1:rlx y=1:rel | y+2:rlx | y:acq x:rlx", "130", FORBIDDEN},
    {"another's store ends", "x=1:rlx y=1:rel | y:rlx y=2:rlx | y:acq x:rlx", "120", ALLOWED},
    {"its own store goes on", "x=1:rlx y=1:rel y=2:rlx | y:acq x:rlx", "20", FORBIDDEN},
    {"updates are atomic", "x+1:rlx | x+1:rlx", "00", FORBIDDEN},
};

Test(weak_memory, litmus_tests_have_the_standards_outcomes)
{
    for (const struct litmus *litmus = litmus_tests;
         litmus < litmus_tests + ARRAY_LENGTH(litmus_tests); litmus++) {
        const char *report = shell_expect(0, LITMUS "--arg '%s'", litmus->threads).out;
        json_t *test = json_item(shell_json(report), "tests", 0);
        expect_json(test, "complete", "true");
        bool appears = false;
        const char *outcome = NULL;
        json_t *count = NULL;
        json_object_foreach(json_object_get(test, "outcomes"), outcome, count)
        {
            appears |= strncmp(outcome, litmus->outcome, strlen(litmus->outcome)) == 0;
        }
        cr_expect(appears == (litmus->answer == ALLOWED), "%s, %s: %s %s", litmus->name,
                  litmus->threads, litmus->outcome, appears ? "appears" : "is missing");
    }
}

Test(weak_memory, only_a_release_and_an_acquire_keep_plain_accesses_from_racing)
{
    static const struct {
        const char *threads;
        bool races;
    } cases[] = {
        {"d?0 x=1:rel | x:acq d?1", false},          {"d?0 x=1:rlx | x:acq d?1", true},
        {"d?0 x=1:rel | x:rlx d?1", true},           {"d?0 F:rel x=1:rlx | x:rlx F:acq d?1", false},
        {"d?0 F:sc x=1:rlx | F:sc x:rlx d?1", true}, {"d?0 x=1:rel | x+2:rlx | x:acq d?3", false},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        const char *report =
            shell_expect(cases[at].races, LITMUS "--arg '%s'", cases[at].threads).out;
        cr_expect((strstr(report, "too weak") != NULL) == cases[at].races, "%s", report);
    }
}

static void expect_staleness_only_in_sight(const char *program)
{
    const char *report =
        shell_expect(0,
                     "backtick run %s --json --jobs 1 --mode fuzz --runs 300 --rate stale_load=0.5",
                     program)
            .out;
    size_t index = 0;
    json_t *test = NULL;
    json_array_foreach(json_object_get(shell_json(report), "tests"), index, test)
    {
        const char *name = json_string_value(json_object_get(test, "name"));
        json_t *outcomes = json_object_get(test, "outcomes");
        cr_expect(json_object_get(outcomes, "fresh") != NULL, "%s never loads", name);
        cr_expect((json_object_get(outcomes, "stale") != NULL) == (strncmp(name, "seen_", 5) == 0),
                  "%s in %s", name, program);
    }
    cr_assert(index > 20);
}

Test(weak_memory, what_is_out_of_sight_is_a_fence_and_nothing_else_is)
{
    expect_staleness_only_in_sight("\"$PROGRAMS/sight\"");
    shell_expect(0, "backtick build " TEST_PROGRAMS
                    "sight.c -o optimised -- -D_GNU_SOURCE -O2 -fno-plt");
    expect_staleness_only_in_sight("./optimised");
}

Test(weak_memory, a_library_is_followed_if_it_is_instrumented_even_when_loaded_late)
{
    shell_write("library.c",
                "int flag;\n"
                "void raise_flag(void) { __atomic_store_n(&flag, 1, __ATOMIC_RELAXED); }\n"
                "int is_raised(void) { return __atomic_load_n(&flag, __ATOMIC_RELAXED); }\n");
    shell_write("main.c",
                "#include <assert.h>\n#include <dlfcn.h>\n#include <pthread.h>\n"
                "static int data;\n"
                "static void *write_both(void *raise_flag) {\n"
                "    __atomic_store_n(&data, 1, __ATOMIC_RELAXED);\n"
                "    ((void (*)(void))raise_flag)();\n"
                "    return 0;\n"
                "}\n"
                "int main(int count, char **words) {\n"
                "    void *library = dlopen(words[1], RTLD_NOW);\n"
                "    int (*is_raised)(void) = dlsym(library, \"is_raised\");\n"
                "    pthread_t writer;\n"
                "    pthread_create(&writer, 0, write_both, dlsym(library, \"raise_flag\"));\n"
                "    assert(!is_raised() || __atomic_load_n(&data, __ATOMIC_RELAXED));\n"
                "    return pthread_join(writer, 0);\n"
                "}\n");
    shell_expect(0, "gcc -fsanitize=thread -g main.c -o main && gcc -shared -fPIC library.c -o "
                    "plain.so && gcc -fsanitize=thread -shared -fPIC library.c -o hooked.so");
    shell_expect(0, "backtick exec " QUICKLY "--mode fuzz --runs 200 ./main ./plain.so");
    expect_contains(shell_expect(1, "backtick exec " QUICKLY "./main ./hooked.so").out,
                    "read stale 0");
    expect_contains(shell_expect(1, "backtick exec " QUICKLY "sh -c './main ./hooked.so'").out,
                    "read stale 0");
}

Test(weak_memory, a_pointer_to_libc_is_watched_and_a_program_with_none_is_not)
{
    shell_write("t.c", "#include <assert.h>\n#include <pthread.h>\n#include <unistd.h>\n"
                       "static int flag, data;\n"
                       "static int own(void) { return 0; }\n"
                       "static void *write_both(void *unused) {\n"
                       "    __atomic_store_n(&data, 1, __ATOMIC_RELAXED);\n"
                       "    __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);\n"
                       "    return unused;\n"
                       "}\n"
                       "int main(void) {\n"
                       "    int (*volatile call)(void) = CALLEE;\n"
                       "    pthread_t writer;\n"
                       "    pthread_create(&writer, 0, write_both, 0);\n"
                       "    if (__atomic_load_n(&flag, __ATOMIC_RELAXED)) {\n"
                       "        for (int left = 2; left > 0; left--) call();\n"
                       "        assert(__atomic_load_n(&data, __ATOMIC_RELAXED));\n"
                       "    }\n"
                       "    return pthread_join(writer, 0);\n"
                       "}\n");
    shell_expect(0, "backtick run t.c " QUICKLY "-- -DCALLEE=getpid");
    expect_contains(shell_expect(1, "backtick run t.c " QUICKLY "-- -DCALLEE=own").out,
                    "read stale 0");
}

#define CHOICES "backtick run \"$PROGRAMS/weak_choices\" " QUICKLY

Test(weak_memory, a_stale_load_can_be_seen_pinned_and_turned_off)
{
    expect_contains(shell_expect(1, CHOICES "--test both_enter").out, "read stale 0");
    const char *trace = shell_expect(0, "backtick show .backtick/1/both_enter.btrace").out;
    expect_contains(trace, "[0] read newest");
    expect_contains(trace, "has overwritten that");
    shell_expect(0, "backtick script .backtick/1/both_enter.btrace -o stale.yaml");
    expect_contains(shell_read("stale.yaml"), "read stale 0");
    expect_contains(shell_expect(1, CHOICES "--script stale.yaml").out, "read stale 0");
    expect_contains(shell_expect(0, CHOICES "--test both_enter --rate stale_load=0").out,
                    "complete");
}

Test(weak_memory, a_weak_exchange_can_fail_under_either_compiler)
{
    expect_contains(shell_expect(1, CHOICES "--test nobody_retries").out, ": fail");
    shell_expect(0, CHOICES "--test nobody_retries --rate weak_exchange=0");
    if (shell("command -v clang").code == 0) {
        shell_expect(1, "CC=clang backtick run " TEST_PROGRAMS "weak_choices.c " QUICKLY
                        "--test nobody_retries");
    }
}

Test(weak_memory, retries_end_even_if_every_chance_is_taken_and_the_bounds_are_named)
{
    const char *report = shell_expect(0, CHOICES "--test retries --mode fuzz --runs 200 "
                                                 "--rate stale_load=1 --rate weak_exchange=1")
                             .out;
    expect_contains(report, "at most 2 stale loads in a row at a site");
    expect_contains(report, "no weak exchange fails twice in a row");
}

Test(weak_memory, gdb_steps_through_a_thunk)
{
    shell_write("t.c", "#include <backtick.h>\n"
                       "__attribute__((no_sanitize(\"thread\"))) int unhooked(int *place) {\n"
                       "    return *place;\n"
                       "}\n"
                       "BT_TEST(t) {\n"
                       "    static int zero;\n"
                       "    int found = unhooked(&zero);\n"
                       "    BT_CHECK(found);\n"
                       "}\n");
    shell_expect(1, "backtick run t.c --races " QUICKLY);
    expect_contains(shell_expect(0,
                                 "backtick replay --gdb --tick 0 -- -nx -batch -ex step -ex step "
                                 "-ex step 2>&1")
                        .out,
                    "unhooked (place=");
}
