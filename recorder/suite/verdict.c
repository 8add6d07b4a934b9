#include "recorder/suite/verdict.h"

#include "formats/support/pool.h"

void verdict_worsen(struct report *report, struct test_result *test, enum verdict verdict,
                    const char *format, ...)
{
    if (verdict_worse(test->verdict, verdict) != test->verdict) {
        struct text message = {0};
        APPEND_ARGUMENTS(&message, format);
        test->verdict = verdict;
        test->message = pool_take(&report->pool, &message);
    }
}

/* `before` and `after` surround the label in the message. */
static void judge_unmet(struct report *report, struct test_result *test, enum tally_kind kind,
                        enum verdict verdict, const char *before, const char *after)
{
    ARRAY_EACH (tally, &test->tallies[kind].all) {
        if (tally->count == 0 && test->script == NULL) {
            verdict_worsen(report, test, verdict, "%s%s%s", before, tally->label, after);
        }
    }
}

void verdict_judge_runs(struct report *report, struct test_result *test)
{
    if (test_is_skipped(test)) {
        return;
    }
    bool all_halted = true;
    ARRAY_EACH (leaf, &test->leaves) {
        all_halted = all_halted && leaf->verdict == VERDICT_HALTED;
    }
    const char *what = test->leaves.count > 1 ? "leaf" : "run";
    const struct tallies *halts = &test->tallies[TALLY_HALT];
    if (all_halted && halts->all.count > 0) {
        verdict_worsen(report, test, VERDICT_INCONCLUSIVE, "every %s halted: %s", what,
                       halts->all.items[0].label);
    } else if (all_halted) {
        verdict_worsen(report, test, VERDICT_INCONCLUSIVE, "every %s halted", what);
    }
    judge_unmet(report, test, TALLY_SOMETIMES, VERDICT_INCONCLUSIVE, "BT_SOMETIMES \"",
                "\" never held");
    judge_unmet(report, test, TALLY_OFFER, VERDICT_INCONCLUSIVE, "bt_offer_faults offers ",
                ", but no run came to a point where one could happen: a node's faults need "
                "bt_node_start and a body that waits, and a disk error needs a file call");
    /* A search that was cut short may not have come to the run in which it does. */
    if (test->verdict != VERDICT_INCONCLUSIVE || test->complete) {
        judge_unmet(report, test, TALLY_STARTED, VERDICT_ERROR, "the task function ",
                    " was spawned but ran in no run: the body returns without waiting for it "
                    "(bt_join, bt_settle)");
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
        verdict_worsen(report, &array_last(&report->tests), VERDICT_INCONCLUSIVE,
                       "BT_SOMETIMES \"%s\" was never reached", *label);
    }
}
