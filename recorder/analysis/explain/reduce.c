#include "recorder/analysis/explain/reduce.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/support/pool.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Trying every pair is quadratic. */
    PAIRS_AMONG = 48,
    /* A point drawn from more often than this is noise, such as jitter, more likely than input. */
    INPUT_DRAWS_MAX = 16,
    /* Fewer departures may take more ticks, but a candidate that never ends must not be costly. */
    TICKS_GROWTH = 4,
    TICKS_SLACK = 20000,
    AFRESH_DEPARTURES = 16,
    /* The plain start is none of the run, a half, three quarters, and so on. */
    AFRESH_HALVINGS = 6,
};

static int count_unoffered(const struct observation *seen)
{
    return __builtin_popcountll(seen->ending.unoffered_faults);
}

bool reduce_is_better(const struct observation *left, const struct observation *right)
{
    if (count_unoffered(left) != count_unoffered(right)) {
        return count_unoffered(left) < count_unoffered(right);
    }
    if (left->departures != right->departures) {
        return left->departures < right->departures;
    }
    const struct progress *ours = &left->ending.progress;
    const struct progress *theirs = &right->ending.progress;
    return ours->run_ticks != theirs->run_ticks ? ours->run_ticks < theirs->run_ticks
                                                : ours->run_decisions < theirs->run_decisions;
}

struct observation reduce_try(struct reducer *reducer, struct attempt attempt)
{
    struct experiment *experiment = &reducer->experiment;
    const uint64_t ticks = reducer->best.ending.progress.run_ticks;
    text_truncate(&experiment->status, 0);
    text_format(&experiment->status,
                "Shrinking: %" PRIu64 " departures and %" PRIu64 " ticks after %" PRIu64 " runs",
                reducer->best.departures, ticks, experiment->runs);
    attempt.overtakes_freely = reducer->overtakes_freely;
    const uint64_t most =
        reducer->ticks_most != 0 ? reducer->ticks_most + 1 : ticks * TICKS_GROWTH + TICKS_SLACK;
    attempt.ticks_max = attempt.ticks_max != 0 ? smaller(attempt.ticks_max, most) : most;
    return experiment_try(experiment, attempt);
}

static struct observation try_pins(struct reducer *reducer)
{
    reducer->candidate.count = 0;
    array_append(&reducer->candidate, &reducer->departures);
    array_append(&reducer->candidate, &reducer->draws);
    return reduce_try(reducer, (struct attempt){.pins = &reducer->candidate});
}

bool reduce_is_fit(const struct reducer *reducer, const struct observation *seen)
{
    /* The search that found the original may have had the other kinds off. */
    const uint64_t new_faults =
        seen->ending.progress.run_faults & ~reducer->experiment.original.ending.progress.run_faults;
    return seen->finding == FINDING_SAME && new_faults == 0 &&
           count_unoffered(seen) <= count_unoffered(&reducer->best);
}

void reduce_take(struct reducer *reducer, const struct observation *seen)
{
    const size_t count = seen->ending.progress.run_decisions;
    array_reserve(&reducer->picks, count + 1);
    memcpy(reducer->picks.items, worker_picks(&reducer->experiment.worker),
           count * sizeof(uint64_t));
    reducer->picks.count = count;
    reducer->best = *seen;
    reducer->has_changed = true;
}

/* Makes the run that was just seen the best, if it is good enough. */
static bool keep(struct reducer *reducer, const struct observation *seen, bool must_gain)
{
    if (!reduce_is_fit(reducer, seen) || reduce_is_better(&reducer->best, seen) ||
        (must_gain && !reduce_is_better(seen, &reducer->best))) {
        return false;
    }
    reduce_take(reducer, seen);
    return true;
}

static bool keep_pins(struct reducer *reducer, bool must_gain)
{
    const struct observation seen = try_pins(reducer);
    return keep(reducer, &seen, must_gain);
}

bool reduce_to_pins(struct reducer *reducer, const pin_array *pins)
{
    const struct observation seen = reduce_try(reducer, (struct attempt){.pins = pins});
    return keep(reducer, &seen, true);
}

void reduce_tail(struct reducer *reducer)
{
    uint64_t low = 0;
    uint64_t high = reducer->picks.count;
    for (uint64_t count = 0; low < high && experiment_goes_on(&reducer->experiment);
         count = (low + high) / 2) {
        const struct observation seen =
            reduce_try(reducer, (struct attempt){reducer->picks.items, .prefix_count = count});
        if (keep(reducer, &seen, true)) {
            high = smaller(count, reducer->picks.count);
        } else {
            low = count + 1;
        }
    }
}

static bool is_beyond_budget(const struct reducer *reducer)
{
    const struct observation *best = &reducer->best;
    return best->departures > AFRESH_DEPARTURES &&
           best->ending.progress.run_ticks > reducer->experiment.effort.work / 4 / best->departures;
}

void reduce_afresh(struct reducer *reducer)
{
    struct experiment *experiment = &reducer->experiment;
    /* A prefix would answer the axes too, and so change the leaf. */
    const bool has_axes = experiment->original.scenario.choices.count > 0;
    const size_t most = has_axes ? 0 : reducer->picks.count;
    uint64_t *plain = calloc(most + 1, sizeof *plain);
    for (uint64_t run = 1;
         plain != NULL && is_beyond_budget(reducer) && experiment_goes_on(experiment) &&
         experiment->work_done < experiment->effort.work / 2;
         run++) {
        const uint64_t count = most - (most >> run % AFRESH_HALVINGS);
        const struct observation seen =
            reduce_try(reducer, (struct attempt){plain, count, .fuzz_run = run});
        keep(reducer, &seen, true);
    }
    free(plain);
}

bool reduce_start_over(struct reducer *reducer, uint64_t fuzz_run, uint64_t ticks_max)
{
    const struct observation seen =
        reduce_try(reducer, (struct attempt){.ticks_max = ticks_max, .fuzz_run = fuzz_run});
    const bool is_kept = reduce_is_fit(reducer, &seen);
    if (is_kept) {
        reduce_take(reducer, &seen);
    }
    return is_kept;
}

void reduce_adopt_index(struct reducer *reducer)
{
    reducer->departures.count = reducer->draws.count = 0;
    ARRAY_EACH (pin, &reducer->index.pins) {
        pin_array *list = pin_is_draw(pin) ? &reducer->draws : &reducer->departures;
        array_push(list, *pin);
    }
}

/* Leaves out the pins in [begin, end), and the one at `also`. */
static bool leave_out(struct reducer *reducer, pin_array *list, size_t begin, size_t end,
                      size_t also)
{
    pin_array whole = *list;
    *list = (pin_array){0};
    for (size_t at = 0; at < whole.count; at++) {
        if ((at < begin || at >= end) && at != also) {
            array_push(list, whole.items[at]);
        }
    }
    if (keep_pins(reducer, false)) {
        array_free(&whole);
        return true;
    }
    array_free(list);
    *list = whole;
    return false;
}

/* Delta debugging (Zeller and Hildebrandt, 2002), with complements only. It goes from the end,
 * since a late change disturbs less of the run. */
static void leave_out_stretches(struct reducer *reducer, pin_array *list)
{
    for (size_t size = list->count; size > 0; size = size == 1 ? 0 : (size + 1) / 2) {
        for (size_t end = list->count; end > 0 && experiment_goes_on(&reducer->experiment);) {
            const size_t begin = left_of(end, size);
            leave_out(reducer, list, begin, end, SIZE_MAX);
            end = begin;
        }
    }
}

/* Some only go together, such as a partition and its healing. */
static void leave_out_pairs(struct reducer *reducer, pin_array *list)
{
    for (size_t last = list->count > PAIRS_AMONG ? 0 : list->count; last-- > 1;) {
        for (size_t first = 0; first < last && last < list->count; first++) {
            leave_out(reducer, list, first, first + 1, last);
        }
    }
}

/* Leaves out other departures while messages overtake with no pins, since those go by numbers that
 * a duplicate or a loss changes. Returns whether that gained, and so the pins must be read anew. */
static bool leave_out_around_overtakings(struct reducer *reducer)
{
    const struct observation before = reducer->best;
    pin_array whole = reducer->departures;
    reducer->departures = (pin_array){0};
    ARRAY_EACH (pin, &whole) {
        if (!pin_is_of_overtaking(pin)) {
            array_push(&reducer->departures, *pin);
        }
    }
    if (reducer->departures.count < whole.count) {
        reducer->overtakes_freely = true;
        leave_out_stretches(reducer, &reducer->departures);
        reducer->overtakes_freely = false;
    }
    array_free(&reducer->departures);
    reducer->departures = whole;
    return reduce_is_better(&reducer->best, &before);
}

void reduce_pins(struct reducer *reducer)
{
    if (leave_out_around_overtakings(reducer)) {
        return;
    }
    leave_out_stretches(reducer, &reducer->departures);
    leave_out_pairs(reducer, &reducer->departures);
    leave_out_stretches(reducer, &reducer->draws);
}

static struct pin *find_pin(const pin_array *list, const struct pin *like)
{
    ARRAY_EACH (pin, list) {
        if (pin->name == like->name) {
            return pin;
        }
    }
    return NULL;
}

static bool replace(struct reducer *reducer, struct pin *pin, struct pin other, bool must_gain)
{
    const struct pin was = *pin;
    *pin = other;
    const bool kept = keep_pins(reducer, must_gain);
    *pin = kept ? other : was;
    return kept;
}

static void take_plainer(struct reducer *reducer, const struct indexed_decision *entry)
{
    struct pin *pin = entry->plainer_count > 1 ? find_pin(&reducer->departures, &entry->pin) : NULL;
    for (uint64_t pick = 1; pin != NULL && pick < entry->plainer_count && pick < pin->pick;
         pick++) {
        struct pin other = *pin;
        other.pick = pick;
        other.value = entry->plainer[pick];
        replace(reducer, pin, other, false);
    }
}

static void bring_forward(struct reducer *reducer, struct pin *pin)
{
    for (uint64_t step = pin->occurrence - 1;
         step > 0 && experiment_goes_on(&reducer->experiment);) {
        struct pin other = *pin;
        other.occurrence -= step;
        if (step >= pin->occurrence || !replace(reducer, pin, other, true)) {
            step /= 2;
        }
    }
}

void reduce_departures(struct reducer *reducer)
{
    ARRAY_EACH (entry, &reducer->index.entries) {
        if (experiment_goes_on(&reducer->experiment)) {
            take_plainer(reducer, entry);
        }
    }
    ARRAY_EACH (pin, &reducer->departures) {
        if (pin->rival == NULL) {
            bring_forward(reducer, pin);
        }
    }
}

static bool keep_whatever_its_length(struct reducer *reducer)
{
    const struct observation seen = try_pins(reducer);
    uint64_t *ticks = &reducer->best.ending.progress.run_ticks;
    const uint64_t before = *ticks;
    *ticks = UINT64_MAX;
    const bool is_kept = keep(reducer, &seen, false);
    *ticks = is_kept ? *ticks : before;
    return is_kept;
}

/* `ends` has PIN_OF_ACT, PIN_BEFORE_ACT or both. */
static void move_to_first_time(struct reducer *reducer, struct pin *pin, unsigned ends)
{
    const struct pin was = *pin;
    pin->occurrence = (ends & pin->flags & PIN_OF_ACT) != 0 ? 1 : pin->occurrence;
    pin->rival_occurrence = (ends & pin->flags & PIN_BEFORE_ACT) != 0 ? 1 : pin->rival_occurrence;
    if ((pin->occurrence != was.occurrence || pin->rival_occurrence != was.rival_occurrence) &&
        !keep_whatever_its_length(reducer)) {
        *pin = was;
    }
}

bool reduce_to_story(struct reducer *reducer, const pin_array *story)
{
    SCOPED(array_release) pick_array before = {0};
    array_append(&before, &reducer->picks);
    reducer->departures.count = reducer->draws.count = 0;
    ARRAY_EACH (pin, story) {
        pin_array *list = pin_is_draw(pin) ? &reducer->draws : &reducer->departures;
        array_push(list, *pin);
    }
    keep_whatever_its_length(reducer);
    ARRAY_EACH (pin, &reducer->departures) {
        move_to_first_time(reducer, pin, PIN_OF_ACT | PIN_BEFORE_ACT);
        move_to_first_time(reducer, pin, PIN_BEFORE_ACT);
        move_to_first_time(reducer, pin, PIN_OF_ACT);
    }
    return !picks_are_same(&before, &reducer->picks);
}

bool picks_are_same(const pick_array *left, const pick_array *right)
{
    return left->count == right->count &&
           (left->count == 0 ||
            memcmp(left->items, right->items, left->count * sizeof(uint64_t)) == 0);
}

static void set_draw(struct reducer *reducer, struct pin *pin, uint64_t value)
{
    pin->value = pool_format(&reducer->index.pool, "%s %" PRIu64, option_words[OPTION_DRAW], value);
}

/* A changed draw is one more pin for the reader of a script. So a message's delay is changed only
 * to shorten the run, and a draw from a busy point only if it makes a difference. */
static void lower_draw(struct reducer *reducer, const struct indexed_decision *entry, bool is_busy)
{
    /* Of a delay only the least is tried, which a pin may call `draw 0`. */
    const bool is_delay = pin_verb(&entry->pin) == OPTION_DELAY;
    uint64_t high = is_delay ? 1 : strtoull(option_parse(entry->pin.value).operand, NULL, 10);
    struct pin *pin = find_pin(&reducer->draws, &entry->pin);
    const bool is_new = pin == NULL;
    if (is_new) {
        array_push(&reducer->draws, entry->pin);
        pin = &array_last(&reducer->draws);
    }
    bool is_lowered = false;
    for (uint64_t low = 0, value = 0; low < high; value = low + (high - low) / 2) {
        const char *was = pin->value;
        set_draw(reducer, pin, value);
        const struct observation seen = try_pins(reducer);
        const bool is_idle = value == 0 && is_busy && seen.finding == FINDING_SAME &&
                             strcmp(seen.ending.message, reducer->best.ending.message) == 0;
        if (keep(reducer, &seen, is_delay || is_idle)) {
            is_lowered = true;
            high = value;
        } else {
            pin->value = was;
            low = is_delay || is_idle ? high : value + 1;
        }
    }
    reducer->draws.count -= is_new && !is_lowered;
}

void reduce_draws(struct reducer *reducer)
{
    SCOPED(map_free) struct map counts = {0};
    ARRAY_EACH (entry, &reducer->index.entries) {
        map_put(&counts, hash_string(entry->pin.name, 0), MAP_NUMBER(entry->pin.occurrence + 1));
    }
    ARRAY_EACH (entry, &reducer->index.entries) {
        if (entry->kind == DECISION_RANDOM && experiment_goes_on(&reducer->experiment)) {
            const uint64_t count = map_get(&counts, hash_string(entry->pin.name, 0)).number - 1;
            lower_draw(reducer, entry, count > INPUT_DRAWS_MAX);
        }
    }
}
