#include "tests/support/guests.h"
#include "tests/support/report.h"
#include "tests/support/shell.h"

#define UNHOOKED GUESTS "unhooked "
#define HALF_HOOKED "\"$PROGRAMS/half_hooked\" "
#define HALF_HOOKED_SOURCE "\"$SOURCE/tests/programs/half_hooked.c\" "
#define IN_EVERY_RUN "--jobs 1 --mode fuzz --rate breakpoint=1 "
#define GUEST_SOURCE SOURCE_FOLDER "/tests/guests/unhooked.c"

/* Only a breakpoint finds it, and the run replays. */
static void expect_found(const char *name, const char *departure)
{
    shell_expect(0, "backtick exec --jobs 1 --rate breakpoint=0 --runs 300 " UNHOOKED "%s", name);
    const char *report = shell_expect(1, "backtick exec --jobs 1 " UNHOOKED "%s", name).out;

    expect_contains(report, departure);
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
}

Test(breakpoints, a_thread_is_preempted_between_two_instructions)
{
    expect_found("two_steps", "at stop 2 of add_in_two_steps#1: preempt");
    expect_contains(shell_expect(0, "backtick show").out, "preempted before a write to counter");
}

Test(breakpoints, an_update_with_no_lock_prefix_is_torn)
{
    expect_found("one_instruction", "tear the update");
}

Test(breakpoints, a_thread_gives_way_to_a_spinner)
{
    expect_contains(
        shell_expect(1, "backtick exec " IN_EVERY_RUN "--runs 100 " UNHOOKED "beside_spinner").out,
        "at stop 3 of publish_early#1: preempt");
}

Test(breakpoints, a_copy_is_torn)
{
    expect_found("torn_instruction", "of copy_by_instruction#1: tear the copy");
    expect_found("torn_call", "of copy_by_call#1: tear the copy");
}

Test(breakpoints, processes_race_in_shared_memory)
{
    expect_found("two_processes", "of two_processes#1: preempt");
}

Test(breakpoints, a_library_that_a_thread_loads_gets_them)
{
    shell_write("counter.c", "static int count; int add(void) { return ++count; }\n");
    shell_expect(0, "cc -O2 -shared -fPIC -s counter.c -o libcounter.so");
    expect_found("late_library", "at stop 2 of add#1: preempt");
}

Test(breakpoints, a_static_executable_with_no_symbols_is_told_from_its_libc)
{
    shell_expect(0, "cc -O2 -static -s -pthread -D_GNU_SOURCE '" GUEST_SOURCE "' -o static");
    expect_contains(
        shell_expect(1, "backtick exec " IN_EVERY_RUN "--runs 50 ./static one_instruction").out,
        "tear the update");
}

Test(breakpoints, right_programs_do_not_notice_them)
{
    static const char *const names[] = {"lock_prefix",  "whole_copies", "registers",
                                        "handler",      "fault",        "forks",
                                        "cancellation", "data_in_code"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        expect_lacks(
            shell_expect(0, "backtick exec " IN_EVERY_RUN "--runs 100 " UNHOOKED "%s", names[at])
                .out,
            "halted");
    }
    shell_expect(0, "backtick run " IN_EVERY_RUN "--runs 300 --test 'right_*' " HALF_HOOKED);
}

Test(breakpoints, a_run_that_copies_one_is_halted)
{
    expect_contains(
        shell_expect(0, "backtick exec " IN_EVERY_RUN "--runs 30 " UNHOOKED "copied_code").out,
        "it ran a copy of code that had a breakpoint");
}

Test(breakpoints, an_exception_unwinds_through_a_call_that_has_one)
{
    shell_write("throws.cc",
                "#include <cassert>\n#include <locale>\n#include <pthread.h>\n"
                "static void *work(void *) {\n"
                "    try { std::__throw_logic_error(\"no\"); } catch (...) { return &work; }\n"
                "}\n"
                "int main() {\n"
                "    pthread_t thread; void *caught;\n"
                "    pthread_create(&thread, 0, work, 0);\n"
                "    assert(work(0) && pthread_join(thread, &caught) == 0 && caught);\n"
                "}\n");
    shell_expect(0, "c++ -w -fpermissive -pthread throws.cc -o throws");
    shell_expect(0, "backtick exec " IN_EVERY_RUN "--runs 100 ./throws");
}

Test(breakpoints, they_cover_what_hooks_leave_out)
{
    static const char *const names[] = {"assembly", "hooks_against_assembly", "long_double",
                                        "bit_fields"};
    shell_expect(0, "CC=clang backtick build " HALF_HOOKED_SOURCE "-o by_clang -- -O2");
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        shell_expect(1, "backtick run --jobs 1 --ignore race --test %s " HALF_HOOKED, names[at]);
        shell_expect(1, "backtick run --jobs 1 --ignore race --test %s by_clang", names[at]);
    }
}

Test(breakpoints, they_work_beside_address_sanitizer)
{
    shell_expect(0, "backtick build " HALF_HOOKED_SOURCE "-o checked -- -fsanitize=address");
    shell_expect(0, "backtick run " IN_EVERY_RUN "--runs 50 --test 'right_*' checked");
    shell_expect(1, "backtick run " IN_EVERY_RUN "--test assembly checked");
}

Test(breakpoints, a_complete_search_says_whether_they_were_tried)
{
    expect_contains(shell_expect(0, "backtick run --test right_lock_prefix " HALF_HOOKED).out,
                    "complete but with unhooked code only sampled");
    static const char *const without[] = {"--mode exhaustive", "--rate breakpoint=0"};
    for (size_t at = 0; at < 2; at++) {
        expect_contains(
            shell_expect(0, "backtick run --test assembly %s " HALF_HOOKED, without[at]).out,
            "complete but with unhooked code unobserved");
    }
}

Test(breakpoints, a_failure_does_not_depend_on_jobs_and_its_seed_repeats_it)
{
    json_t *alone = json_item(run_json(1, "--jobs 1 --test hooks_against_assembly " HALF_HOOKED),
                              "failures", 0);
    json_t *crowd = json_item(run_json(1, "--jobs 3 --test hooks_against_assembly " HALF_HOOKED),
                              "failures", 0);
    cr_assert(json_equal(json_object_get(alone, "run"), json_object_get(crowd, "run")));
    shell_expect(
        1, "backtick run --mode fuzz --runs 1 --test hooks_against_assembly --seed %s " HALF_HOOKED,
        json_string_value(json_object_get(alone, "seed")));
}

Test(breakpoints, a_pin_places_its_own_and_outlasts_a_new_build)
{
    shell_expect(1, "backtick run --jobs 1 --test assembly " HALF_HOOKED);
    const char *script = shell_expect(0, "backtick script | tee race.yaml").out;
    expect_contains(script, "at stop 2 of add_in_assembly#1: preempt");
    expect_lacks(script, "breakpoint");
    expect_contains(
        shell_expect(1, "CC=clang backtick run --script race.yaml " HALF_HOOKED_SOURCE "-- -O2")
            .out,
        "the script's exact schedule");
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
}

Test(breakpoints, gdb_may_have_its_own_on_the_same_instruction)
{
    shell_expect(1, "backtick exec --jobs 1 " UNHOOKED "one_instruction");
    const char *out = shell_expect(0,
                                   "backtick replay --gdb --tick 0 -- -nx -batch -ex 'break %s' "
                                   "-ex continue -ex 'ignore $bpnum 9' -ex continue 2>&1",
                                   source_place(GUEST_SOURCE, "\"incl %0\""))
                          .out;
    expect_contains(out, "add_in_one_instruction (unused=0x1)");
    expect_contains(out, "assert(counter == 2) failed");
}

/* The script names a function by its place in one build of the library. */
Test(breakpoints, sqlite_loses_a_commit_when_the_log_is_reset_under_a_checkpoint)
{
    const char *script = EXAMPLES "sqlite_wal_reset.yaml";
    const char *version = shell("dpkg-query -W -f '${Version}' libsqlite3-0").out;
    if (*version == '\0' || strstr(shell_read(script), formatted(" %s.", version)) == NULL) {
        cr_skip_test("the script was made for another build of SQLite");
    }
    const char *report =
        shell_expect(1, "backtick run \"$PROGRAMS/sqlite_wal_reset\" --script '%s'", script).out;
    expect_contains(report, "(1 run;");
    expect_contains(report, "== ROWS + 1) failed");
}
