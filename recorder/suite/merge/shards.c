#include "recorder/suite/merge/shards.h"

#include "formats/support/pool.h"
#include "recorder/suite/merge/merge.h"
#include "recorder/suite/verdict.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MISSING_NAMED_MAX = 16
};

struct shard_set {
    struct report whole; /* with the shard, build and settings of the first that was found */
    ARRAY(const char *) folders; /* by index; NULL for one that is missing */
};

static bool are_of_one_program(const struct report *left, const struct report *right)
{
    return strcmp(report_title(left), report_title(right)) == 0;
}

static bool belong_together(const struct report *left, const struct report *right)
{
    return are_of_one_program(left, right) && left->shard.count == right->shard.count &&
           strcmp(left->build, right->build) == 0 && strcmp(left->settings, right->settings) == 0;
}

/* The report's strings outlive it, since merging moves its pool into the set's. */
static struct shard_set *find_set(struct shards *shards, struct report *report)
{
    ARRAY_EACH (set, &shards->sets) {
        if (belong_together(&set->whole, report)) {
            return set;
        }
    }
    struct shard_set set = {.whole = {.program = report->program,
                                      .command = report->command,
                                      .shard = report->shard,
                                      .build = report->build,
                                      .settings = report->settings}};
    array_append(&set.whole.labels_to_reach, &report->labels_to_reach);
    while (set.folders.count < report->shard.count) {
        array_push(&set.folders, NULL);
    }
    array_push(&shards->sets, set);
    return &array_last(&shards->sets);
}

void shards_add(struct shards *shards, struct report *report, const char *folder)
{
    struct shard_set *set = find_set(shards, report);
    const char **known = &set->folders.items[report->shard.index];
    if (*known == NULL) {
        *known = pool_string(&set->whole.pool, folder);
    } else {
        const char *doubt = pool_format(
            &set->whole.pool, "shard %" PRIu64 "/%" PRIu64 " is there twice, in %s and %s",
            report->shard.index + 1, report->shard.count, *known, folder);
        merge_doubt(&set->whole, doubt);
    }
    merge_into(&set->whole, report);
}

static void describe_stranger(const struct shard_set *set, const struct shard_set *stranger,
                              struct text *out)
{
    const struct report *ours = &set->whole;
    const struct report *theirs = &stranger->whole;
    text_format(out, " (shard %" PRIu64 "/%" PRIu64 " in %s ", theirs->shard.index + 1,
                theirs->shard.count, stranger->folders.items[theirs->shard.index]);
    if (strcmp(ours->build, theirs->build) != 0) {
        text_append(out, "is from another build)");
    } else if (ours->shard.count != theirs->shard.count) {
        text_append(out, "is one of another number)");
    } else {
        text_format(out, "has other settings: %s)", theirs->settings);
    }
}

static size_t count_missing(const struct shard_set *set)
{
    size_t count = 0;
    ARRAY_EACH (folder, &set->folders) {
        count += *folder == NULL;
    }
    return count;
}

static void tell_what_is_missing(const struct shards *shards, struct shard_set *set)
{
    const size_t count = count_missing(set);
    if (count == 0) {
        return;
    }
    SCOPED(text_free) struct text doubt = {0};
    text_append(&doubt, count == 1 ? "shard" : "shards");
    for (size_t at = 0, named = 0; at < set->folders.count && named < MISSING_NAMED_MAX; at++) {
        if (set->folders.items[at] == NULL) {
            text_format(&doubt, "%s %zu/%zu", named++ == 0 ? "" : ",", at + 1, set->folders.count);
        }
    }
    if (count > MISSING_NAMED_MAX) {
        text_format(&doubt, " and %zu more", count - MISSING_NAMED_MAX);
    }
    text_format(&doubt, " %s missing beside %s", count == 1 ? "is" : "are",
                set->folders.items[set->whole.shard.index]);
    ARRAY_EACH (other, &shards->sets) {
        if (other != set && are_of_one_program(&set->whole, &other->whole) &&
            count_missing(other) > 0) {
            describe_stranger(set, other, &doubt);
            break;
        }
    }
    merge_doubt(&set->whole, text_string(&doubt));
}

static int compare_leaves(const void *left, const void *right)
{
    const uint64_t first = ((const struct leaf_result *)left)->id;
    const uint64_t second = ((const struct leaf_result *)right)->id;
    return (first > second) - (first < second);
}

/* As one run of them all would list them. */
static void sort_test(struct test_result *test)
{
    if (test->leaves.count == 0) {
        return;
    }
    ARRAY_EACH (failure, &test->failures) {
        failure->leaf = test->leaves.items[failure->leaf].id;
    }
    qsort(test->leaves.items, test->leaves.count, sizeof(struct leaf_result), compare_leaves);
    ARRAY_EACH (failure, &test->failures) {
        const struct leaf_result *leaf =
            bsearch(&(struct leaf_result){.id = failure->leaf}, test->leaves.items,
                    test->leaves.count, sizeof *leaf, compare_leaves);
        failure->leaf = (size_t)(leaf - test->leaves.items);
    }
    test_sort_failures(test, 0);
}

static void judge(struct report *whole)
{
    ARRAY_EACH (test, &whole->tests) {
        sort_test(test);
        if (whole->doubt == NULL) {
            verdict_judge_runs(whole, test);
        } else {
            test->complete = false;
            verdict_worsen(whole, test, VERDICT_INCONCLUSIVE, "its shards do not make one whole");
        }
    }
    verdict_judge_labels(whole);
}

void shards_finish(struct shards *shards, struct results *results)
{
    ARRAY_EACH (set, &shards->sets) {
        tell_what_is_missing(shards, set);
    }
    ARRAY_EACH (set, &shards->sets) {
        judge(&set->whole);
        merge_report(results, &set->whole);
        array_free(&set->folders);
    }
    array_free(&shards->sets);
}
