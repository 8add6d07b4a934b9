#include "formats/report.h"

#include "engine/base/hash.h"

#include <stdlib.h>

void tallies_add(struct tallies *tallies, const char *label, uint64_t count, struct pool *pool)
{
    const uint64_t key = hash_string(label, 0);
    const uint64_t place = map_get(&tallies->places, key).number;
    if (place != 0) {
        tallies->all.items[place - 1].count += count;
        return;
    }
    array_push(&tallies->all, (struct tally){pool_string(pool, label), count});
    map_put(&tallies->places, key, MAP_NUMBER(tallies->all.count));
}

const struct tally *tallies_find(const struct tallies *tallies, const char *label)
{
    const uint64_t place = map_get(&tallies->places, hash_string(label, 0)).number;
    return place == 0 ? NULL : &tallies->all.items[place - 1];
}

void tallies_free(struct tallies *tallies)
{
    array_free(&tallies->all);
    map_free(&tallies->places);
}

enum verdict verdict_worse(enum verdict left, enum verdict right)
{
    static const int ranks[VERDICT_COUNT] = {[VERDICT_HALTED] = 0,
                                             [VERDICT_PASS] = 1,
                                             [VERDICT_INCONCLUSIVE] = 2,
                                             [VERDICT_ERROR] = 3,
                                             [VERDICT_FAIL] = 4};
    return ranks[left] >= ranks[right] ? left : right;
}

enum verdict report_verdict(const struct report *report)
{
    enum verdict verdict = report->doubt == NULL ? VERDICT_PASS : VERDICT_INCONCLUSIVE;
    ARRAY_EACH (test, &report->tests) {
        verdict = verdict_worse(verdict, test->verdict);
    }
    return verdict;
}

enum leaf_state leaf_state(const struct leaf_result *leaf)
{
    if (leaf->verdict != VERDICT_HALTED || leaf->reason == NULL) {
        return LEAF_PLANNED;
    }
    return strncmp(leaf->reason, HALT_FILTERED, strlen(HALT_FILTERED)) == 0 ? LEAF_FILTERED
                                                                            : LEAF_HALTED;
}

static int compare_failures(const void *left, const void *right)
{
    const struct failure *first = left;
    const struct failure *second = right;
    return first->leaf != second->leaf ? (first->leaf > second->leaf) - (first->leaf < second->leaf)
                                       : (first->run > second->run) - (first->run < second->run);
}

void test_sort_failures(struct test_result *test, size_t first)
{
    if (test->failures.count > first) {
        qsort(test->failures.items + first, test->failures.count - first, sizeof(struct failure),
              compare_failures);
    }
}

static void test_result_free(struct test_result *test)
{
    for (int kind = 0; kind < TALLY_KIND_COUNT; kind++) {
        tallies_free(&test->tallies[kind]);
    }
    ARRAY_EACH (leaf, &test->leaves) {
        array_free(&leaf->choices);
    }
    ARRAY_EACH (failure, &test->failures) {
        array_free(&failure->notes);
        array_free(&failure->last_departures);
    }
    array_free(&test->axes);
    array_free(&test->leaves);
    array_free(&test->failures);
    array_free(&test->prevented);
}

void report_free(struct report *report)
{
    ARRAY_EACH (test, &report->tests) {
        test_result_free(test);
    }
    array_free(&report->tests);
    array_free(&report->labels_to_reach);
    pool_free(&report->pool);
}
