#include "recorder/analysis/explain/variation.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"

enum {
    /* A tick whose actor has had no more than this many is a landmark: its name still means the
     * same event when the run around it changes, which a count of heartbeats does not. */
    LANDMARK_OCCURRENCE_MOST = 3,
    MOVE_STEPS_MOST = 64,
    LANDMARK_STEPS_MOST = 16,
    COUNT_STEPS_MOST = 4,
    DIALS_AFTER_OFFER_LEAST = 4,
    CHANGES_MOST = 3,
    /* A change may find nothing to act on. */
    TRIES_MOST = 32,
};

struct variation {
    dial_array *dials;
    uint64_t seed, position;
};

typedef bool (*dial_test)(const struct dial *dial);

static uint64_t roll(struct variation *variation, uint64_t bound)
{
    return hash_below(hash_at(variation->seed, ++variation->position), bound);
}

/* From 1 to `most`, with each order of magnitude as likely as any other. */
static uint64_t roll_size(struct variation *variation, uint64_t most)
{
    const uint64_t bits = 64 - (uint64_t)__builtin_clzll(most | 1);
    return 1 + roll(variation, larger(most >> roll(variation, bits), 1));
}

static bool is_draw(const struct dial *dial)
{
    return dial->kind == DIAL_DRAW;
}

static bool is_delay(const struct dial *dial)
{
    return dial->kind == DIAL_DELAY;
}

static bool is_gap(const struct dial *dial)
{
    return dial->kind == DIAL_GAP;
}

static bool is_free_gap(const struct dial *dial)
{
    return is_gap(dial) && !dial->is_pinned;
}

static bool is_free_landmark(const struct dial *dial)
{
    return is_free_gap(dial) && dial->pin.occurrence <= LANDMARK_OCCURRENCE_MOST;
}

static bool is_free_option(const struct dial *dial)
{
    return dial->kind == DIAL_OPTION && !dial->is_pinned;
}

/* NULL if none passes the test. */
static struct dial *any(struct variation *variation, dial_test test)
{
    size_t count = 0;
    ARRAY_EACH (dial, variation->dials) {
        count += test(dial);
    }
    uint64_t place = roll(variation, count);
    ARRAY_EACH (dial, variation->dials) {
        if (test(dial) && place-- == 0) {
            return dial;
        }
    }
    return NULL;
}

/* The nearest dial before (-1) or after (1) this one that passes the test, or if there is no test,
 * that is of the same family. NULL if there is none. */
static struct dial *neighbour(const struct variation *variation, struct dial *from, int direction,
                              dial_test test)
{
    const struct dial *end =
        direction < 0 ? variation->dials->items : &array_last(variation->dials);
    for (struct dial *dial = from; dial != end;) {
        dial += direction;
        if (test != NULL ? test(dial) : dial->family == from->family) {
            return dial;
        }
    }
    return NULL;
}

static void set_drawn(struct dial *dial, uint64_t value)
{
    dial->drawn = smaller(value, dial->option_count - 1);
    dial->pin.value = NULL;
    dial->is_pinned = true;
}

/* An extreme makes a timer fire at once, or as seldom as it can. */
static uint64_t roll_value(struct variation *variation, const struct dial *dial)
{
    const uint64_t kind = roll(variation, 4);
    return kind == 0 ? 0 : kind == 1 ? UINT64_MAX : roll(variation, dial->option_count);
}

static bool redraw(struct variation *variation)
{
    struct dial *draw = any(variation, is_draw);
    if (draw != NULL) {
        set_drawn(draw, roll_value(variation, draw));
    }
    return draw != NULL;
}

static bool redraw_the_rest(struct variation *variation)
{
    struct dial *first = any(variation, is_draw);
    const uint64_t value = first == NULL ? 0 : roll_value(variation, first);
    for (struct dial *draw = first; draw != NULL; draw = neighbour(variation, draw, 1, NULL)) {
        set_drawn(draw, value);
    }
    return first != NULL;
}

static bool lower_draw(struct variation *variation)
{
    struct dial *draw = any(variation, is_draw);
    if (draw == NULL || draw->drawn == 0) {
        return false;
    }
    set_drawn(draw, roll(variation, draw->drawn));
    return true;
}

/* If they are waits, one event moves and those after it stay. */
static bool trade_with_next_draw(struct variation *variation)
{
    struct dial *first = any(variation, is_draw);
    struct dial *second = first == NULL ? NULL : neighbour(variation, first, 1, NULL);
    if (second == NULL) {
        return false;
    }
    const bool is_sooner = roll(variation, 3) != 0;
    struct dial *giver = is_sooner ? first : second;
    struct dial *taker = is_sooner ? second : first;
    const uint64_t most = smaller(giver->drawn, taker->option_count - 1 - taker->drawn);
    if (most == 0) {
        return false;
    }
    const uint64_t amount = 1 + roll(variation, most);
    set_drawn(giver, giver->drawn - amount);
    set_drawn(taker, taker->drawn + amount);
    return true;
}

/* The later values of its point move up. */
static bool delete_draw(struct variation *variation)
{
    struct dial *draw = any(variation, is_draw);
    struct dial *next = draw == NULL ? NULL : neighbour(variation, draw, 1, NULL);
    const bool has_next = next != NULL;
    for (; next != NULL; draw = next, next = neighbour(variation, draw, 1, NULL)) {
        set_drawn(draw, next->drawn);
    }
    return has_next;
}

static bool change_delay(struct variation *variation)
{
    struct dial *delay = any(variation, is_delay);
    if (delay != NULL) {
        set_drawn(delay, roll(variation, 2) == 0 ? 0 : UINT64_MAX);
    }
    return delay != NULL;
}

/* Whatever is being waited for at a moment was set by the last draws before it. Lowering several by
 * one amount brings the rest of the run forward in step. */
static bool hasten(struct variation *variation)
{
    struct dial *moment = &variation->dials->items[roll(variation, variation->dials->count)];
    uint64_t amount = 0;
    for (struct dial *draw = neighbour(variation, moment, -1, is_draw); draw != NULL;
         draw = neighbour(variation, draw, -1, is_draw)) {
        const struct dial *next = neighbour(variation, draw, 1, NULL);
        if ((next == NULL || next >= moment) && draw->drawn > 0 && roll(variation, 3) != 0) {
            amount = amount != 0 ? amount : 1 + roll(variation, draw->drawn);
            set_drawn(draw, left_of(draw->drawn, amount));
        }
    }
    return amount != 0;
}

static void hand_over(struct dial *from, struct dial *to)
{
    to->pin.value = from->pin.value;
    to->pin.pick = from->pin.pick;
    to->drawn = from->drawn;
    to->is_pinned = from->is_pinned;
    from->is_pinned = false;
}

/* A fault after a tick moves among `gaps`, and any other departure to a nearby count. */
static bool move_departure_among(struct variation *variation, dial_test gaps, uint64_t steps_most)
{
    struct dial *departure = any(variation, dial_is_departure);
    if (departure == NULL || departure->kind == DIAL_ORDERING) {
        return false;
    }
    const int direction = roll(variation, 3) == 0 ? 1 : -1;
    struct dial *place = departure;
    for (uint64_t steps = roll_size(variation, is_gap(departure) ? steps_most : COUNT_STEPS_MOST);
         steps > 0; steps--) {
        struct dial *next = neighbour(variation, place, direction, is_gap(departure) ? gaps : NULL);
        place = next != NULL ? next : place;
    }
    if (place->is_pinned) {
        return false;
    }
    hand_over(departure, place);
    return true;
}

static bool move_departure(struct variation *variation)
{
    return move_departure_among(variation, is_free_gap, MOVE_STEPS_MOST);
}

static bool move_departure_to_landmark(struct variation *variation)
{
    return move_departure_among(variation, is_free_landmark, LANDMARK_STEPS_MOST);
}

/* Takes out the stretch between a dial and an earlier one of its family, where the run is likeliest
 * to have been in a like state. Each later dial moves back by as many of its family as went. */
static bool cut(struct variation *variation)
{
    struct dial *end = any(variation, roll(variation, 2) == 0 ? is_draw : dial_is_departure);
    if (end == NULL || end->kind == DIAL_ORDERING) {
        return false;
    }
    struct dial *begin = end;
    uint64_t earlier = 0;
    for (struct dial *dial = end; (dial = neighbour(variation, dial, -1, NULL)) != NULL;) {
        /* Each is as likely to be the last one taken. */
        begin = roll(variation, ++earlier) == 0 ? dial : begin;
    }
    SCOPED(map_free) struct map vacancies = {0};
    for (struct dial *dial = end; dial-- != begin;) {
        dial->is_pinned = false;
        map_put(&vacancies, dial->family, MAP_POINTER(dial));
    }
    const bool keeps_delays = roll(variation, 2) == 0;
    for (struct dial *dial = end; dial <= &array_last(variation->dials); dial++) {
        struct dial *vacancy = map_get(&vacancies, dial->family).pointer;
        if (vacancy != NULL) {
            hand_over(dial, vacancy);
            vacancy->is_pinned |= is_draw(dial) || (is_delay(dial) && keeps_delays);
            map_put(&vacancies, dial->family, MAP_POINTER(neighbour(variation, vacancy, 1, NULL)));
        }
    }
    return begin != end;
}

static bool drop_departure(struct variation *variation)
{
    struct dial *departure = any(variation, dial_is_departure);
    if (departure != NULL) {
        departure->is_pinned = false;
    }
    return departure != NULL;
}

/* NULL if it is not listed. */
static const char *option_at(const struct dial *dial, uint64_t pick)
{
    size_t offset = 0;
    for (; pick > 0 && offset < dial->options_size; pick--) {
        offset += strlen(dial->options + offset) + 1;
    }
    return offset < dial->options_size ? dial->options + offset : NULL;
}

static bool take_option(struct dial *dial, uint64_t pick)
{
    const char *option = option_at(dial, pick);
    if (option != NULL) {
        dial->pin.value = option;
        dial->pin.pick = pick;
        dial->is_pinned = true;
    }
    return option != NULL;
}

/* Any option but the plain one. */
static bool depart_at(struct variation *variation, struct dial *dial)
{
    return dial != NULL && dial->kind != DIAL_ORDERING &&
           take_option(dial,
                       1 + roll(variation, smaller(dial->option_count, RECORD_OPTIONS_LISTED) - 1));
}

/* All is healed when an offer of faults ends. A failure that needs this can come sooner only if a
 * departure does the healing, which then moves forward with the rest. */
static bool heal_and_cut(struct variation *variation)
{
    struct dial *gap = neighbour(variation, &array_last(variation->dials), -1, is_free_gap);
    /* While an offer stands every tick has a gap, so one that many dials follow was its last. */
    if (gap == NULL || &array_last(variation->dials) - gap < DIALS_AFTER_OFFER_LEAST) {
        return false;
    }
    uint64_t healing = 0;
    for (uint64_t pick = 1, count = 0; option_at(gap, pick) != NULL; pick++) {
        const enum option_verb verb = option_parse(option_at(gap, pick)).verb;
        if ((verb == OPTION_HEAL || verb == OPTION_RESTART) && roll(variation, ++count) == 0) {
            healing = pick;
        }
    }
    return healing != 0 && take_option(gap, healing) && cut(variation);
}

static bool change_departure(struct variation *variation)
{
    return depart_at(variation, any(variation, dial_is_departure));
}

static bool add_departure(struct variation *variation)
{
    return depart_at(variation,
                     any(variation, roll(variation, 2) == 0 ? is_free_landmark : is_free_option));
}

/* Each returns whether it found something to change. */
static const struct {
    bool (*make)(struct variation *variation);
    uint64_t share;
} changes[] = {
    {redraw, 4},
    {redraw_the_rest, 1},
    {lower_draw, 3},
    {trade_with_next_draw, 2},
    {delete_draw, 1},
    {hasten, 2},
    {cut, 3},
    {heal_and_cut, 3},
    {change_delay, 1},
    {move_departure, 3},
    {move_departure_to_landmark, 3},
    {drop_departure, 1},
    {change_departure, 1},
    {add_departure, 1},
};

static bool make_any_change(struct variation *variation)
{
    uint64_t total = 0;
    for (size_t at = 0; at < ARRAY_LENGTH(changes); at++) {
        total += changes[at].share;
    }
    size_t at = 0;
    for (uint64_t rest = roll(variation, total); rest >= changes[at].share; at++) {
        rest -= changes[at].share;
    }
    return changes[at].make(variation);
}

void variation_make(dial_array *dials, uint64_t seed)
{
    struct variation variation = {dials, .seed = seed};
    uint64_t wanted = 1 + roll(&variation, CHANGES_MOST);
    for (int tries = 0; wanted > 0 && tries < TRIES_MOST && dials->count > 0; tries++) {
        wanted -= make_any_change(&variation);
    }
}
