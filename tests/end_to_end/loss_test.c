/* Kills, full disks, read-only folders, closed pipes and wild writes lose nothing. */
#include "engine/base/array.h"
#include "engine/protocol/channel.h"
#include "tests/support/report.h"

#include <unistd.h>

/* Each writes the file that follows it. A report of a failure exits 1 whatever else goes wrong. */
static const struct writer {
    const char *words;
    int code;
} writers[] = {
    {"script bad -o", 2},
    {"shrink bad -o", 2},
    {"edit bad --decision 0 --pick 0 -o", 2},
    {"report .backtick --html", 1},
    {"report .backtick --junit", 1},
};

static void record_failure(void)
{
    shell_expect(1, "cp $PROGRAMS/tickets . && backtick run tickets");
    shell_expect(0, "cp .backtick/1/*.btrace bad");
}

Test(loss, a_few_kills_in_a_recording)
{
    expect_contains(shell_expect(0, "$SOURCE/tests/fuzz/kill $PROGRAMS/../.. 2").out,
                    "supervisor: 2 kills survived");
}

/* Leaves in "kept" a small file of the kind that the writer may replace. */
static void keep_own_kind(const struct writer *writer)
{
    if (strstr(writer->words, "report") != NULL) {
        shell_write("kept", "<kept/>\n");
    } else {
        const bool still_fails = strncmp(writer->words, "edit", 4) == 0;
        shell_expect(still_fails ? 1 : 0, "rm -f kept; backtick %s kept", writer->words);
    }
    shell_expect(0, "test -s kept");
}

/* `command` runs with the file system that `options` describe on "disk", holding the file "old". */
static struct result run_on_disk(int code, const char *preparation, const char *command,
                                 const char *path)
{
    return shell_expect(code,
                        "unshare -rm sh -c 'mount -t tmpfs -o size=16k none disk && "
                        "cp kept disk/old && %s; backtick %s %s; code=$?; ls -A disk >listing;"
                        "cp disk/old .; exit $code'",
                        preparation, command, path);
}

Test(loss, a_full_disk_is_named_and_keeps_the_old_file)
{
    static const char fill[] = "cat /dev/zero >disk/filler 2>/dev/null";
    if (shell("mkdir disk && unshare -rm mount -t tmpfs none disk").code != 0) {
        cr_skip_test("this system lets no user mount a small file system");
    }
    record_failure();
    for (const struct writer *each = writers; each < writers + ARRAY_LENGTH(writers); each++) {
        keep_own_kind(each);
        expect_contains(run_on_disk(each->code, fill, each->words, "disk/old").err,
                        "disk/old: No space left on device");
        shell_expect(0, "cmp old kept");
        cr_assert_str_eq(shell_read("listing"), "filler\nold\n");
    }
    struct result result = run_on_disk(1, fill, "run tickets --out", "disk");
    expect_contains(result.out, "seed 1,");
    expect_contains(result.out, "No space left on device");
    /* This time the disk fills in the middle of the trace. */
    result = run_on_disk(1, "true", "run $PROGRAMS/long_run --no-shrink --out", "disk");
    expect_contains(result.out, "seed 1,");
    expect_contains(result.out, "long_run.btrace: No space left on device");
    expect_contains(
        run_on_disk(2, fill, "run $PROGRAMS/searches --test six_ways --out", "disk").err,
        "No space left on device");
    expect_contains(
        run_on_disk(2, fill, "build $SOURCE/tests/programs/tickets.c -o", "disk/program").err,
        "No space left on device");
    cr_assert_str_eq(shell_read("listing"), "filler\nold\n");
}

Test(loss, a_limit_on_file_size_is_an_error_and_not_a_signal)
{
    record_failure();
    expect_contains(shell_expect(0, "prlimit --fsize=10 backtick script -o new 2>&1 | cat").out,
                    "new: File too large");
    expect_contains(shell_expect(2, "prlimit --fsize=4096 backtick run tickets").err, "ulimit -f");
}

Test(loss, a_read_only_folder_is_named)
{
    /* Root is bound by permissions once it lacks these. */
    const char *user = geteuid() == 0 ? "setpriv --bounding-set=-dac_override,-fowner" : "";
    record_failure();
    shell_expect(0, "mkdir locked && touch locked/old && chmod a-w locked");
    for (const struct writer *each = writers; each < writers + ARRAY_LENGTH(writers); each++) {
        keep_own_kind(each);
        shell_expect(0, "cp kept locked/old");
        expect_contains(
            shell_expect(each->code, "%s backtick %s locked/old", user, each->words).err,
            "locked/old: Permission denied");
    }
    const struct result result = shell_expect(1, "cd locked && %s backtick run ../tickets", user);
    expect_contains(result.out, "seed 1,");
    expect_contains(result.out, "no trace was saved: cannot create .backtick: Permission denied");
    expect_contains(
        shell_expect(2, "%s backtick build $SOURCE/tests/programs/tickets.c -o locked/new", user)
            .err,
        "locked/new: Permission denied");
    shell_expect(0, "cmp locked/old kept");
    shell_expect(0, "chmod u+w locked");
}

Test(loss, a_closed_pipe_is_named_by_every_command)
{
    static const struct writer printers[] = {
        {"--help", 2},
        {"show bad", 2},
        {"script bad", 2},
        {"replay bad", 1},
        {"explain bad", 2},
        {"shrink bad -o new", 2},
        {"diff bad bad", 2},
        {"report .backtick", 1},
        {"edit bad --decision 0 --pick 0 -o new", 1},
        {"plan $PROGRAMS/searches --test six_ways", 2},
        {"lint escape.c", 1},
        {"run tickets --json", 1},
        {"run tickets", 1},
    };
    record_failure();
    shell_write("escape.c", "void f(void) { ptrace(); }\n");
    shell_expect(0, "mkfifo pipe");
    for (const struct writer *each = printers; each < printers + ARRAY_LENGTH(printers); each++) {
        const struct result result =
            shell_expect(each->code, "exec 3<>pipe 4>pipe 3<&-; backtick %s >&4", each->words);
        expect_contains(result.err, "backtick: cannot write the output: Broken pipe\n");
        if (strncmp(each->words, "run", 3) == 0) {
            expect_contains(result.err, "fail with seed 1; trace: .backtick/");
        }
    }
    shell_expect(1, "backtick replay .backtick/3/*.btrace");
}

Test(loss, no_output_destroys_its_input_through_any_link)
{
    record_failure();
    shell_expect(0, "ln -s bad soft && ln bad hard && ln -s .backtick/1/results.json results &&"
                    "cksum bad tickets .backtick/1/* >before");
    for (const struct writer *each = writers; each < writers + ARRAY_LENGTH(writers); each++) {
        const bool is_report = each->code == 1;
        shell_expect(0, "for to in %s; do backtick %s $to; test $? = 2 || exit 1; done",
                     is_report ? "results .backtick/1/*.btrace" : "./bad soft hard tickets",
                     each->words);
    }
    shell_expect(0, "cksum bad tickets .backtick/1/* | cmp - before");
}

Test(loss, a_replaced_file_keeps_its_permissions)
{
    record_failure();
    cr_assert_str_eq(
        shell_expect(0, "touch s && chmod 600 s && backtick script -o s && stat -c %%a s").out,
        "600\n");
}

Test(loss, invocations_in_one_folder_do_not_collide)
{
    shell_expect(0,
                 "for n in 1 2 3 4; do (backtick run $SOURCE/tests/programs/tickets.c >out$n 2>&1;"
                 "echo $? >>codes) & done; wait");
    cr_assert_str_eq(shell_read("codes"), "1\n1\n1\n1\n");
    for (int number = 1; number <= 4; number++) {
        expect_contains(shell_expect(1, "backtick replay .backtick/%d/*.btrace", number).out,
                        "replays exactly");
    }
}

/* The test has a bug that a later run would find, so a pass would be a false one. */
static void expect_no_pass(const char *test, size_t word, const char *value)
{
    const struct result result =
        shell("WILD='%zu %s' backtick run $PROGRAMS/wild --test %s --no-shrink", word, value, test);
    cr_assert(result.code == 1 || result.code == 2, "`%s` exited %d:\n%s%s", result.command,
              result.code, result.out, result.err);
}

Test(loss, no_wild_write_into_the_head_of_the_channel_gives_a_pass)
{
    for (size_t word = 0; word <= offsetof(struct channel, output) / sizeof(uint64_t); word++) {
        expect_no_pass("channel", word, word % 2 == 0 ? "1" : "0x7fffffffffff");
    }
}

Test(loss, a_wild_write_into_the_job_fails_the_run)
{
    const char *address =
        shell_expect(0, "nm '" BUILD_FOLDER "/" CHANNEL_WORKER "' | grep ' job$'").out;
    expect_contains(shell_expect(1, "WILD='%ld 77' backtick run $PROGRAMS/wild --test worker",
                                 strtol(address, NULL, 16) / 8)
                        .out,
                    "a wild write in the program overwrote the simulator's own memory");
}

Test(loss, a_write_that_runs_off_a_global_stops_short_of_the_engine)
{
    expect_contains(shell_expect(1, "backtick run $PROGRAMS/wild --test overrun").out,
                    "crash at wild.c:");
}
