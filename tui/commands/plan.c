#include "tui/print.h"
#include "tui/run_report.h"
#include "tui/suite_command.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LEAVES_SHOWN_MAX = 200
};

static size_t count_shared_choices(const struct leaf_result *left, const struct leaf_result *right)
{
    size_t count = 0;
    while (count < left->choices.count && count < right->choices.count &&
           left->choices.items[count].value == right->choices.items[count].value) {
        count++;
    }
    return count;
}

/* Ids put the first axis fastest, but a tree has it at the root. An axis keeps the texts of its
 * options in one block, in order, so their addresses sort them. */
static int compare_for_tree(const void *left, const void *right)
{
    const struct leaf_result *first = left;
    const struct leaf_result *second = right;
    const size_t at = count_shared_choices(first, second);
    const uintptr_t one =
        at == first->choices.count ? 0 : (uintptr_t)first->choices.items[at].value;
    const uintptr_t two =
        at == second->choices.count ? 0 : (uintptr_t)second->choices.items[at].value;
    return (one > two) - (one < two);
}

static void print_leaf(const struct leaf_result *leaf, size_t depth)
{
    for (; depth + 1 < leaf->choices.count; depth++) {
        const struct leaf_choice *choice = &leaf->choices.items[depth];
        print_line(stdout, "%*s%s=%s", (int)(2 * depth + 2), "", choice->axis, choice->value);
    }
    SCOPED(text_free) struct text line = {0};
    text_format(&line, "%*s", (int)(2 * depth + 2), "");
    if (leaf->choices.count > 0) {
        text_format(&line, "%s=%s  ", array_last(&leaf->choices).axis,
                    array_last(&leaf->choices).value);
    }
    text_format(&line, "[leaf %" PRIu64 "]", leaf->id);
    if (leaf_state(leaf) == LEAF_FILTERED) {
        text_format(&line, "  %s", leaf->reason);
    } else if (leaf_state(leaf) == LEAF_HALTED) {
        text_format(&line, "  halted%s%s", leaf->reason[0] == '\0' ? "" : ": ", leaf->reason);
    } else if (leaf->verdict != VERDICT_PASS) {
        text_format(&line, "  %s", verdict_words[leaf->verdict]);
    }
    print_in_colour(verdict_colour(leaf->verdict == VERDICT_PASS ? VERDICT_COUNT : leaf->verdict),
                    text_string(&line), "");
}

static void print_tree(const struct test_result *test)
{
    SCOPED(array_release) ARRAY(struct leaf_result) sorted = {0};
    array_append(&sorted, &test->leaves);
    if (sorted.count > 1) {
        qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_for_tree);
    }
    for (size_t at = 0; at < sorted.count && at < LEAVES_SHOWN_MAX; at++) {
        print_leaf(&sorted.items[at],
                   at == 0 ? 0 : count_shared_choices(&sorted.items[at - 1], &sorted.items[at]));
    }
    if (sorted.count > LEAVES_SHOWN_MAX) {
        print_line(stdout, "  and %zu more, which --json lists", sorted.count - LEAVES_SHOWN_MAX);
    }
}

static void describe_axes(const struct test_result *test, struct text *line)
{
    ARRAY_EACH (axis, &test->axes) {
        text_format(line, "%s%s (%" PRIu32 ")", axis == test->axes.items ? "; axes " : ", ",
                    axis->name, axis->option_count);
    }
}

static void print_plan(void *context, const struct test_result *test)
{
    const struct suite_command *command = context;
    size_t counts[LEAF_STATE_COUNT] = {0};
    ARRAY_EACH (leaf, &test->leaves) {
        counts[leaf_state(leaf)]++;
    }
    SCOPED(text_free) struct text line = {0};
    text_format(&line, "  %zu %s", test->leaves.count, leaves_word(test->leaves.count));
    for (int state = LEAF_HALTED; state < LEAF_STATE_COUNT; state++) {
        if (counts[state] > 0) {
            text_format(&line, ", %zu %s", counts[state], leaf_state_words[state]);
        }
    }
    describe_axes(test, &line);
    if (test->leaves.count > 0) {
        print_in_colour(COLOUR_BOLD, test->name, text_string(&line));
        print_tree(test);
        print_line(stdout, "  cost in mode %s: up to about %" PRIu64 " run%s, %.2f s",
                   mode_words[test->mode], test->estimated_runs, plural(test->estimated_runs),
                   test->estimated_seconds);
    }
    if (test->verdict != VERDICT_PASS) {
        run_report_print_test(test, (struct shard){0}, &command->repeat);
    } else if (test->remark != NULL) {
        print_line(stdout, "  %s", test->remark);
    }
}

/* Returns whether the plan is within `leaves_max`. */
static bool conclude(const struct report *report, bool wants_json, uint64_t leaves_max)
{
    size_t leaves = 0;
    double seconds = 0;
    const struct test_result *largest = report->tests.items;
    ARRAY_EACH (test, &report->tests) {
        leaves += test->leaves.count;
        seconds += test->estimated_seconds;
        largest = test->leaves.count > largest->leaves.count ? test : largest;
    }
    SCOPED(text_free) struct text text = {0};
    if (wants_json) {
        report_write_plan(report, PATHS_FROM_HERE, &text);
        fputs(text_string(&text), stdout);
    } else if (report->tests.count > 1) {
        print_line(stdout, "%zu tests, %zu leaves, up to about %.2f s", report->tests.count, leaves,
                   seconds);
    }
    if (largest != NULL && leaves > leaves_max) {
        text_truncate(&text, 0);
        describe_axes(largest, &text);
        fflush(stdout);
        print_line(stderr,
                   "backtick: %zu %s, but --max-leaves is %" PRIu64 "; the test %s has %zu%s",
                   leaves, leaves_word(leaves), leaves_max, largest->name, largest->leaves.count,
                   text_string(&text));
    }
    return leaves <= leaves_max;
}

static enum exit_code run(const struct arguments *arguments, struct error *error)
{
    const bool wants_json = flag_is_set(arguments, "json");
    struct suite_command command = {.options = {.only_plans = true,
                                                .skips_shrinking = true,
                                                .on_result = wants_json ? NULL : print_plan}};
    uint64_t leaves_max = UINT64_MAX;
    if (!flag_number(arguments, "max-leaves", &leaves_max, error) ||
        !suite_command_prepare(&command, arguments, error)) {
        return EXIT_ERROR;
    }
    const bool ran = suite_run(&command.program, &command.options, &command.report, error);
    const bool fits = !ran || conclude(&command.report, wants_json, leaves_max);
    const enum exit_code code = suite_command_finish(&command, ran, error);
    return fits ? code : EXIT_FAILED;
}

const struct command plan_command = {
    .name = "plan",
    .usage = "PROGRAM | FILE.c... [FLAGS] [-- COMPILER FLAGS]",
    .summary = "List each test's leaves, and estimate what a search of them would cost.\n"
               "It takes the flags of 'backtick run' that bear on the cost.",
    .example = "backtick plan server_test.c --max-leaves 500",
    .flags = {{"max-leaves", 0, "N", "exit 1 if the tests have more leaves than this in all"},
              SUITE_FLAGS,
              ARGUMENT_FLAG,
              COMPILING_FLAGS},
    COMPILING_OPERANDS,
    .run = run,
};
