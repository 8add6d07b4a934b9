#include "recorder/replay/compare.h"

#include "engine/protocol/act.h"
#include "engine/protocol/place.h"

#include "formats/trace/describe.h"
#include "recorder/support/amount.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* One of the two runs, at the tick being compared. */
struct compared_run {
    struct trace *trace;
    const struct trace_tick *tick;
    struct text *description;
};

static bool same_text(const char *left, const char *right)
{
    return left == NULL || right == NULL ? left == right : strcmp(left, right) == 0;
}

/* The length of the engine's words for a place that has no name, if the text starts with them. */
static size_t address_length(const char *text, const char *end)
{
    static const char *const starts[] = {"-0x", "heap+0x", "memory ending 0x"};
    char block[256];
    int block_length = 0;
    snprintf(block, sizeof block, "%.*s", (int)smaller((size_t)(end - text), sizeof block), text);
    if (sscanf(block, "byte %*[-0-9] of %*[an] %*[0-9]-byte block from %*[^ :,]%n",
               &block_length) == 0 &&
        block_length > 0) {
        return (size_t)block_length;
    }
    for (size_t at = 0; at < ARRAY_LENGTH(starts); at++) {
        size_t length = strlen(starts[at]);
        if ((size_t)(end - text) > length && memcmp(text, starts[at], length) == 0) {
            while (text + length < end && isxdigit((unsigned char)text[length])) {
                length++;
            }
            return length;
        }
    }
    return 0;
}

static bool is_same_build(const struct compared_run *sides)
{
    return same_text(trace_header(sides[0].trace)->build_id,
                     trace_header(sides[1].trace)->build_id);
}

/* The length of the word at the start, or of all the engine's words for a place. Sets `is_place` if
 * it is more than a plain name: "queue->head", "forks+40", "stack of main-0x44". */
static size_t place_length(const char *text, const char *end, bool *is_place)
{
    const size_t address = address_length(text, end);
    const bool is_stack =
        (size_t)(end - text) > strlen(ACT_STACK) && memcmp(text, ACT_STACK, strlen(ACT_STACK)) == 0;
    size_t length = address > 0 ? address : is_stack ? strlen(ACT_STACK) : 0;
    *is_place |= length > 0 || strncmp(text, "_Z", 2) == 0;
    for (; text + length < end && strchr(" ,;", text[length]) == NULL; length++) {
        *is_place |= !isdigit((unsigned char)text[0]) && text[0] != '-' &&
                     strchr("[.+>*", text[length]) != NULL;
    }
    return length - (length > 0 && text[length - 1] == ':');
}

/* Another build, such as one with a sanitizer, lays out its stacks and heap differently. One that
 * is optimised has other variables to name them by. */
static bool same_bytes(const struct compared_run *sides, const char *left, size_t left_size,
                       const char *right, size_t right_size, bool has_names)
{
    if (left_size == right_size && memcmp(left, right, left_size) == 0) {
        return true;
    }
    if (is_same_build(sides)) {
        return false;
    }
    const char *left_end = left + left_size;
    const char *right_end = right + right_size;
    while (left < left_end && right < right_end) {
        bool is_place = false;
        const size_t left_length =
            has_names ? place_length(left, left_end, &is_place) : address_length(left, left_end);
        const size_t right_length = has_names ? place_length(right, right_end, &is_place)
                                              : address_length(right, right_end);
        if ((is_place || !has_names) && left_length > 0 && right_length > 0) {
            left += left_length;
            right += right_length;
        } else if (*left++ != *right++) {
            return false;
        }
    }
    /* Either may lack the aside that ends a memory error. */
    return (left == left_end || (right == right_end && strncmp(left, " (", 2) == 0)) &&
           (right == right_end || strncmp(right, " (", 2) == 0);
}

static bool same_words(const struct compared_run *sides, const char *left, const char *right)
{
    return left == NULL || right == NULL
               ? left == right
               : same_bytes(sides, left, strlen(left), right, strlen(right), true);
}

static bool same_decision(const struct compared_run *sides, size_t at)
{
    const struct trace_decision *one = &sides[0].tick->decisions.items[at];
    const struct trace_decision *two = &sides[1].tick->decisions.items[at];
    return one->kind == two->kind && one->pick == two->pick &&
           one->option_count == two->option_count && one->occurrence == two->occurrence &&
           one->part == two->part && same_text(one->point, two->point) &&
           same_text(one->value, two->value);
}

/* The last value that a note of an access gives, if that is a whole number. */
static bool find_number(const char *note, long long *number)
{
    const char *arrow = strstr(note, " -> ");
    const char *colon = strstr(note, ": ");
    const char *value = arrow != NULL                     ? arrow + 4
                        : colon != NULL && note[0] == 'r' ? colon + 2
                                                          : "";
    char *rest = NULL;
    *number = strtoll(value, &rest, 10);
    return rest != value && *rest != '.';
}

/* What an access is called depends on the build, and so does how its bits are shown. */
static bool same_access(const char *left, const char *right)
{
    long long one = 0;
    long long two = 0;
    return left[0] == right[0] && (!find_number(left, &one) || !find_number(right, &two) ||
                                   one == two || (one < 0) != (two < 0));
}

static bool same_event(const struct compared_run *sides, size_t at)
{
    const struct trace_event *one = &sides[0].tick->events.items[at];
    const struct trace_event *two = &sides[1].tick->events.items[at];
    if (one->kind != two->kind) {
        return false;
    }
    if (one->kind != EVENT_NOTE) {
        return same_bytes(sides, one->text, one->text_size, two->text, two->text_size, false);
    }
    return !is_same_build(sides) && note_is_access(one->text) && note_is_access(two->text)
               ? same_access(one->text, two->text)
               : same_words(sides, one->text, two->text);
}

static bool same_change(const struct compared_run *sides, size_t at)
{
    const struct trace_entry *one = &sides[0].tick->changes.items[at];
    const struct trace_entry *two = &sides[1].tick->changes.items[at];
    return one->section == two->section && one->number == two->number &&
           same_words(sides, one->name, two->name) && same_words(sides, one->value, two->value);
}

static void tell_nothing(struct compared_run side)
{
    const struct trace_summary *summary = trace_summary(side.trace);
    text_append(side.description, "none");
    if (side.tick == NULL || side.tick->number + 1 == summary->tick_count) {
        text_append(side.description, "; the run ends: ");
        describe_verdict(summary, side.description);
    }
}

static void tell_actor(struct compared_run side)
{
    if (side.tick == NULL) {
        tell_nothing(side);
        return;
    }
    occurrence_describe(side.tick->actor.name, side.tick->actor.occurrence, 0, side.description);
    text_append(side.description, " at ");
    text_append_time(side.description, side.tick->time_ns);
}

static void tell_decision(struct compared_run side, size_t at)
{
    const struct trace_decision *decision = &side.tick->decisions.items[at];
    describe_decision(decision, side.description);
    text_format(side.description, " (pick %" PRIu64 " of %" PRIu64 " options)", decision->pick,
                decision->option_count);
}

static void tell_event(struct compared_run side, size_t at)
{
    describe_event(&side.tick->events.items[at], side.description);
}

static void tell_change(struct compared_run side, size_t at)
{
    const struct trace_entry *change = &side.tick->changes.items[at];
    text_format(side.description, "%s %s becomes %s", section_words[change->section], change->name,
                change->value == NULL ? "absent" : change->value);
}

/* Returns the first place where two lists of a tick differ, and describes what each has there.
 * SIZE_MAX if they are the same. */
static size_t compare_lists(const struct compared_run *sides, size_t left_count, size_t right_count,
                            bool (*same)(const struct compared_run *, size_t),
                            void (*tell)(struct compared_run, size_t))
{
    size_t at = 0;
    while (at < left_count && at < right_count && same(sides, at)) {
        at++;
    }
    if (at == left_count && at == right_count) {
        return SIZE_MAX;
    }
    for (size_t side = 0; side < 2; side++) {
        if (at < (side == 0 ? left_count : right_count)) {
            tell(sides[side], at);
        } else {
            tell_nothing(sides[side]);
        }
    }
    return at;
}

static bool tick_differs(const struct compared_run *sides, uint64_t decisions_before,
                         struct text *what)
{
    const struct trace_tick *left = sides[0].tick;
    const struct trace_tick *right = sides[1].tick;
    if (right == NULL || left->time_ns != right->time_ns ||
        left->actor.occurrence != right->actor.occurrence ||
        !same_text(left->actor.name, right->actor.name)) {
        text_append(what, "what runs");
        tell_actor(sides[0]);
        tell_actor(sides[1]);
        return true;
    }
    const size_t at = compare_lists(sides, left->decisions.count, right->decisions.count,
                                    same_decision, tell_decision);
    if (at != SIZE_MAX) {
        text_format(what, "decision %" PRIu64 ", in %s", decisions_before + at, left->actor.name);
    } else if (compare_lists(sides, left->events.count, right->events.count, same_event,
                             tell_event) != SIZE_MAX) {
        text_format(what, "an event in %s", left->actor.name);
    } else if (compare_lists(sides, left->changes.count, right->changes.count, same_change,
                             tell_change) != SIZE_MAX) {
        text_format(what, "a change of state in %s", left->actor.name);
    }
    return what->size > 0;
}

bool compare_ticks(struct trace *recorded, struct trace *repeated, uint64_t tick_count,
                   struct mismatch *mismatch, struct error *error)
{
    struct compared_run sides[] = {{recorded, NULL, &mismatch->recorded},
                                   {repeated, NULL, &mismatch->repeated}};
    const uint64_t repeated_count = trace_summary(repeated)->tick_count;
    uint64_t decisions = 0;
    for (uint64_t number = 0; number < tick_count && !mismatch->exists; number++) {
        sides[0].tick = trace_read_tick(recorded, number, error);
        sides[1].tick = number < repeated_count ? trace_read_tick(repeated, number, error) : NULL;
        if (sides[0].tick == NULL || (sides[1].tick == NULL && number < repeated_count)) {
            return false;
        }
        mismatch->exists = tick_differs(sides, decisions, &mismatch->what);
        mismatch->tick = number;
        decisions += sides[0].tick->decisions.count;
    }
    return true;
}

void compare_ends(struct trace *recorded, struct trace *repeated, struct mismatch *mismatch)
{
    const struct trace_summary *left = trace_summary(recorded);
    const struct trace_summary *right = trace_summary(repeated);
    const struct compared_run sides[] = {{recorded, NULL, NULL}, {repeated, NULL, NULL}};
    if (mismatch->exists ||
        (left->tick_count == right->tick_count && left->verdict == right->verdict &&
         left->failure == right->failure && same_words(sides, left->message, right->message))) {
        return;
    }
    mismatch->exists = true;
    mismatch->tick = left->tick_count - (left->tick_count > 0);
    text_append(&mismatch->what, "how the run ends");
    describe_verdict(left, &mismatch->recorded);
    describe_verdict(right, &mismatch->repeated);
}

void mismatch_free(struct mismatch *mismatch)
{
    text_free(&mismatch->what);
    text_free(&mismatch->recorded);
    text_free(&mismatch->repeated);
}
