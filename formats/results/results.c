#include "formats/results/results.h"

#include "formats/support/escape.h"
#include "formats/trace/describe.h"

enum verdict results_verdict(const struct results *results)
{
    enum verdict verdict = VERDICT_PASS;
    ARRAY_EACH (report, &results->programs) {
        verdict = verdict_worse(verdict, report_verdict(report));
    }
    return verdict;
}

void results_free(struct results *results)
{
    ARRAY_EACH (report, &results->programs) {
        report_free(report);
    }
    array_free(&results->programs);
}

void results_describe_leaf(const struct leaf_result *leaf, struct text *out)
{
    ARRAY_EACH (choice, &leaf->choices) {
        text_format(out, "%s%s=%s", choice == leaf->choices.items ? "" : ", ", choice->axis,
                    choice->value);
    }
}

void results_describe_cause(const struct failure *failure, struct text *out)
{
    text_append(out, failure_word(failure));
    text_append(out, failure->site.path == NULL ? "" : " at ");
    describe_site(failure->site, out);
    failure_describe_needs(failure, out);
}

void results_describe_counts(const size_t *counts, const char *one, const char *many,
                             struct text *out)
{
    size_t total = 0;
    for (size_t at = 0; at < VERDICT_COUNT; at++) {
        total += counts[at];
    }
    text_format(out, "%zu %s", total, total == 1 ? one : many);
    const char *separator = ": ";
    for (size_t at = 0; at < VERDICT_COUNT; at++) {
        const enum verdict verdict = verdicts_worst_first[at];
        if (counts[verdict] > 0) {
            text_format(out, "%s%zu %s", separator, counts[verdict], verdict_words[verdict]);
            separator = ", ";
        }
    }
}

void results_describe_test(const struct test_result *test, struct text *out)
{
    describe_count(test->runs, "run", out);
    if (test->verdict == VERDICT_PASS && test->complete) {
        text_append(out, ", ");
        test_describe_complete(test, out);
    } else if (test->verdict == VERDICT_PASS) {
        text_append(out, ", not complete");
    }
    if (test->leaves.count > 1) {
        size_t counts[VERDICT_COUNT] = {0};
        ARRAY_EACH (leaf, &test->leaves) {
            counts[leaf->verdict]++;
        }
        text_append(out, "; ");
        results_describe_counts(counts, "leaf", "leaves", out);
    }
    text_format(out, "; %.2f s", test->seconds);
}

void results_describe(const struct results *results, struct text *out)
{
    size_t counts[VERDICT_COUNT] = {0};
    ARRAY_EACH (report, &results->programs) {
        ARRAY_EACH (test, &report->tests) {
            counts[test->verdict]++;
        }
    }
    results_describe_counts(counts, "test", "tests", out);
    text_append(out, " (from ");
    describe_count(results->bundle_count, "bundle", out);
    text_append(out, ")");
}

void results_describe_next_step(const struct failure *failure, struct text *out)
{
    if (failure->trace == NULL) {
        text_append(out, "no trace is in the bundle");
    } else {
        text_append(out, "backtick debug ");
        escape_for_shell(out, failure->trace);
    }
}
