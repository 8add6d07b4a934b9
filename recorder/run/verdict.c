#include "recorder/run/verdict.h"

void verdict_worsen(struct report *report, struct test_result *test, enum verdict verdict,
                    const char *message)
{
    if (verdict_worse(test->verdict, verdict) != test->verdict) {
        test->verdict = verdict;
        test->message = pool_string(&report->pool, message);
    }
}

static void doubt_label(struct report *report, struct test_result *test, const char *label,
                        const char *fate)
{
    struct text message = {0};
    text_format(&message, "BT_SOMETIMES \"%s\" %s", label, fate);
    verdict_worsen(report, test, VERDICT_INCONCLUSIVE, text_string(&message));
    text_free(&message);
}

void verdict_judge_runs(struct report *report, struct test_result *test)
{
    bool all_halted = true;
    ARRAY_EACH (leaf, &test->leaves) {
        all_halted = all_halted && leaf->verdict == VERDICT_HALTED;
    }
    if (all_halted) {
        const struct tallies *halts = &test->tallies[TALLY_HALT];
        struct text message = {0};
        text_format(&message, "every %s halted", test->leaves.count > 1 ? "leaf" : "run");
        if (halts->all.count > 0) {
            text_format(&message, ": %s", halts->all.items[0].label);
        }
        verdict_worsen(report, test, VERDICT_INCONCLUSIVE, text_string(&message));
        text_free(&message);
    }
    ARRAY_EACH (tally, &test->tallies[TALLY_SOMETIMES].all) {
        if (tally->count == 0 && test->script == NULL) {
            doubt_label(report, test, tally->label, "never held");
        }
    }
}

void verdict_judge_labels(struct report *report)
{
    ARRAY_EACH (label, &report->labels_to_reach) {
        bool was_reached = false;
        ARRAY_EACH (test, &report->tests) {
            was_reached = was_reached || tallies_find(&test->tallies[TALLY_SOMETIMES], *label);
        }
        if (was_reached || report_verdict(report) != VERDICT_PASS) {
            continue;
        }
        /* Among several tests the label is nobody's in particular. */
        if (report->tests.count != 1) {
            array_push(&report->tests, (struct test_result){.name = "BT_SOMETIMES"});
        }
        doubt_label(report, &array_last(&report->tests), *label, "was never reached");
    }
}
