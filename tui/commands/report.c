#include "formats/support/file.h"
#include "recorder/suite/merge/collect.h"
#include "tui/command.h"
#include "tui/output.h"
#include "tui/print.h"
#include "tui/run_report.h"

#include <stdlib.h>

/* Does nothing without a path. */
static bool save(const char *path, void (*write)(const struct results *, struct text *),
                 const struct results *results)
{
    if (path == NULL) {
        return true;
    }
    SCOPED(text_free) struct text document = {0};
    struct error error;
    write(results, &document);
    const bool saved = output_check(path, OUTPUT_REPORT, &error) &&
                       file_write(path, document.bytes, document.size, &error);
    if (!saved) {
        print_line(stderr, "backtick: %s", error.message);
    }
    return saved;
}

static bool is_input(const char *path, const struct results *results)
{
    char target[PATH_MAX];
    if (path == NULL || realpath(path, target) == NULL) {
        return false;
    }
    bool is_read = strcmp(basename(target), RESULTS_FILE) == 0;
    ARRAY_EACH (program, &results->programs) {
        ARRAY_EACH (test, &program->tests) {
            ARRAY_EACH (failure, &test->failures) {
                is_read |= (failure->trace != NULL && file_is_same(path, failure->trace)) ||
                           (failure->script != NULL && file_is_same(path, failure->script));
            }
        }
    }
    return is_read;
}

static bool check_output(const char *path, const struct results *results, struct error *error)
{
    return !is_input(path, results) ||
           error_set(error, "%s is part of a bundle; write the report to another file", path);
}

static enum exit_code report(const struct arguments *arguments, struct error *error)
{
    const char *html = flag_text(arguments, "html");
    const char *junit = flag_text(arguments, "junit");
    if (html != NULL && junit != NULL && (strcmp(html, junit) == 0 || file_is_same(html, junit))) {
        error_set(error, "--html and --junit name the same file");
        return EXIT_ERROR;
    }
    SCOPED(results_free) struct results results = {0};
    enum verdict verdict = VERDICT_ERROR;
    if (collect_bundles(arguments->operands.items, arguments->operands.count, &results, error) &&
        check_output(html, &results, error) && check_output(junit, &results, error)) {
        if (html == NULL && junit == NULL) {
            run_report_print_bundles(&results);
        }
        bool saved = save(junit, results_write_junit, &results);
        saved = save(html, results_write_html, &results) && saved;
        verdict = verdict_worse(results_verdict(&results), saved ? VERDICT_PASS : VERDICT_ERROR);
    }
    return command_exit_code(verdict);
}

const struct command report_command = {
    .name = "report",
    .usage = "DIR... [--html FILE] [--junit FILE]",
    .summary = "Merge the results of earlier runs into a summary, a page or JUnit XML.\n"
               "Each DIR is a bundle that 'backtick run' left, or a folder with bundles in it.\n"
               "With neither flag it prints the summary. It exits as one run of them all would.",
    .example = "backtick report .backtick --html report.html --junit junit.xml",
    .flags = {{"html", 0, "FILE",
               "write one page that needs no network, with a diagram of each failure"},
              {"junit", 0, "FILE", "write JUnit XML, with a test case for each leaf"}},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .run = report,
};
