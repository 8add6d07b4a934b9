/* Scripts for threads, whose pins name acts. */
#include "engine/base/array.h"
#include "tests/support/report.h"

#define HANDOVER "\"$PROGRAMS/handover\" "
#define SOURCE TEST_PROGRAMS "handover.c "
#define QUICKLY "--jobs 1 --runs 200 "
#define HEADING "backtick: 2\ntest: main\npins:\n  - "

/* As the released product exported it, less the pins that the plain schedule follows anyway. */
#define FORMAT_1(tick)                                                                             \
    "backtick: 1\ntest: main\nraces: threads\npins:\n  - main:work.2#1: before main:work#" tick "\n"

static size_t count_pins(const char *script)
{
    size_t count = 0;
    for (const char *at = script; (at = strstr(at, "\n  - ")) != NULL; at++) {
        count++;
    }
    return count;
}

/* `target` has the program and any flags for the compiler. */
static const char *expect_exact_hit(const char *compiler, const char *target)
{
    const char *report =
        shell_expect(1, "CC=%s backtick run " QUICKLY "--strict --script s.yaml %s", compiler,
                     target)
            .out;
    expect_contains(report, "the script's exact schedule");
    expect_lacks(report, "a different failure");
    return report;
}

static const char *export_failure_of(const char *target)
{
    shell_expect(1, "backtick run --jobs 1 %s", target);
    shell_expect(0, "backtick script -o s.yaml");
    return shell_read("s.yaml");
}

Test(acts, the_bounded_queue_exports_its_story)
{
    const char *script = export_failure_of("\"$PROGRAMS/bounded_queue\"");
    cr_assert(count_pins(script) <= 5, "%s", script);
    expect_contains(script, " locks mutex in take: before main locks mutex in put");
    expect_contains(script, " wakes from has_item in take");
    expect_exact_hit("clang", EXAMPLES "bounded_queue.c -- -O2");
    shell_expect(0,
                 "backtick run " QUICKLY "--script s.yaml " EXAMPLES "bounded_queue.c -- -DFIXED");
}

Test(acts, a_script_outlasts_statements_loops_and_inlining)
{
    const char *script = export_failure_of(HANDOVER);
    cr_assert(count_pins(script) <= 3, "%s", script);
    expect_contains(script, " locks mutex in is_free: before main:work");
    expect_lacks(script, "no run has checked");
    expect_exact_hit("gcc", SOURCE "-- -O2 -DCHORES=100000");
    expect_exact_hit("clang", SOURCE "-- -O2 -DCHATTY -DCHORES=3000");
}

Test(acts, every_classic_exports_a_few_pins_that_hit)
{
    const char *names = shell_expect(0, "ls $SOURCE/tests/classics | sed -n 's/.c$//p'").out;
    for (const char *name = names; *name != '\0'; name = strchr(name, '\n') + 1) {
        shell_expect(0, "backtick build $SOURCE/tests/classics/%.*s.c -o classic",
                     (int)strcspn(name, "\n"), name);
        const char *script = export_failure_of("./classic");
        cr_assert(count_pins(script) <= 5, "%s", script);
        expect_lacks(script, "no run has checked");
        expect_exact_hit("gcc", "./classic");
    }
}

Test(acts, a_race_is_pinned_by_its_accesses_and_needs_no_shared_site)
{
    const char *script = export_failure_of(SOURCE "-- -DFIXED -DRACY");
    expect_contains(script, "kind: race");
    expect_contains(script, " writes a block from make_job in work: before main:work");
    expect_exact_hit("clang", SOURCE "-- -DFIXED -DRACY -O2");
    /* The trace of a script's run has no pins to say which accesses were points. */
    shell_expect(1, "backtick replay");
}

Test(acts, counting_every_access_of_a_long_loop_does_not_change_the_run)
{
    const char *script = export_failure_of(SOURCE "-- -DFIXED -DRACY -DCHORES=100000");
    expect_lacks(script, "no run has checked");
    shell_expect(1, "backtick replay");
    expect_exact_hit("gcc", SOURCE "-- -DFIXED -DRACY");
}

Test(acts, an_access_that_no_ordering_names_can_still_be_a_point)
{
    static const char *const tests[] = {"a_property_sees_between_two_writes",
                                        "racy_in_one_order_of_a_lock"};
    for (size_t at = 0; at < ARRAY_LENGTH(tests); at++) {
        const char *script =
            export_failure_of(formatted("\"$PROGRAMS/races\" --test %s", tests[at]));
        expect_lacks(script, "no run has checked");
        expect_exact_hit("gcc", "\"$PROGRAMS/races\"");
    }
}

Test(acts, a_run_that_was_not_shrunk_exports_each_change_of_thread)
{
    for (int seed = 1; seed <= 4; seed++) {
        shell_expect(1, "backtick run --jobs 1 --no-shrink --mode fuzz --seed %d " HANDOVER, seed);
        expect_contains(shell_expect(0, "backtick script | tee s.yaml").out, "no run has checked");
        expect_exact_hit("gcc", HANDOVER);
        shell_expect(0, "backtick script --full -o s.yaml");
        expect_exact_hit("gcc", HANDOVER);
    }
}

Test(acts, an_endless_run_is_shrunk_though_each_try_would_reach_the_limit)
{
    /* The waiter counts, so no proof shows that it spins for ever. */
    shell_write(
        "endless.c",
        "#include <pthread.h>\n#include <sched.h>\n"
        "static _Atomic int flag;\n"
        "static _Atomic unsigned char laps;\n"
        "static void *await(void *p) { while (flag != 2) { laps++; sched_yield(); } return p; }\n"
        "static void *add(void *p) { flag = flag + 1; return await(p); }\n"
        "int main(void) {\n"
        "    pthread_t threads[2];\n"
        "    for (int at = 0; at < 2; at++) pthread_create(threads + at, 0, add, 0);\n"
        "    for (int at = 0; at < 2; at++) pthread_join(threads[at], 0);\n"
        "}\n");
    json_t *test =
        run_json(1, "--jobs 1 --mode fuzz --tactic uniform --limit ticks=20000 endless.c");
    json_t *failure = json_item(test, "failures", 0);
    expect_json(failure, "kind", "'hang'");
    const char *script = shell_expect(0, "backtick script | tee s.yaml").out;
    cr_assert(count_pins(script) <= 3, "%s", script);
    expect_contains(script, "ticks: 20000");
    expect_contains(script, " loads flag in add: before main:add");
    expect_exact_hit("gcc", "endless.c");
}

Test(acts, people_can_write_pins)
{
    static const char *const pins[] = {
        "main:work.2 locks mutex in is_free: before main:work locks mutex in take",
        "main:work.2 locks mutex (1st time): before main:work locks mutex (2nd time)",
        "main:work.2 reads byte 8 of a block from make_job: before main:work locks mutex in take",
    };
    for (size_t at = 0; at < ARRAY_LENGTH(pins); at++) {
        shell_write("s.yaml", formatted(HEADING "%s\n", pins[at]));
        expect_exact_hit("gcc", HANDOVER);
    }
}

Test(acts, a_slip_is_an_error_that_says_what_was_meant)
{
    static const char *const rows[][2] = {
        {"main:work lock mutex in take: before main starts", "the nearest is 'locks'"},
        {"main:work locks in take: before main:work.2 starts", "'locks' needs an object"},
        {"main:work locks mutex (2): before main:work.2 starts", "write '(2nd time)'"},
        {"main:work locks mutex: after main:work.2 starts", "'FIRST: before SECOND'"},
        {"main:work starts in work: before main:work.2 starts", "takes no function"},
        {"main:work locks mutex in tkae: before main:work.2 starts",
         "the nearest is 'main:work locks mutex in take'"},
        {"main:work starts: before main:worker locks mutex", "the nearest is 'main:work'"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        shell_write("s.yaml", formatted(HEADING "%s\n", rows[at][0]));
        const char *said =
            shell_expect(2, "backtick run " QUICKLY "--script s.yaml " HANDOVER "2>&1").out;
        expect_contains(said, "s.yaml:4");
        expect_contains(said, rows[at][1]);
    }
}

Test(acts, an_act_that_is_gone_is_prevented_and_no_error)
{
    shell_write("s.yaml",
                HEADING "main:work.2 loads job in work: before main:work locks mutex in take\n");
    const char *report =
        shell_expect(0, "backtick run " QUICKLY "--script s.yaml " SOURCE "-- -DFIXED").out;
    expect_contains(report, "prevented: 'main:work.2 loads job in work: before");
}

Test(acts, reports_explain_and_edit_use_the_same_words)
{
    const char *report = shell_expect(1, "backtick run --jobs 1 " HANDOVER).out;
    expect_contains(report, ": before main:work");
    expect_lacks(report, "main:work#");
    expect_contains(shell_expect(0, "backtick explain").out, " locks mutex in ");
    shell_expect(0, "backtick run --mode plain --record " HANDOVER);
    shell_expect(1,
                 "backtick edit --value 'main:work.2 starts' -o new.btrace --decision "
                 "$(backtick show | awk '/schedule  main:work locks mutex in take/ {print $2}')");
}

Test(acts, format_1_counts_every_access_and_is_refitted_by_meaning)
{
    shell_write("s.yaml", FORMAT_1("10"));
    expect_exact_hit("gcc", HANDOVER);
    const char *said = shell_expect(0, "backtick script --refit s.yaml --program " HANDOVER).out;
    expect_contains(said, "Its exact schedule fails: assert(job->takers == 1)");
    cr_assert_str_eq(shell_read("s.yaml.orig"), FORMAT_1("10"));
    expect_contains(shell_read("s.yaml"), "backtick: 2");
    expect_contains(shell_read("s.yaml"), " locks mutex in ");
    expect_exact_hit("gcc", SOURCE "-- -DCHORES=50");
}

/* A new kind of scheduling point must be none here, or it would move the pins of stored scripts. */
Test(acts, format_1_has_as_many_ticks_as_in_the_released_product)
{
    shell_write("s.yaml", "backtick: 1\ntest: main\nraces: threads\npins: []\n");
    shell_expect(0, "CC=gcc backtick run --mode plain --record --script s.yaml " SOURCE
                    "-- -DCALLS_LIBC");
    expect_contains(shell_expect(0, "backtick show").out, "PASS after 36 ticks");
}

Test(acts, format_1_says_that_its_pins_may_have_moved_and_searches)
{
    shell_write("s.yaml", FORMAT_1("10"));
    const char *report =
        shell_expect(1,
                     "backtick run --jobs 1 --mode plain --script s.yaml " SOURCE "-- -DCHORES=50")
            .out;
    expect_contains(report, "an edit may have moved them");
    expect_contains(
        shell_expect(0, "backtick run " QUICKLY "--script s.yaml " SOURCE "-- -DFIXED").out,
        "an edit may have moved them");
}

Test(acts, a_race_on_the_way_does_not_take_the_place_of_a_check)
{
    /* The two workers stand at the race, and the check passes. */
    shell_write("s.yaml", "fails: {kind: check}\n" HEADING
                          "main:work.2 writes a block from make_job in work: before "
                          "main:work writes a block from make_job in work\n");
    const char *report =
        shell_expect(1, "backtick run --jobs 1 --script s.yaml " SOURCE "-- -DRACY").out;
    expect_contains(report, "check at handover.c");
    report =
        shell_expect(1, "backtick run " QUICKLY "--script s.yaml " SOURCE "-- -DRACY -DFIXED").out;
    expect_contains(report, "race at handover.c");
    expect_contains(report, "a different failure");
}

Test(acts, format_1_may_name_a_thread_by_its_mangled_function)
{
    shell_write("inc.cpp", "#include <assert.h>\n#include <pthread.h>\n"
                           "static int n;\n"
                           "static void *inc(void *) { n++; return 0; }\n"
                           "int main() {\n"
                           "    pthread_t t;\n"
                           "    pthread_create(&t, 0, inc, 0);\n"
                           "    inc(0);\n"
                           "    pthread_join(t, 0);\n"
                           "    assert(n == 2);\n"
                           "}\n");
    shell_write("old.yaml", "backtick: 1\ntest: main\nseed: 1\nraces: threads\npins:\n"
                            "  - main:_ZL3incPv#1: before main#4\n"
                            "  - main:_ZL3incPv#2: before main#4\n");
    const char *out = shell_expect(1, "backtick run inc.cpp --script old.yaml --strict").out;
    expect_contains(out, "(1 run;");
    expect_contains(out, "assert(n == 2) failed");
}
