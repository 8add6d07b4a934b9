#include "engine/base/hash.h"
#include "recorder/analysis/diff/align.h"
#include "recorder/analysis/diff/diff.h"
#include "tests/support/shell.h"
#include "tests/support/story.h"

#include <inttypes.h>

static struct diff compare(void)
{
    struct trace *a = story_open("a.btrace");
    struct trace *b = story_open("b.btrace");
    struct diff diff;
    struct error error;
    cr_assert(diff_compare(a, b, &diff, &error), "%s", error.message);
    trace_close(a);
    trace_close(b);
    return diff;
}

static void expect_counts(const char *expected)
{
    struct diff diff = compare();
    struct text text = {0};
    text_format(&text,
                "at %" PRId64 ": changed %" PRIu64 ", only %" PRIu64 "/%" PRIu64 ", moved %" PRIu64,
                (int64_t)diff.first_divergence, diff.changed, diff.only[DIFF_A], diff.only[DIFF_B],
                diff.moved);
    cr_assert_str_eq(diff.same ? "same" : text_string(&text), expected);
    text_free(&text);
    diff_free(&diff);
}

/* A tick for each letter, with a decision at a point of that name; a capital takes option 1. */
static void write_letters(const char *path, const char *letters, const char *failure)
{
    struct story story = story_begin(path);
    uint64_t occurrences[128] = {0};
    for (; *letters != '\0'; letters++) {
        const char name[] = {(char)(*letters | ' '), '\0'};
        const uint64_t occurrence = ++occurrences[(int)name[0]];
        story_step(&story, name, occurrence);
        story_decide(&story, DECISION_CHOOSE, name, occurrence, *letters != name[0], "x|y");
    }
    story_end(&story, failure);
}

Test(diff, tells_changed_added_removed_and_moved_apart)
{
    static const char *const cases[][3] = {
        {"abab", "abab", "same"},
        {"", "", "same"},
        {"abab", "abAb", "at 2: changed 1, only 0/0, moved 0"},
        {"abababab", "axbababab", "at 1: changed 0, only 0/1, moved 0"},
        {"abcde", "abde", "at 2: changed 0, only 1/0, moved 0"},
        {"abcde", "bcdea", "at 0: changed 0, only 0/0, moved 1"},
        {"abcde", "bcdeA", "at 0: changed 1, only 0/0, moved 0"},
        {"abc", "xy", "at 0: changed 0, only 3/2, moved 0"},
        {"ab", "abc", "at 2: changed 0, only 0/1, moved 0"},
        {"a", "", "at 0: changed 0, only 1/0, moved 0"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        write_letters("a.btrace", cases[at][0], NULL);
        write_letters("b.btrace", cases[at][1], NULL);
        expect_counts(cases[at][2]);
    }
}

Test(diff, a_verdict_alone_parts_the_runs_at_their_last_tick)
{
    write_letters("a.btrace", "abc", NULL);
    write_letters("b.btrace", "abc", "lost");
    expect_counts("at 2: changed 0, only 0/0, moved 0");
}

/* Two tasks take turns, but for a departure at tick `swap_at`. */
static void write_turns(const char *path, uint64_t swap_at, bool has_idle_task)
{
    struct story story = story_begin(path);
    story_ready(&story, "first", 1);
    if (has_idle_task) {
        story_ready(&story, "idle", 1);
    }
    story_ready(&story, "second", 1);
    for (uint64_t tick = 0; tick < 100; tick++) {
        if (tick == 1 && has_idle_task) {
            story_tick(&story, 0);
        }
        story_tick(&story, tick == swap_at);
        if (tick < 98) {
            story_yield(&story, has_idle_task ? "new.c:5" : "old.c:3");
        }
    }
    story_end(&story, NULL);
}

Test(diff, an_idle_task_in_another_build_is_one_difference)
{
    write_turns("a.btrace", 50, false);
    write_turns("b.btrace", 50, true);
    expect_counts("at 1: changed 0, only 0/1, moved 0");
}

Test(diff, a_reversed_order_is_one_changed_decision)
{
    write_turns("a.btrace", 100, false);
    write_turns("b.btrace", 98, false);
    struct diff diff = compare();
    cr_assert(diff.first_divergence == 98 && diff.changed == 1 && diff.ticks_moved == 1);
    cr_assert(diff.only[DIFF_A] == 0 && diff.only[DIFF_B] == 0);
    cr_assert(diff.first_decisions[DIFF_A] == 98 && diff.first_decisions[DIFF_B] == 98);
    diff_free(&diff);
}

static void write_one_tick(const char *path, uint64_t pick, const char *options, const char *watch,
                           const char *log)
{
    struct story story = story_begin(path);
    story_step(&story, "test", 1);
    story_decide(&story, DECISION_CHOOSE, "p", 1, pick, options);
    story_watch(&story, "x", watch);
    story_log(&story, log);
    story_end(&story, NULL);
}

Test(diff, values_and_watches_count_and_events_do_not)
{
    write_one_tick("a.btrace", 0, "1|1", "5", "hello");
    write_one_tick("b.btrace", 1, "0|1|1", "5", "goodbye");
    expect_counts("same");
    write_one_tick("b.btrace", 1, "1|1", "5", "hello");
    expect_counts("at 0: changed 1, only 0/0, moved 0");
    write_one_tick("b.btrace", 0, "1|1", "6", "hello");
    expect_counts("at 0: changed 0, only 0/0, moved 0");
}

Test(diff, next_and_previous_go_to_the_start_of_each_stretch)
{
    write_letters("a.btrace", "abcdefgh", NULL);
    write_letters("b.btrace", "abCDexfgH", NULL);
    struct diff diff = compare();
    const uint64_t none = DIFF_NONE;
    const uint64_t next[] = {2, 2, 5, 5, 5, 8, 8, 8, none};
    const uint64_t previous[] = {none, none, none, 2, 2, 2, 5, 5, 5};
    cr_assert_eq(diff.row_count, ARRAY_LENGTH(next));
    for (uint64_t row = 0; row < diff.row_count; row++) {
        cr_assert(diff_next(&diff, row) == next[row] && diff_previous(&diff, row) == previous[row]);
    }
    diff_free(&diff);
}

Test(diff, rows_hold_each_tick_once_and_in_order)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        char letters[DIFF_SIDES][20] = {{0}};
        for (size_t side = 0; side < DIFF_SIDES; side++) {
            const uint64_t stream = hash_at(seed, side + 1);
            for (size_t at = hash_below(stream, sizeof *letters); at-- > 0;) {
                letters[side][at] = "abcdA"[hash_below(hash_at(stream, at), 5)];
            }
            write_letters(side == DIFF_A ? "a.btrace" : "b.btrace", letters[side], NULL);
        }
        struct diff diff = compare();
        for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
            uint64_t seen = 0;
            for (uint64_t row = 0; row < diff.row_count; row++) {
                const uint64_t tick = diff_row(&diff, row).ticks[side];
                cr_assert(tick == DIFF_NONE || tick == seen++);
            }
            cr_assert(seen == strlen(letters[side]));
        }
        diff_free(&diff);
    }
}

enum {
    KEY_COUNT = 40
};

static size_t uses_before(const struct sequence *sequence, size_t place, uint64_t key)
{
    size_t count = 0;
    for (size_t at = 0; at < place; at++) {
        count += sequence->keys.items[at] == key;
    }
    return count;
}

Test(align, agrees_with_quadratic_pairing_and_ordering)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct scan scan = {0};
        struct sequence a = {.scan = &scan};
        struct sequence b = {.scan = &scan};
        for (uint64_t at = 0; at < KEY_COUNT; at++) {
            array_push(&a.keys, hash_below(hash_at(seed, 2 * at), seed % 30 + 1));
            array_push(&b.keys, hash_below(hash_at(seed, 2 * at + 1), seed % 30 + 1));
        }
        align_pair(&a, &b);
        const uint64_t *partners = a.partners.items;
        size_t lengths[KEY_COUNT] = {0};
        size_t longest = 0;
        bool is_right = true;
        for (size_t at = 0; at < KEY_COUNT; at++) {
            const uint64_t key = a.keys.items[at];
            if (partners[at] == ALIGN_NONE) {
                is_right &= uses_before(&b, KEY_COUNT, key) <= uses_before(&a, at, key);
                continue;
            }
            is_right &= b.keys.items[partners[at]] == key && b.partners.items[partners[at]] == at &&
                        uses_before(&b, partners[at], key) == uses_before(&a, at, key);
            for (size_t earlier = 0; earlier < at; earlier++) {
                if (partners[earlier] < partners[at] && lengths[earlier] > lengths[at]) {
                    lengths[at] = lengths[earlier];
                }
            }
            lengths[at]++;
            longest = lengths[at] > longest ? lengths[at] : longest;
        }
        number_array places = {0};
        align_in_order(&a, &places);
        for (size_t at = 1; at < places.count; at++) {
            is_right &= places.items[at - 1] < places.items[at] &&
                        partners[places.items[at - 1]] < partners[places.items[at]];
        }
        cr_assert(is_right && places.count == longest, "seed %" PRIu64, seed);
        array_free(&places);
        align_free(&a);
        align_free(&b);
    }
}

static bool cancel_alignment(void *polls, uint64_t tick)
{
    *(int *)polls += tick == NO_TICK;
    return tick == NO_TICK;
}

Test(align, can_be_cancelled_once_both_runs_are_read)
{
    static char letters[20000];
    memset(letters, 'a', sizeof letters - 1);
    write_letters("a.btrace", letters, NULL);
    letters[0] = 'b';
    write_letters("b.btrace", letters, NULL);
    int polls = 0;
    const struct scan a = {story_open("a.btrace"), cancel_alignment, .context = &polls};
    const struct scan b = {story_open("b.btrace"), cancel_alignment, .context = &polls};
    struct diff diff;
    struct error error;
    cr_assert_not(diff_compare_scans(&a, &b, &diff, &error));
    cr_assert_str_eq(error.message, "cancelled");
    cr_assert(polls == 1 && diff.rows.count == 0);
    diff_free(&diff);
    trace_close(a.trace);
    trace_close(b.trace);
}
