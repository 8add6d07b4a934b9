#include "recorder/analysis/scan/scan.h"

#include "engine/base/hash.h"
#include "recorder/analysis/scan/fold.h"
#include "tests/support/cluster_story.h"
#include "tests/support/shell.h"

#include <inttypes.h>

static struct scan open_story(uint64_t rounds, uint64_t lost_round)
{
    cluster_story_write("run.btrace", rounds, lost_round);
    return (struct scan){.trace = story_open("run.btrace")};
}

/* Frees the set. */
static void expect_members(const struct scan *scan, struct tick_set *set, const char *expected)
{
    const uint64_t count = trace_summary(scan->trace)->tick_count;
    struct text members = {0};
    for (uint64_t tick = tick_set_step(set, count, NO_TICK, true); tick != NO_TICK;
         tick = tick_set_step(set, count, tick, true)) {
        text_format(&members, "%s%" PRIu64, members.size == 0 ? "" : " ", tick);
    }
    cr_assert_str_eq(text_string(&members), expected);
    text_free(&members);
    tick_set_free(set);
}

static void expect_selected(struct scan *scan, const char *text, const char *expected)
{
    struct query query;
    struct tick_set set = {0};
    cr_assert(query_parse(&query, text, &scan->error) && scan_select(scan, &query, &set), "%s",
              scan->error.message);
    expect_members(scan, &set, expected);
    query_free(&query);
}

Test(scan, terms_narrow_and_values_widen)
{
    struct scan scan = open_story(3, 1);
    expect_selected(&scan, "node:n3", "5 6 10");
    expect_selected(&scan, "node:n2,n3 kind:log", "3 6 9");
    expect_selected(&scan, "task:main kind:send", "1 4 7");
    expect_selected(&scan, "task:n2/main", "3 9");
    expect_selected(&scan, "kind:fault", "5");
    expect_selected(&scan, "kind:decision", "5");
    expect_selected(&scan, "kind:departure,crash", "5 10");
    expect_selected(&scan, "watch:acked", "0 3 9");
    expect_selected(&scan, "cause:1 kind:receive", "3");
    expect_selected(&scan, "got   ping node:n2", "3 9");
    expect_selected(&scan, "acked 1 -> 3", "9");
    expect_selected(&scan, "Timed", "");
    trace_close(scan.trace);
}

Test(scan, words_come_in_any_order_and_may_be_negated_or_compared)
{
    struct scan scan = open_story(3, 1);
    expect_selected(&scan, "acked got", "3 9");
    expect_selected(&scan, "\"acked got\"", "");
    expect_selected(&scan, "got ping 2", "9");
    expect_selected(&scan, "kind:log -ping", "6");
    expect_selected(&scan, "node:n3 !kind:log,crash", "5");
    expect_selected(&scan, "kind:log -\"ping 0\"", "6 9");
    expect_selected(&scan, "acked>1", "9");
    expect_selected(&scan, "acked <= 1", "0 3");
    expect_selected(&scan, "acked != 1", "0 9");
    expect_selected(&scan, "kind:send ping>=1", "4 7");
    expect_selected(&scan, "kind:log -acked=3", "3 6");
    expect_selected(&scan, "timed = out", "6");
    trace_close(scan.trace);
}

Test(scan, a_delivery_folds_into_its_receipt_and_a_loss_does_not)
{
    struct scan scan = open_story(3, 1);
    struct tick_set ends = {0};
    cr_assert(fold_find_ends(&scan, &ends));
    expect_members(&scan, &ends, "0 1 3 4 5 6 7 9 10 11");
    trace_close(scan.trace);
}

Test(scan, a_wrong_kind_names_the_nearest)
{
    struct query query;
    struct error error;
    cr_assert_not(query_parse(&query, "kind:log,falt", &error));
    expect_contains(error.message, "the nearest is 'fault'");
    query_free(&query);
}

Test(scan, history_leaves_out_what_no_message_or_node_connects)
{
    struct scan scan = open_story(3, 9);
    struct tick_set set = {0};
    cr_assert(scan_history(&scan, 6, &set));
    /* n1 never hears back from n2, so ticks 2 and 3 are no part of it. */
    expect_members(&scan, &set, "0 1 4 5 6");
    cr_assert(scan_history(&scan, 10, &set));
    expect_members(&scan, &set, "0 10");
    trace_close(scan.trace);
}

Test(scan, a_time_leads_to_its_first_tick)
{
    struct scan scan = open_story(100, 100);
    uint64_t found = 0;
    cr_assert(scan_find_time(&scan, 41500000, &found));
    cr_assert_eq(found, 3 * 41 + 2);
    cr_assert(scan_find_time(&scan, INT64_MAX, &found));
    cr_assert_eq(found, 302);
    trace_close(scan.trace);
}

Test(scan, any_range_finds_the_departure_either_way_however_far_the_survey_is)
{
    enum {
        ROUNDS = 4000,
        LOST_TICK = 3 * 2500 + 2
    };
    struct scan scan = open_story(ROUNDS, 2500);
    struct survey survey = {0};
    scan.survey = &survey;
    struct query query;
    cr_assert(query_parse(&query, "kind:departure", &scan.error));
    for (uint64_t attempt = 0; attempt < 60; attempt++) {
        const uint64_t spread = attempt % 3 == 0 ? 4 : 4000;
        const uint64_t begin = LOST_TICK + 1 - hash_below(hash_at(1, attempt), spread);
        const uint64_t end = LOST_TICK + hash_below(hash_at(2, attempt), spread);
        uint64_t found = 0;
        cr_assert(scan_find(&scan, &query, &(struct tick_set){0}, begin, end, attempt % 2, &found));
        cr_assert_eq(found, begin <= LOST_TICK && LOST_TICK < end ? LOST_TICK : NO_TICK);
        cr_assert(survey_advance(&survey, scan.trace, 333, &scan.error));
    }
    cr_assert_eq(survey_range(&survey, scan.trace, 0, 7000), LANDMARK_NONE);
    cr_assert_eq(survey_range(&survey, scan.trace, 7000, 8000), LANDMARK_DEPARTURE);
    cr_assert_eq(survey_range(&survey, scan.trace, 8000, 3 * ROUNDS + 3), LANDMARK_FAILURE);
    query_free(&query);
    survey_free(&survey);
    trace_close(scan.trace);
}

static bool cancel_at_once(void *context, uint64_t tick)
{
    *(uint64_t *)context = tick;
    return true;
}

Test(scan, a_cancelled_scan_stops_early)
{
    struct scan scan = open_story(4000, 0);
    uint64_t reached = NO_TICK;
    scan.is_cancelled = cancel_at_once;
    scan.context = &reached;
    struct tick_set set = {0};
    cr_assert_not(scan_select(&scan, &(struct query){0}, &set));
    cr_assert_lt(reached, 5000);
    cr_assert_eq(set.count, reached);
    tick_set_free(&set);
    trace_close(scan.trace);
}
