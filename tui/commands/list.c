#include "formats/support/escape.h"
#include "tui/print.h"
#include "tui/suite_command.h"

static void print_json(const struct listing *listing)
{
    json_t *tests = json_array();
    ARRAY_EACH (test, &listing->tests) {
        json_array_append_new(tests, json_pack("{soso}", "name", escaped_json(test->name), "script",
                                               escaped_json(test->script)));
    }
    json_t *labels = json_array();
    ARRAY_EACH (label, &listing->sometimes) {
        json_array_append_new(labels, escaped_json(*label));
    }
    json_auto_t *all = json_pack("{soso}", "tests", tests, "sometimes", labels);
    json_dumpf(all, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
}

static enum exit_code list(const struct arguments *arguments, struct error *error)
{
    const word_array *patterns = flag_values(arguments, "test");
    const word_array *scripts = flag_values(arguments, "script");
    const struct run_options options = {.patterns = patterns->items,
                                        .pattern_count = patterns->count,
                                        .scripts = scripts->items,
                                        .script_count = scripts->count};
    struct program program;
    SCOPED(listing_free) struct listing listing = {0};
    const bool listed =
        suite_command_find_program(arguments, &options, (struct invocation){0}, &program, error) &&
        suite_list(&program, &options, &listing, error);
    if (listed && flag_is_set(arguments, "json")) {
        print_json(&listing);
    } else if (listed) {
        ARRAY_EACH (test, &listing.tests) {
            print_line(stdout, "%s", test->script == NULL ? test->name : test->script);
        }
    }
    return listed ? EXIT_FINE : EXIT_ERROR;
}

const struct command list_command = {
    .name = "list",
    .usage = "PROGRAM | FILE.c... [FLAGS] [-- COMPILER FLAGS]",
    .summary = "Name the tests, or the scripts, that 'backtick run' would run.",
    .example = "backtick list server_test --script regressions",
    .flags = {{"test", 0, "GLOB", "only the tests that match; may be repeated"},
              {"script", 0, "FILE|DIR",
               "list the scripts there that are for this program; may be repeated"},
              {"json", 0, NULL, "print one JSON object"},
              COMPILING_FLAGS},
    COMPILING_OPERANDS,
    .run = list,
};
