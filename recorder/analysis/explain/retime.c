#include "recorder/analysis/explain/retime.h"

#include "engine/base/hash.h"
#include "recorder/analysis/explain/variation.h"

/* The tuning is from docs/examples/raft, where half or twice these did about as well. */
enum {
    /* A shorter run is read at a glance as it is. */
    TICKS_LEAST = 50,
    /* A run with no departures weighs as much as this many add to it. */
    BASE_DEPARTURES = 6,
    STEPS_PER_DIAL = 12,
    STEPS_MOST = 8000,
    /* The heat: by how many thousandths a typical step may make the run heavier. */
    HEAT_FIRST = 40,
    HEAT_LAST = 4,
    LUCK_MOST = 8,
    /* Reading an outline costs several tries, so it waits until the length has moved this far. */
    DRIFT_TICKS_MOST = 4,
};

struct walk {
    struct reducer *reducer;
    struct observation here;
    struct outline outline; /* of `here`, or of a run much like it, with the pins of `here` */
    uint64_t drift_ticks;   /* since it was read */
    dial_array dials;       /* of the try in hand */
    pin_array pins;
};

static uint64_t ticks_of(const struct observation *seen)
{
    return seen->ending.progress.run_ticks;
}

static uint64_t weight_of(const struct observation *seen)
{
    return ticks_of(seen) * (BASE_DEPARTURES + seen->departures);
}

bool retime_is_better(const struct observation *left, const struct observation *right)
{
    return weight_of(left) < weight_of(right);
}

bool retime_applies(const struct reducer *reducer)
{
    bool can_move = false;
    ARRAY_EACH (entry, &reducer->index.entries) {
        can_move |= (entry->is_input && entry->kind == DECISION_RANDOM) ||
                    (entry->is_departure && decision_follows_tick(entry));
    }
    return can_move && ticks_of(&reducer->best) >= TICKS_LEAST;
}

/* The most that the next run may weigh. Each further `heat` is half as likely to be allowed. */
static uint64_t draw_allowance(const struct walk *walk, uint64_t heat, uint64_t bits)
{
    const uint64_t luck = (uint64_t)__builtin_ctzll(bits | UINT64_C(1) << LUCK_MOST);
    const uint64_t weight = weight_of(&walk->here);
    return weight + weight * (heat * luck + hash_below(bits, heat)) / 1000;
}

static void step_to(struct walk *walk, const struct observation *seen)
{
    if (retime_is_better(seen, &walk->reducer->best)) {
        reduce_take(walk->reducer, seen);
    }
    const uint64_t before = ticks_of(&walk->here);
    walk->drift_ticks += larger(before, ticks_of(seen)) - smaller(before, ticks_of(seen));
    walk->here = *seen;
    if (walk->drift_ticks > DRIFT_TICKS_MOST) {
        outline_read(&walk->outline, &walk->reducer->experiment, &walk->pins);
        walk->drift_ticks = 0;
    } else {
        walk->outline.dials.count = 0;
        array_append(&walk->outline.dials, &walk->dials);
    }
}

static void try_step(struct walk *walk, uint64_t heat, uint64_t seed)
{
    SCOPED(pool_free) struct pool pool = {0};
    walk->dials.count = 0;
    array_append(&walk->dials, &walk->outline.dials);
    variation_make(&walk->dials, hash_at(seed, 1));
    dials_to_pins(&walk->dials, &walk->pins, &pool);
    /* Most tries lose the failure and would run to the test's end. Drawing the allowance first lets
     * them stop as soon as they could not be taken, even with a departure fewer. */
    const uint64_t allowance = draw_allowance(walk, heat, hash_at(seed, 2));
    const uint64_t ticks = allowance / (BASE_DEPARTURES + left_of(walk->here.departures, 1));
    const struct observation seen =
        reduce_try(walk->reducer, (struct attempt){.pins = &walk->pins, .ticks_max = ticks + 1});
    if (reduce_is_fit(walk->reducer, &seen) && weight_of(&seen) <= allowance) {
        step_to(walk, &seen);
    }
}

void retime(struct reducer *reducer, uint64_t round)
{
    struct experiment *experiment = &reducer->experiment;
    struct walk walk = {reducer, .here = reducer->best};
    outline_read(&walk.outline, experiment, &reducer->index.pins);
    const uint64_t steps = smaller(walk.outline.dials.count * STEPS_PER_DIAL, STEPS_MOST);
    for (uint64_t step = 0; step < steps && experiment_goes_on(experiment); step++) {
        const uint64_t heat = HEAT_FIRST - (HEAT_FIRST - HEAT_LAST) * step / steps;
        try_step(&walk, heat, hash_at(hash_mix(round), step));
    }
    outline_free(&walk.outline);
    array_free(&walk.dials);
    array_free(&walk.pins);
}
