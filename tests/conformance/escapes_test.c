#include "engine/base/array.h"
#include "tests/support/report.h"

#define ESCAPES "\"$PROGRAMS/escapes\""

/* "at escapes.c:102: ", where that test is declared. */
static const char *place_of(const char *test)
{
    return formatted("at %s: ",
                     source_place(TEST_PROGRAMS "escapes.c", formatted("ESCAPE(%s,", test)));
}

static const char *run_escape(int code, const char *test, const char *flags)
{
    return shell_expect(code, "backtick run " ESCAPES " --test %s %s", test, flags).out;
}

Test(escapes, a_refusal_names_the_call_the_task_the_line_and_another_way)
{
    static const struct {
        const char *test, *says, *advice;
    } cases[] = {
        {"raw_call", "culprit called msgget,", "bt_allow"},
        {"exec", "culprit called execve,", "fork first"},
        {"real_descriptor", "culprit called fsync,", "bt_allow"},
        {"disarm", "culprit called msgget,", "bt_allow"},
        {"allowed_disarm", "culprit called msgget,", "bt_allow"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        const char *report = run_escape(2, cases[at].test, "");
        expect_contains(report, place_of(cases[at].test));
        expect_contains(report, cases[at].says);
        expect_contains(report, cases[at].advice);
    }
    cr_assert_str_empty(shell_expect(0, "ls").out);
    expect_contains(run_escape(2, "sleepy_property", ""), "sleeps cannot be called in a property");
}

Test(escapes, a_task_may_use_the_whole_kernel)
{
    const char *report = shell_expect(0, "backtick run " ESCAPES " --test 'uses_*' --runs 20").out;
    expect_contains(report, "13 tests");
    cr_assert_str_empty(shell_expect(0, "ls").out);
}

Test(escapes, bt_allow_runs_a_real_command)
{
    run_escape(0, "allowed_system", "--mode plain");
    cr_assert_str_eq(shell_read("left"), "real\n");
}

Test(escapes, the_audit_catches_what_cannot_be_trapped)
{
    expect_contains(run_escape(2, "allowed_leak", ""), "first differ at tick 2 (task culprit)");
    if (shell("grep -qw rdrand /proc/cpuinfo").code == 0) {
        expect_contains(run_escape(2, "rdrand", ""), "first differ at tick 2 (task culprit)");
    }
}

Test(escapes, however_a_run_ends_its_trace_opens_and_replays)
{
    static const struct {
        const char *test, *flags, *says;
        bool has_line;
    } cases[] = {
        {"abort", "", "culprit crashed: SIGABRT", true},
        {"null", "", "culprit crashed: SIGSEGV (Segmentation fault) at address 0x0", true},
        {"exit", "", "culprit crashed: the program exited with status 3", true},
        {"quick_exit", "", "culprit crashed: the program exited with status 0", true},
        {"allowed_exit", "", "exited with status 4", false},
        {"null_call", "", "culprit crashed: SIGSEGV (Segmentation fault) at address 0x0", true},
        {"terminate", "", "culprit crashed: SIGTERM", true},
        {"killed", "", "SIGKILL", false},
        {"recursion", "", "culprit crashed: stack overflow", false},
        {"recursion", "--limit stack_bytes=65536", "--limit stack_bytes=N", false},
        {"double_free", "", "culprit crashed: double free", true},
        {"stray_free", "", "culprit crashed: free of a pointer that malloc did not return", true},
        {"ticks", "--limit ticks=100", "--limit ticks=N", false},
        {"busy", "--limit tick_ms=50", "--limit tick_ms=N", true},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        const char *report = run_escape(1, cases[at].test, cases[at].flags);
        expect_contains(report, cases[at].says);
        expect_contains(report, cases[at].has_line ? place_of(cases[at].test) : "culprit");
        json_t *end = shell_json(shell_expect(0, "backtick show --format jsonl | tail -n 1").out);
        expect_json(end, "verdict", "'fail'");
        expect_json(end, "complete", "true");
        expect_json(end, "ticks", strcmp(cases[at].test, "ticks") == 0 ? "200" : "3");
        expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    }
}

Test(escapes, a_limit_names_the_task_and_the_setting_that_raises_it)
{
    static const struct {
        const char *test, *actor, *limit;
        int value;
    } cases[] = {
        {"decisions", "culprit", "decisions", 100},  {"tasks", "culprit", "tasks", 20},
        {"heap", "culprit", "heap_bytes", 1000000},  {"mapping", "culprit", "heap_bytes", 1000000},
        {"items", "culprit", "buffered_items", 100}, {"message", "culprit", "message_bytes", 9},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        char flags[64];
        char says[128];
        snprintf(flags, sizeof flags, "--limit %s=%d", cases[at].limit, cases[at].value);
        snprintf(says, sizeof says, "%s went past the limit of %d %s; raise it with --limit %s",
                 cases[at].actor, cases[at].value, cases[at].limit, cases[at].limit);
        expect_contains(run_escape(2, cases[at].test, flags), says);
    }
}
