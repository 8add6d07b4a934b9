#include "formats/settings/invocation.h"
#include "formats/support/escape.h"
#include "formats/trace/writer.h"
#include "recorder/program/fingerprint.h"
#include "tests/support/shell.h"
#include "tests/support/story.h"

#include <fcntl.h>

static struct invocation sorting(void)
{
    struct invocation invocation = {
        .is_exec = true, .name = "./sort", .folder = "/work", .input = "in put"};
    array_push(&invocation.arguments, "-k");
    array_push(&invocation.arguments, "");
    array_push(&invocation.arguments, "it's\nme");
    environment_add_fixed(&invocation.environment);
    environment_set(&invocation.environment, "PATH=/bin");
    environment_set(&invocation.environment, "TZ=CET");
    return invocation;
}

static const char *fully(const struct invocation *invocation)
{
    SCOPED(text_free) struct text text = {0};
    invocation_describe_fully(invocation, "/work/sort", &text);
    return formatted("%s", text_string(&text));
}

Test(invocation, is_spelled_for_a_shell)
{
    SCOPED(invocation_free) struct invocation invocation = sorting();
    SCOPED(text_free) struct text text = {0};
    invocation_describe(&invocation, "/work/sort", &text);
    cr_assert_str_eq(text_string(&text), "TZ=CET sort -k '' $'it\\'s\\nme' < 'in put'");
    text_truncate(&text, 0);
    setenv("PATH", "/bin", 1);
    invocation_describe_flags(&invocation, &text);
    invocation_describe_operands(&invocation, &text);
    cr_assert_str_eq(text_string(&text),
                     " --env TZ=CET --stdin 'in put' ./sort -k '' $'it\\'s\\nme'");
    cr_assert_str_eq(fully(&invocation),
                     "program:     /work/sort\n"
                     "command:     ./sort -k '' $'it\\'s\\nme'\n"
                     "environment: HOME=/nonexistent LC_ALL=C LOGNAME=user TMPDIR=/tmp TZ=CET "
                     "USER=user PATH=/bin\n"
                     "folder:      /work\n"
                     "stdin:       'in put'\n");
}

Test(invocation, a_quoted_word_is_one_line_that_bash_reads_back)
{
    static const char reverses_text[] = {'\xe2', '\x80', '\xae', 'a', '\0'};
    static const char *const words[] = {"a b",      "a\nb",        "a\\nb", "'\\\t",
                                        "\033[2J1", "caf\xc3\xa9", "\377f", reverses_text};
    for (size_t at = 0; at < ARRAY_LENGTH(words); at++) {
        SCOPED(text_free) struct text word = {0};
        SCOPED(text_free) struct text shown = {0};
        escape_for_shell(&word, words[at]);
        escape_for_page(&shown, word.bytes, word.size);
        cr_assert_str_eq(text_string(&shown), text_string(&word));
        shell_write("print", formatted("printf %%s %s", text_string(&word)));
        cr_assert_str_eq(shell_expect(0, "bash print").out, words[at]);
    }
}

Test(invocation, a_trace_keeps_it_whole_with_the_files_that_were_read)
{
    SCOPED(invocation_free) struct invocation invocation = sorting();
    const struct trace_header header = {
        "/work/sort", "", {"main", .compares_output = true}, .invocation = invocation};
    shell_enter();
    struct story story = {.descriptor = open("t", O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
    story.writer = trace_writer_open(story.descriptor, "t", &header);
    story_step(&story, "main", 1);
    trace_writer_add_fingerprint(story.writer, &(struct fingerprint){"/lib/libc", 7, UINT64_MAX});
    story_end(&story, NULL);

    SCOPED(trace_release) struct trace *trace = story_open("t");
    cr_assert_str_eq(fully(&trace_header(trace)->invocation), fully(&invocation));
    cr_assert(trace_header(trace)->scenario.compares_output);
    const fingerprint_array *files = trace_fingerprints(trace);
    cr_assert_eq(files->count, 1);
    cr_assert_str_eq(files->items[0].path, "/lib/libc");
    cr_assert(files->items[0].size == 7 && files->items[0].hash == UINT64_MAX);
}

Test(invocation, a_trace_of_format_1_has_a_bare_one_and_no_fingerprints)
{
    SCOPED(trace_release)
    struct trace *trace = story_open(SOURCE_FOLDER "/tests/samples/till.btrace");
    cr_assert(invocation_is_bare(&trace_header(trace)->invocation));
    cr_assert_eq(trace_fingerprints(trace)->count, 0);
}

static const char *change_after(const struct fingerprint *then, const char *command)
{
    shell_expect(0, "%s", command);
    SCOPED(text_free) struct text change = {0};
    return fingerprint_describe_change(then, "data", &change) ? formatted("%s", change.bytes)
                                                              : "none";
}

Test(invocation, a_fingerprint_goes_by_every_byte_and_not_by_time)
{
    struct fingerprint then;
    shell_expect(0, "head -c 200000 /dev/zero >data");
    cr_assert(fingerprint_take("data", &then));
    cr_assert_str_eq(change_after(&then, "cp data new && mv new data"), "none");
    cr_assert_str_eq(change_after(&then, "printf x | dd of=data bs=1 seek=199999 conv=notrunc"),
                     "has changed since the trace was recorded");
    cr_assert_str_eq(change_after(&then, "echo >data"),
                     "has changed since the trace was recorded (size 1, was 200000)");
    cr_assert_str_eq(change_after(&then, "rm data"),
                     "can no longer be read (No such file or directory)");
    expect_contains(change_after(&then, "mkfifo data"), "can no longer be read");
}
