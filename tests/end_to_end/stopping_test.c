/* How a command ends when nothing else would end it, and what it leaves. */
#include "tests/support/report.h"

/* Starts the command, waits for the condition, and sends the signal. */
static struct result interrupt(const char *command, const char *condition, const char *signal)
{
    return shell("%s >printed 2>&1 & until %s; do sleep 0.01; done; kill -%s $!; wait $!; code=$?; "
                 "cat printed; exit $code",
                 command, condition, signal);
}

Test(stopping, an_interrupted_compiler_leaves_no_file_and_no_process)
{
    shell_write("slow-cc",
                "#!/bin/sh\nsleep 600 & echo $! >child.part; mv child.part child; wait\n");
    shell_write("a.c", "int main(void) { return 0; }\n");
    shell_expect(0, "chmod +x slow-cc");
    static const char *const commands[] = {"CC=./slow-cc backtick run a.c",
                                           "CC=./slow-cc backtick build a.c -o a"};
    for (size_t at = 0; at < 4; at++) {
        const struct result result =
            interrupt(commands[at / 2], "test -e child", at % 2 == 0 ? "INT" : "TERM");
        cr_assert_eq(result.code, at % 2 == 0 ? 130 : 143, "%s", result.out);
        cr_assert_str_eq(shell_expect(0, "find . -name '*.part' -o -name a").out, "");
        shell_expect(0, "while grep -qs '^State:.[RS]' /proc/$(cat child)/status; do sleep 0.01; "
                        "done; rm child");
    }
}

Test(stopping, an_interrupted_recording_keeps_the_failure_and_no_partial_trace)
{
    shell_write("slow.c", "#include <backtick.h>\n"
                          "static void print(char *text, size_t size, void *unused) {\n"
                          "    for (volatile long count = 0; count < 1000000; count++) {}\n}\n"
                          "BT_TEST(slow) {\n"
                          "    bt_watch_with(\"costly\", print, NULL);\n"
                          "    for (int tick = 0; tick < 900000; tick++) bt_sleep(1);\n"
                          "    BT_CHECK(false, \"the bug\");\n}\n");
    const struct result result =
        interrupt("backtick run slow.c", "test -s .backtick/1/slow.btrace", "INT");
    cr_assert_eq(result.code, 1, "%s", result.out);
    expect_contains(result.out, "the bug");
    expect_contains(result.out, "no trace was saved: the recording was interrupted");
    cr_assert_str_eq(shell_expect(0, "ls -A .backtick/1").out, "plan.json\nresults.json\n");
}

/* A run takes 50 ms and no processor time, so that this test slows no other. */
Test(stopping, a_search_with_no_budget_ends_by_time_and_says_how_to_repeat_it)
{
    shell_write("slow.c", "#include <backtick.h>\n#include <unistd.h>\n"
                          "BT_TEST(slow) {\n"
                          "    bt_allow(\"to be slow\", usleep(50000));\n"
                          "    int sum = 0;\n"
                          "    for (int at = 0; at < 40; at++) sum += bt_nondet();\n"
                          "    bt_outcome(\"%d\", sum);\n}\n");
    expect_contains(shell_expect(0, "backtick plan slow.c").out, " 30.");
    const struct result result = shell_expect(0, "backtick run slow.c --jobs 1");
    expect_contains(result.out, "stopped by time");
    expect_contains(result.err, "slow: ");
    json_t *first = json_item(shell_json(shell_read(".backtick/1/results.json")), "tests", 0);
    expect_json(first, "stopped_by", "'time'");

    const char *runs = strstr(result.out, "--runs ");
    cr_assert(runs != NULL);
    shell_expect(0, "sed -i s/50000/0/ slow.c");
    json_t *again = json_item(shell_json(shell_expect(0, "backtick run slow.c --json --runs %ld",
                                                      strtol(runs + strlen("--runs "), NULL, 10))
                                             .out),
                              "tests", 0);
    expect_json(again, "stopped_by", "null");
    cr_assert(json_equal(json_object_get(first, "outcomes"), json_object_get(again, "outcomes")));
}

static size_t count_builds_after(const char *flags, int code)
{
    shell_expect(code, "backtick run a.c -- %s", flags);
    return count_lines(shell_expect(0, "ls .backtick/programs").out);
}

Test(stopping, builds_that_no_trace_needs_are_pruned)
{
    shell_write("a.c", "int main(void) { return CODE / 10; }\n");
    cr_assert_eq(count_builds_after("-DCODE=10", 1), 1);
    cr_assert_eq(count_builds_after("-DCODE=0 -O1", 0), 2);
    cr_assert_eq(count_builds_after("-DCODE=0 -O2", 0), 2);
    shell_expect(0, "mv .backtick/1 .backtick/kept");
    cr_assert_eq(count_builds_after("-DCODE=0 -O1", 0), 2);
    shell_expect(1, "backtick replay .backtick/kept/main.btrace");
    shell_expect(0, "rm -r .backtick/kept");
    cr_assert_eq(count_builds_after("-DCODE=0 -O2", 0), 1);
}

Test(stopping, the_slurm_job_passes_on_its_account_and_partition)
{
    shell_write("sbatch", "#!/bin/sh\nprintf '%s\\n' \"$@\" >submitted\n");
    shell_expect(0,
                 "chmod +x sbatch; PATH=$PWD:$PATH SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=1 "
                 "SLURM_ARRAY_TASK_MIN=1 "
                 "SLURM_ARRAY_TASK_COUNT=2 SLURM_JOB_ACCOUNT='my lab' SLURM_JOB_PARTITION=long "
                 "sh \"$SOURCE/configs/slurm.sbatch\" out $PROGRAMS/unlikely --test cooperative");
    expect_contains(shell_read("submitted"), "\n--account=my lab\n--partition=long\n");
}
