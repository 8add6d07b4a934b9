#include "engine/search/precedence.h"

#include "engine/core/run.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/param.h>

enum {
    LINE_BITS = 6,
    BUCKET_COUNT = 1 << 12,
    /* 256 MB. A run that needs more has far too many orders to try anyway. */
    CLOCK_WORDS_MAX = 1 << 26,
};

/* In this file a *mark* is a step's number plus one, and 0 is none. A step's clock has, for each
 * thread, the mark of its latest step that is this one or precedes it. */
struct lane {
    uint32_t last, waker; /* marks */
};

/* A thread's latest step that made some touch. The earlier ones precede it, so they race with
 * nothing new. */
struct latest_touch {
    struct touch touch;
    uint32_t thread, mark;
    uint32_t bucket, next; /* `next` counts from 1 */
};

static PERSISTENT struct {
    ARRAY(struct past_step) steps;
    ARRAY(uint32_t) clocks;
    ARRAY(struct lane) lanes;
    ARRAY(struct latest_touch) touches;
    uint32_t buckets[BUCKET_COUNT];
    uint32_t idle_mark, everything_mark; /* of the last step before the one, and of the other */
    /* Of the newest step, each a mark for each thread: what its thread had to wait for; the latest
     * that it conflicts with; and the latest that could not have kept it waiting. */
    ARRAY(uint32_t) scratch;
    uint32_t *given, *conflicts, *openings;
} history;

void precedence_clear(void)
{
    ARRAY_EACH (touch, &history.touches) {
        history.buckets[touch->bucket] = 0;
    }
    history.steps.count = history.clocks.count = history.lanes.count = history.touches.count = 0;
    history.idle_mark = history.everything_mark = 0;
}

size_t precedence_count(void)
{
    return history.steps.count;
}

const struct past_step *precedence_step(size_t number)
{
    return &history.steps.items[number];
}

static struct lane *lane_of(uint32_t thread)
{
    while (history.lanes.count <= thread) {
        array_push(&history.lanes, (struct lane){0});
    }
    return &history.lanes.items[thread];
}

void precedence_note_wake(uint32_t thread)
{
    lane_of(thread)->waker = (uint32_t)history.steps.count + 1;
}

bool precedence_was_just_woken(uint32_t thread)
{
    return lane_of(thread)->waker > history.steps.count;
}

void precedence_note_idle(void)
{
    history.idle_mark = (uint32_t)history.steps.count;
}

bool precedence_holds(uint32_t earlier, uint32_t later)
{
    const struct past_step *step = &history.steps.items[later];
    const uint32_t thread = history.steps.items[earlier].thread;
    return thread < step->clock_width && history.clocks.items[step->clock_start + thread] > earlier;
}

bool precedence_holds_for_tick(uint64_t tick, uint32_t thread)
{
    /* The steps before the first are in a fixed order, as far as this history knows. */
    uint32_t mark = 0;
    for (uint32_t end = (uint32_t)history.steps.count; mark < end;) {
        const uint32_t middle = mark + (end - mark) / 2;
        if (history.steps.items[middle].tick < tick) {
            mark = middle + 1;
        } else {
            end = middle;
        }
    }
    if (mark == history.steps.count || history.steps.items[mark].tick != tick ||
        mark < history.idle_mark) {
        return true;
    }
    const uint32_t last = lane_of(thread)->last;
    return last == 0 || precedence_holds(mark, last - 1);
}

static void join(uint32_t *clock, uint32_t mark)
{
    if (mark != 0) {
        const struct past_step *step = &history.steps.items[mark - 1];
        const uint32_t *other = &history.clocks.items[step->clock_start];
        for (uint32_t thread = 0; thread < step->clock_width; thread++) {
            clock[thread] = MAX(clock[thread], other[thread]);
        }
    }
}

static uint32_t count_lines(struct touch touch)
{
    const uint64_t last = (touch.start + MAX(touch.size, 1) - 1) >> LINE_BITS;
    return (uint32_t)MIN(last - (touch.start >> LINE_BITS) + 1, BUCKET_COUNT);
}

static uint32_t bucket_of(struct touch touch, uint32_t line)
{
    return (uint32_t)((touch.start >> LINE_BITS) + line) % BUCKET_COUNT;
}

/* Notes the steps that a touch conflicts with, and then the touch itself unless `mark` is 0. */
static void meet(struct touch touch, uint32_t thread, uint32_t mark)
{
    for (uint32_t line = 0, count = count_lines(touch); line < count; line++) {
        const uint32_t bucket = bucket_of(touch, line);
        bool is_listed = mark == 0;
        for (uint32_t at = history.buckets[bucket]; at != 0;) {
            struct latest_touch *known = &history.touches.items[at - 1];
            at = known->next;
            if (known->thread != thread && touches_conflict(touch, known->touch)) {
                uint32_t *conflict = &history.conflicts[known->thread];
                uint32_t *opening = &history.openings[known->thread];
                *conflict = MAX(*conflict, known->mark);
                if ((touch.flags & TOUCH_WAITS) != 0 && !touch_waited_for(touch, known->touch)) {
                    *opening = MAX(*opening, known->mark);
                }
            } else if (!is_listed && known->thread == thread && known->touch.start == touch.start &&
                       known->touch.size == touch.size && known->touch.flags == touch.flags) {
                known->mark = mark;
                is_listed = true;
            }
        }
        if (!is_listed) {
            array_push(&history.touches,
                       (struct latest_touch){touch, thread, mark, bucket, history.buckets[bucket]});
            history.buckets[bucket] = (uint32_t)history.touches.count;
        }
    }
}

/* Only a step's first touch can wait. */
static bool waited_for(const struct footprint *later, const struct footprint *earlier)
{
    for (uint32_t at = 0; later->count > 0 && at < earlier->count; at++) {
        if (touch_waited_for(later->touches[0], earlier->touches[at])) {
            return true;
        }
    }
    return false;
}

/* Whether the newest step could have come before one of these, with none of the rest between. */
static bool is_next_to_newest(const uint32_t *marks, uint32_t thread)
{
    const uint32_t mark = marks[thread];
    if (mark <= history.idle_mark || mark <= history.given[thread]) {
        return false;
    }
    for (uint32_t other = 0; other < history.lanes.count; other++) {
        if (marks[other] > mark && precedence_holds(mark - 1, marks[other] - 1)) {
            return false;
        }
    }
    return true;
}

/* A step that waited for a lock cannot change places with the release. Its race is with the step
 * that took the lock. */
static void list_races(const struct footprint *footprint, race_array *races)
{
    const uint32_t newest = (uint32_t)history.steps.count;
    for (uint32_t thread = 0; thread < history.lanes.count; thread++) {
        const uint32_t conflict = history.conflicts[thread];
        if (is_next_to_newest(history.conflicts, thread) &&
            !waited_for(footprint, &history.steps.items[conflict - 1].footprint)) {
            array_push(races, (struct race_of_steps){conflict - 1, newest});
        }
        if (is_next_to_newest(history.openings, thread)) {
            array_push(races, (struct race_of_steps){history.openings[thread] - 1, newest});
        }
    }
}

static void find_conflicts(uint32_t thread, const struct footprint *footprint, uint32_t mark)
{
    if (history.everything_mark != 0) {
        const uint32_t other = history.steps.items[history.everything_mark - 1].thread;
        history.conflicts[other] = history.everything_mark;
    }
    for (uint32_t at = 0; at < footprint->count; at++) {
        meet(footprint->touches[at], thread, mark);
    }
    for (uint32_t other = 0; footprint->is_everything && other < history.lanes.count; other++) {
        history.conflicts[other] = history.lanes.items[other].last;
    }
}

bool precedence_add(uint32_t thread, const struct footprint *footprint, bool is_stutter,
                    race_array *races)
{
    struct lane *lane = lane_of(thread);
    const size_t width = history.lanes.count;
    const uint32_t mark = (uint32_t)history.steps.count + 1;
    if (history.clocks.count + width > CLOCK_WORDS_MAX) {
        return false;
    }
    array_reserve(&history.scratch, 3 * width);
    history.given = history.scratch.items;
    history.conflicts = history.given + width;
    history.openings = history.conflicts + width;
    for (size_t at = 0; at < 3 * width; at++) {
        history.scratch.items[at] = 0;
    }
    join(history.given, lane->last);
    join(history.given, lane->waker);
    find_conflicts(thread, footprint, is_stutter ? 0 : mark);

    array_reserve(&history.clocks, history.clocks.count + width);
    uint32_t *clock = &history.clocks.items[history.clocks.count];
    bool has_rival = false;
    for (size_t other = 0; other < width; other++) {
        clock[other] = history.given[other];
    }
    for (size_t other = 0; other < width; other++) {
        if (history.conflicts[other] > history.given[other]) {
            has_rival = true;
            join(clock, history.conflicts[other]);
        }
    }
    clock[thread] = mark;
    if (has_rival) {
        list_races(footprint, races);
    }
    array_push(&history.steps,
               (struct past_step){thread, (uint32_t)history.clocks.count, (uint32_t)width,
                                  is_stutter, run_tick(), *footprint});
    history.clocks.count += width;
    *lane = (struct lane){.last = mark};
    history.everything_mark = footprint->is_everything ? mark : history.everything_mark;
    return true;
}

void precedence_list_distant_races(race_array *races)
{
    const uint32_t newest = (uint32_t)history.steps.count - 1;
    const struct footprint *footprint = &history.steps.items[newest].footprint;
    for (uint32_t number = history.idle_mark; number < newest; number++) {
        const struct past_step *step = &history.steps.items[number];
        if (number >= history.given[step->thread] && !step->is_stutter &&
            footprints_conflict(footprint, &step->footprint) &&
            !waited_for(footprint, &step->footprint)) {
            array_push(races, (struct race_of_steps){number, newest});
        }
    }
}
