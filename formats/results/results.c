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

void results_count_leaves(const struct test_result *test, size_t *counts)
{
    ARRAY_EACH (leaf, &test->leaves) {
        counts[leaf->verdict]++;
    }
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
    describe_site_after(" at ", failure->site, out);
    failure_describe_needs(failure, out);
}

void results_describe_counts(const size_t *counts, const enum verdict *order, struct text *out)
{
    const char *separator = ": ";
    for (size_t at = 0; at < VERDICT_COUNT; at++) {
        if (counts[order[at]] > 0) {
            text_format(out, "%s%zu %s", separator, counts[order[at]], verdict_words[order[at]]);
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
        results_count_leaves(test, counts);
        text_format(out, "; %zu leaves", test->leaves.count);
        results_describe_counts(counts, verdicts_worst_first, out);
    }
    text_format(out, "; %.2f s", test->seconds);
}

void results_describe(const struct results *results, struct text *out)
{
    size_t counts[VERDICT_COUNT] = {0};
    size_t total = 0;
    ARRAY_EACH (report, &results->programs) {
        total += report->tests.count;
        ARRAY_EACH (test, &report->tests) {
            counts[test->verdict]++;
        }
    }
    describe_count(total, "test", out);
    results_describe_counts(counts, verdicts_worst_first, out);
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
