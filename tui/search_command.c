#include "tui/search_command.h"

#include "formats/support/parse.h"
#include "tui/print.h"
#include "tui/run_report.h"

#include <inttypes.h>
#include <stdio.h>

static void print_result(void *context, const struct test_result *result)
{
    const struct suite_command *command = context;
    run_report_print_test(result, command->options.shard, text_string(&command->repeat));
}

static bool read_shard(const char *text, struct shard *shard, struct error *error)
{
    if (text == NULL) {
        return true;
    }
    const size_t size = strcspn(text, "/");
    SCOPED(text_free) struct text first = {0};
    text_append_bytes(&first, text, size);
    uint64_t number = 0;
    const bool is_read = text[size] == '/' && parse_number(text_string(&first), &number, error) &&
                         parse_number(text + size + 1, &shard->count, error);
    shard->index = number - 1;
    return (is_read && shard->index < shard->count && shard->count <= SHARDS_MAX) ||
           error_set(error, "--shard: '%s' is not I/N, with I from 1 to N and N at most %d", text,
                     SHARDS_MAX);
}

/* If standard output cannot be written, standard error still gets each failure's seed. */
static void print_seeds(const struct report *report)
{
    ARRAY_EACH (test, &report->tests) {
        if (test->failures.count > 0) {
            const struct failure *failure = &test->failures.items[0];
            print_line(stderr, "backtick: %s: %s with seed %" PRIu64 "; trace: %s", test->name,
                       verdict_words[failure->verdict], failure->seed,
                       failure->trace == NULL ? "none" : failure->trace);
        }
    }
}

enum exit_code search_command_run(const struct arguments *arguments, struct error *error)
{
    const bool wants_json = flag_is_set(arguments, "json");
    const bool keeps_going = flag_is_set(arguments, "keep-going");
    const word_array *scripts = flag_values(arguments, "script");
    struct suite_command command = {
        .options = {
            .scripts = scripts->items,
            .script_count = scripts->count,
            .profile = {.has_keep_going = keeps_going, .keeps_going = keeps_going},
            .records = flag_is_set(arguments, "record"),
            .strict = flag_is_set(arguments, "strict"),
            .skips_shrinking = flag_is_set(arguments, "no-shrink"),
            .on_result = wants_json ? NULL : print_result,
        }};
    if (flag_is_set(arguments, "leaf") && scripts->count > 0) {
        error_set(error, "--leaf cannot go with --script, since a script names its own leaf");
        return EXIT_ERROR;
    }
    if (!read_shard(flag_text(arguments, "shard"), &command.options.shard, error) ||
        !suite_command_prepare(&command, arguments, error)) {
        return EXIT_ERROR;
    }
    const bool ran = suite_run(&command.program, &command.options, &command.report, error);
    if (wants_json && (ran || report_verdict(&command.report) == VERDICT_FAIL)) {
        SCOPED(text_free) struct text json = {0};
        report_write_json(&command.report, PATHS_FROM_HERE, &json);
        fputs(text_string(&json), stdout);
    } else if (ran) {
        run_report_print_end(&command.report);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_seeds(&command.report);
    }
    return suite_command_finish(&command, ran, error);
}
