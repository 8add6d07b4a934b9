/* JUnit XML: a suite for each test, and a case for each of its leaves. CI systems show a skipped
 * case in a green build, so only a halted leaf is skipped; an inconclusive one is an error. */
#include "formats/results/results.h"
#include "formats/support/escape.h"

#include <inttypes.h>

struct junit_suite {
    const char *program;
    const struct test_result *test;
    struct text cases;
    size_t counts[VERDICT_COUNT];
};

static void put_attribute(struct text *out, const char *name, const char *value)
{
    text_format(out, " %s=\"", name);
    escape_for_markup(out, value);
    text_append(out, "\"");
}

static void put_counts(struct text *out, const size_t *counts, double seconds)
{
    const size_t errors = counts[VERDICT_ERROR] + counts[VERDICT_INCONCLUSIVE];
    text_format(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
                counts[VERDICT_PASS] + counts[VERDICT_FAIL] + errors + counts[VERDICT_HALTED],
                counts[VERDICT_FAIL], errors, seconds);
}

static void put_failure(const struct failure *failure, struct text *out)
{
    SCOPED(text_free) struct text body = {0};
    results_describe_cause(failure, &body);
    text_format(&body, ": %s\nseed %" PRIu64 ", run %" PRIu64 "\n", failure->message, failure->seed,
                failure->run);
    results_describe_next_step(failure, &body);
    escape_for_markup(out, text_string(&body));
}

/* `leaf` is NULL for the test as a whole. `failure` may be NULL. */
static void add_case(struct junit_suite *suite, const struct leaf_result *leaf,
                     const struct failure *failure)
{
    static const char *const elements[VERDICT_COUNT] = {NULL, "failure", "error", "error",
                                                        "skipped"};
    const struct test_result *test = suite->test;
    const enum verdict verdict = leaf == NULL ? test->verdict : leaf->verdict;
    struct text *out = &suite->cases;
    SCOPED(text_free) struct text name = {0};
    text_append(&name, test->name);
    if (test->script != NULL) {
        text_format(&name, " (%s)", test->script);
    }
    if (leaf == NULL ? test->leaves.count > 0 : leaf->choices.count > 0) {
        text_append(&name, leaf == NULL ? " [all leaves" : " [");
        results_describe_leaf(leaf == NULL ? &(struct leaf_result){0} : leaf, &name);
        text_append(&name, "]");
    }
    suite->counts[verdict]++;
    text_append(out, "    <testcase");
    put_attribute(out, "classname", suite->program);
    put_attribute(out, "name", text_string(&name));
    /* Leaves are not timed, so each gets its share of the runs. */
    const double share =
        leaf == NULL || test->runs == 0 ? 0 : (double)leaf->runs / (double)test->runs;
    text_format(out, " time=\"%.3f\"", test->seconds * share);
    if (verdict == VERDICT_PASS) {
        text_append(out, "/>\n");
        return;
    }
    text_format(out, ">\n      <%s", elements[verdict]);
    if (verdict == VERDICT_HALTED) {
        const char *reason = leaf == NULL ? test->message : leaf->reason;
        put_attribute(out, "message", reason == NULL ? "halted" : reason);
    } else {
        const bool has_kind = failure != NULL && verdict == VERDICT_FAIL;
        const bool has_message =
            leaf == NULL || (verdict == test->verdict && test->failures.count == 0);
        const char *otherwise = has_message ? test->message : verdict_words[verdict];
        put_attribute(out, "type",
                      has_kind ? failure_kind_words[failure->kind] : verdict_words[verdict]);
        put_attribute(out, "message", failure != NULL ? failure->message : otherwise);
    }
    text_append(out, ">");
    if (failure != NULL) {
        put_failure(failure, out);
    }
    text_format(out, "</%s>\n    </testcase>\n", elements[verdict]);
}

static void add_cases(struct junit_suite *suite)
{
    const struct test_result *test = suite->test;
    SCOPED(map_free) struct map first_failures = {0};
    ARRAY_EACH (failure, &test->failures) {
        if (failure->verdict == test->leaves.items[failure->leaf].verdict &&
            map_get(&first_failures, failure->leaf).pointer == NULL) {
            map_put(&first_failures, failure->leaf, MAP_POINTER(failure));
        }
    }
    for (size_t at = 0; at < test->leaves.count; at++) {
        struct leaf_result leaf = test->leaves.items[at];
        if (test->leaves.count == 1) {
            leaf.verdict = test->verdict;
        }
        add_case(suite, &leaf, map_get(&first_failures, at).pointer);
    }
    /* Every leaf can pass while the test does not, as when a BT_SOMETIMES never held. */
    if (suite->counts[test->verdict] == 0) {
        add_case(suite, NULL, NULL);
    }
}

static void add_suite(const struct report *report, const struct test_result *test, size_t *totals,
                      struct text *out)
{
    struct junit_suite suite = {
        report->command == NULL ? basename(report->program) : report->command, .test = test};
    add_cases(&suite);
    text_append(out, "  <testsuite");
    put_attribute(out, "name", test->name);
    put_counts(out, suite.counts, test->seconds);
    text_format(out, " skipped=\"%zu\">\n", suite.counts[VERDICT_HALTED]);
    text_append(out, text_string(&suite.cases));
    text_append(out, "  </testsuite>\n");
    text_free(&suite.cases);
    for (size_t at = 0; at < VERDICT_COUNT; at++) {
        totals[at] += suite.counts[at];
    }
}

void results_write_junit(const struct results *results, struct text *out)
{
    SCOPED(text_free) struct text suites = {0};
    size_t totals[VERDICT_COUNT] = {0};
    double seconds = 0;
    ARRAY_EACH (report, &results->programs) {
        ARRAY_EACH (test, &report->tests) {
            add_suite(report, test, totals, &suites);
            seconds += test->seconds;
        }
        if (report->doubt != NULL) {
            const struct test_result whole = {
                .name = "(all tests)", .verdict = VERDICT_INCONCLUSIVE, .message = report->doubt};
            add_suite(report, &whole, totals, &suites);
        }
    }
    text_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"backtick\"");
    put_counts(out, totals, seconds);
    text_append(out, ">\n");
    text_append(out, text_string(&suites));
    text_append(out, "</testsuites>\n");
}
